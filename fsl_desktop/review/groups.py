"""Groups of similar images, for finding classes where none are known."""

import numpy as np
from scipy.cluster import hierarchy

from fsl_desktop.support.arrays import Array, unit

MAX_CLUSTERED = 2500
_SIZE_POWER = 0.2  # or a few odd pictures would come first
TYPICAL = 5  # how many members teach a class made from a group


def default_count(images: int) -> int:
    """Generous: naming two groups alike joins them, while a mixed group is of no use."""
    return int(np.clip(round(np.sqrt(images / 2)), 1, 40))


def similar_groups(reduced: Array, count: int, examples: Array | None = None) -> list[Array]:
    """Positions of each group's members, the most typical first.

    Each group is the one most unlike the examples and the groups before it, so new kinds come
    first and repeats last.
    """
    points = unit(reduced)
    if len(points) < 2:
        return [np.arange(len(points))] if len(points) else []
    sample = points[np.linspace(0, len(points) - 1, min(len(points), MAX_CLUSTERED)).astype(int)]
    cut = hierarchy.fcluster(hierarchy.ward(sample), count, "maxclust")
    centres = unit(np.stack([sample[cut == group].mean(0) for group in np.unique(cut)]))
    likeness = points @ centres.T
    nearest = likeness.argmax(1)
    members = [np.flatnonzero(nearest == group) for group in np.unique(nearest)]
    ranked = [each[np.argsort(-likeness[each, nearest[each]], kind="stable")] for each in members]
    centres, sizes = centres[np.unique(nearest)], np.array([*map(len, ranked)])
    known = unit(reduced[:0] if examples is None else examples)
    gaps, order = 1 - (centres @ known.T).max(1, initial=-1), list[int]()
    for _ in ranked:
        order.append(int((gaps * sizes**_SIZE_POWER).argmax()))
        gaps = np.minimum(gaps, 1 - centres @ centres[order[-1]])
        gaps[order] = -1
    return [ranked[place] for place in order]
