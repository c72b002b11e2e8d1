"""Leaving examples out fairly: near copies and frames of one take go together."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from fsl_desktop.support.arrays import Array, chunks

_SAME = 0.985  # likeness from which a second example adds nothing
_NEAR = 0.9  # and from which it would give the answer away


def distinct(points: Array, labels: Array) -> Array:
    """Indices of the examples, less those that repeat an earlier one of their class."""
    kept = np.ones(len(points), bool)
    for later, earlier in _alike(points, labels, _SAME):
        for one, other in zip(later.tolist(), earlier.tolist(), strict=True):
            if kept[other]:
                kept[one] = False
    return np.flatnonzero(kept)


def groups(points: Array, labels: Array, takes: Array) -> Array:
    """A number for each example, shared by those that are not independent of each other."""
    frames = np.flatnonzero(takes)
    keys = np.stack([takes[frames], labels[frames]], 1)
    _, firsts, take = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    pairs = [(frames, frames[firsts[take.ravel()]]), *_alike(points, labels, _NEAR)]
    return linked(pairs, len(points))


def linked(pairs: list[tuple[Array, Array]], count: int) -> Array:
    """A number for each of `count` things, shared by those that the pairs connect."""
    ends = tuple(np.concatenate(side) for side in zip(*pairs, strict=True))
    graph = sparse.coo_array((np.ones(len(ends[0]), bool), ends), (count, count))
    numbers: Array = connected_components(graph, directed=False)[1]
    return numbers


def folds(labels: Array, group: Array, most: int) -> list[Array]:
    """Masks of examples to leave out. A class of one group stays in, or it would vanish."""
    fold = np.full(len(labels), -1)
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        place = np.unique(group[members], return_inverse=True)[1]
        if place.max() > 0:
            fold[members] = place % most
    return [fold == number for number in range(fold.max(initial=-1) + 1)]


def balanced(labels: Array, most: int, classes: Array | None = None) -> Array:
    """About `most` examples at most, spread evenly over the classes and within each."""
    classes = np.unique(labels) if classes is None else classes
    each = max(2, most // len(classes))
    members = (np.flatnonzero(labels == label) for label in classes)
    return np.concatenate(
        [m[np.linspace(0, len(m) - 1, min(each, len(m))).astype(int)] for m in members]
    )


def _alike(points: Array, labels: Array, least: float) -> Iterator[tuple[Array, Array]]:
    """Pairs (later, earlier) of one class that are at least this alike, in order of the later."""
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        own = points[members]
        for part in chunks(len(own), 512):
            close = np.tril(own[part] @ own[: part.stop].T >= least, part.start - 1)
            # A few links each are enough to join a group, and keep a fixed camera's frames linear.
            later, earlier = np.nonzero(close & (close.cumsum(1, np.int32) <= 8))
            yield members[later + part.start], members[earlier]
