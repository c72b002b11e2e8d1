"""The parts from which labelled subjects teach. Safe on any thread.

A person labels the whole of a burst or clip, but what they saw may show in only a part. So with a
background, the part least like the background's examples teaches, and otherwise the most typical.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from fsl_desktop.engine.vectors.vectors import Vectors
from fsl_desktop.methods.base import Prior
from fsl_desktop.support.arrays import Array, one_hot

_MOST_BACKGROUND, _MOST_COMPARED = 200, 1000


@dataclass(frozen=True, eq=False)
class TeachingParts:
    items: Array
    rows: Array  # in the store
    times: Array  # in a clip, or NaN
    has: Array  # (n, classes); a negative has none

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, places: Array) -> "TeachingParts":
        return TeachingParts(*(each[places] for each in vars(self).values()))


def teaching_parts(
    items: Array,
    subjects: Array,
    has: Array,
    is_marked: Array,
    vectors: Vectors,
    prior: Prior,
    background: int | None,
) -> TeachingParts:
    """The first four have a row for each labelled item. The result keeps their order."""
    places, rows, times = vectors.parts(items)
    parts, owners = TeachingParts(items[places], rows, times, has[places]), subjects[places]
    _, subject, sizes = np.unique(owners, return_inverse=True, return_counts=True)
    teaches, together = sizes[subject] == 1, defaultdict(list)
    for part in np.flatnonzero(~teaches).tolist():
        together[owners[part], parts.has[part].tobytes()].append(part)
    if not together:
        return parts

    # Centred on the examples, a clip's plain frames would lie opposite the background.
    space, is_background = prior.space(prior.usual_centre), np.arange(has.shape[1]) == background

    def points(own: Array) -> Array:
        return space.points(vectors.store.matrix(rows[own]))

    plain = space.points(vectors.matrix(items[has @ is_background][-_MOST_BACKGROUND:]))
    mixed = []
    for members in map(np.array, together.values()):
        own = members[is_marked[places[members]]] if is_marked[places[members]].any() else members
        if (labels := parts.has[own[0]]).sum() > 1:
            mixed.append(own)
        else:
            teaches[own[_best(points(own), plain[:0] if labels @ is_background else plain)]] = True
    if mixed:
        known = np.flatnonzero(teaches)[-_MOST_COMPARED:]
        others = points(known)
        for own in mixed:
            columns = np.flatnonzero(parts.has[own[0]])
            chosen, shown = _by_label(points(own) @ others.T, parts.has[np.ix_(known, columns)])
            teaches[own[chosen]], parts.has[np.ix_(own, columns)] = True, shown
    return parts[teaches]


def _best(points: Array, plain: Array) -> int:
    if len(plain):
        return int((points @ plain.T).max(1).argmin())
    return int((points @ points.mean(0)).argmax())


def _by_label(likeness: Array, has: Array) -> tuple[Array, Array]:
    """Each label's best part, and the labels that each part shows.

    `likeness` is that of the parts to other examples, and `has` gives those examples' labels.
    """
    having, lacking = (np.where(e.T, likeness[:, None], -1).max(2, initial=-1) for e in (has, ~has))
    evidence = having - lacking
    chosen = evidence.argmax(0)
    return chosen, (evidence > 0) | one_hot(chosen, len(likeness)).T
