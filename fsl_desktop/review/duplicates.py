"""Grouping exact and near copies.

Likeness of embeddings is not enough: a fixed camera's frames all look alike, and a small animal
hardly moves the embedding. So a near copy must also match in every cell of a 32×32 grey grid.
"""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from fsl_desktop.arrays import Array, chunks
from fsl_desktop.images.framing import FINGERPRINT_SIDE

_NEIGHBOURS = 8
_COARSE = 4
_TOLERANCE = 0.3  # of the picture's contrast
_LEAST_LEVELS, _MOST_LEVELS = 3, 12
_LEAST_LIKENESS = 0.9  # of raw embeddings; tells apart what differs only in colour


def duplicate_groups(
    draws: Array,
    fingerprints: Array,
    embedding_of: Callable[[int], Array],
    check: Callable[[], None],
) -> list[Array]:
    """Positions of each set of two or more copies, the largest set first.

    Every member matches the set's first image itself, so a slow drift never chains up a set.
    """
    _, firsts, copy_of = np.unique(draws, return_index=True, return_inverse=True)
    leaders = firsts[copy_of]
    distinct = np.sort(firsts)
    if len(distinct) > 1:
        _join_near_copies(leaders, distinct, fingerprints, embedding_of, check)
    leaders = leaders[leaders]
    order = np.argsort(leaders, kind="stable")
    starts = np.flatnonzero(np.diff(leaders[order], prepend=-1))
    ends = np.append(starts[1:], len(order))
    several = ends - starts > 1
    sets = (order[start:end] for start, end in zip(starts[several], ends[several], strict=True))
    return sorted(sets, key=len, reverse=True)


def _join_near_copies(
    leaders: Array,
    distinct: Array,
    fingerprints: Array,
    embedding_of: Callable[[int], Array],
    check: Callable[[], None],
) -> None:
    coarse = np.concatenate(
        [_coarse(fingerprints[distinct[p]]) for p in chunks(len(distinct), 4096)]
    )
    tree = KDTree(coarse)
    for part in chunks(len(distinct), 512):
        check()
        # A coarse cell is a mean of fine ones, and real copies differ far less there.
        found = tree.query(coarse[part], _NEIGHBOURS, eps=1, distance_upper_bound=_MOST_LEVELS)[1]
        for place, neighbours in enumerate(found.tolist(), part.start):
            if neighbours[1] == len(distinct):
                continue
            image = distinct[place]
            earlier = {leaders[distinct[n]] for n in (place - 1, *neighbours) if 0 <= n < place}
            candidates = np.array(sorted(earlier), int)
            for leader in candidates[_same_picture(fingerprints[image], fingerprints[candidates])]:
                if _likeness(embedding_of(image), embedding_of(leader)) >= _LEAST_LIKENESS:
                    leaders[image] = leader
                    break


def _coarse(fingerprints: Array) -> Array:
    cell = FINGERPRINT_SIDE // _COARSE
    cells = fingerprints.reshape(-1, _COARSE, cell, _COARSE, cell).mean((2, 4), np.float32)
    levelled: Array = (cells - cells.mean((1, 2), keepdims=True)).reshape(len(cells), -1)
    return levelled


def _same_picture(fingerprint: Array, others: Array) -> Array:
    differences = others.astype(np.float32) - fingerprint
    differences -= differences.mean(1, keepdims=True)  # a change of exposure is no change
    allowed = min(max(_TOLERANCE * fingerprint.std(), _LEAST_LEVELS), _MOST_LEVELS)
    same: Array = np.abs(differences).max(1) <= allowed
    return same


def _likeness(one: Array, other: Array) -> float:
    one, other = one.astype(np.float32), other.astype(np.float32)
    return float(one @ other / np.sqrt((one @ one) * (other @ other) + 1e-12))
