"""Groups of similar images, for finding classes where none are known."""

import numpy as np
from scipy.cluster import hierarchy

from fsl_desktop.support.arrays import Array, unit

MAX_CLUSTERED = 2500
TYPICAL = 5  # how many members teach a class made from a group


def default_count(images: int) -> int:
    """Generous: naming two groups alike joins them, while a mixed group is of no use."""
    return int(np.clip(round(np.sqrt(images / 2)), 1, 40))


def similar_groups(reduced: Array, count: int) -> list[Array]:
    """Positions of each group's members, the most typical first; the largest group first."""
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
    return sorted(ranked, key=len, reverse=True)
