"""Exact and near copies, and frames that are nearly so but for something small.

Likeness of embeddings is not enough: a fixed camera's frames all look alike, and a small animal
hardly moves the embedding. So a near copy must also match in every cell of a 32×32 grey grid.
"""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from fsl_desktop.media.framing import FINGERPRINT_SIDE
from fsl_desktop.support.arrays import (
    Array,
    LazyRows,
    Rows,
    chunks,
    run_starts,
    squared_distances,
    unit,
)
from fsl_desktop.support.progress import Check

_NEIGHBOURS = 8
_BLOCK = 256
_COARSE = 4
_CELL = FINGERPRINT_SIDE // _COARSE
# A product with this is five times as fast as a mean over two axes.
_CELL_MEANS = np.kron(*[np.eye(_COARSE, dtype=np.float32).repeat(_CELL, 0) / _CELL] * 2)
_TOLERANCE = 0.3  # of the picture's contrast
_LEAST_LEVELS, _MOST_LEVELS = 3, 12
_MOST_CHANGED = 0.08  # of the cells, for two frames to be of one scene
_LEAST_LIKENESS = 0.9  # of raw embeddings; tells apart what differs only in colour


def duplicate_groups(
    content_keys: Array,
    fingerprints: Rows,
    embeddings: Rows,
    check: Check,
) -> list[Array]:
    """Positions of each set of two or more copies, the largest set first.

    Every member matches the set's first image itself, so a slow drift never chains up a set.
    """
    _, firsts, copy_of = np.unique(content_keys, return_index=True, return_inverse=True)
    leaders = firsts[copy_of]
    distinct = np.sort(firsts)
    _join_near_copies(leaders, distinct, fingerprints, embeddings, check)
    leaders = leaders[leaders]
    order = np.argsort(leaders, kind="stable")
    starts = run_starts(leaders[order])
    ends = np.append(starts[1:], len(order))
    shared = ends - starts > 1
    sets = (order[start:end] for start, end in zip(starts[shared], ends[shared], strict=True))
    return sorted(sets, key=len, reverse=True)


def _join_near_copies(
    leaders: Array,
    distinct: Array,
    fingerprints: Rows,
    embeddings: Rows,
    check: Check,
) -> None:
    for place, neighbours in _neighbours(LazyRows(fingerprints.__getitem__, distinct), check):
        check()
        image = distinct[place]
        earlier = {leaders[distinct[n]] for n in (place - 1, *neighbours) if 0 <= n < place}
        candidates = np.array(sorted(earlier), int)
        same = cell_differences(fingerprints[image], fingerprints[candidates]).max(1) <= 1
        for leader in candidates[same]:
            if _likeness(embeddings[image], embeddings[leader]) >= _LEAST_LIKENESS:
                leaders[image] = leader
                break


def frames_with_small_change(fingerprints: Rows, check: Check) -> Array:
    """For a frame that is a repeated scene but for something small, a frame without it; else -1.

    Only frames near each other in the order given are compared, which keeps this linear.
    """
    scenes = np.full(len(fingerprints), -1)
    for block in chunks(len(fingerprints), _BLOCK):
        check()
        if len(own := fingerprints[block]) > 3:
            found = _changed_frames(own)
            scenes[block] = np.where(found < 0, -1, found + block.start)
    return scenes


def _changed_frames(fingerprints: Array) -> Array:
    coarse = _coarse(fingerprints)
    distances = squared_distances(coarse, coarse)
    np.fill_diagonal(distances, np.inf)
    neighbours = np.argsort(distances, axis=1)[:, : min(_NEIGHBOURS, len(coarse)) - 1]
    same_scene, differs = np.zeros((2, *neighbours.shape), bool)
    rows = np.arange(len(coarse))
    for rank in range(neighbours.shape[1]):
        gaps = cell_differences(fingerprints[rows], fingerprints[neighbours[rows, rank]])
        same_scene[rows, rank] = (gaps > 1).mean(1) <= _MOST_CHANGED
        differs[rows, rank] = same_scene[rows, rank] & (gaps.max(1, initial=0) > 1.5)
        rows = rows[same_scene[rows, rank]]  # those further off are of other scenes too
    changed = 2 * differs.sum(1) > same_scene.sum(1)
    plain = ~changed & (same_scene.sum(1) >= 2)
    without = differs & plain[neighbours]
    first = neighbours[np.arange(len(coarse)), without.argmax(1)]
    return np.where(changed & without.any(1), first, -1)


def _neighbours(fingerprints: Rows, check: Check) -> Iterator[tuple[int, list[int]]]:
    """Each picture that has any others of about its coarse layout, with the nearest of them."""
    count = len(fingerprints)
    if count < 2:
        return
    coarse = np.concatenate([_coarse(fingerprints[part]) for part in chunks(count, 4096)])
    tree, indexed = tree_of(coarse)
    indexed = np.append(indexed, count)  # which stands for no neighbour
    for part in chunks(count, 512):
        check()
        # A coarse cell is a mean of fine ones, and real copies differ far less there.
        found = tree.query(coarse[part], _NEIGHBOURS, eps=1, distance_upper_bound=_MOST_LEVELS)[1]
        for place, nearest in enumerate(indexed[found].tolist(), part.start):
            if others := [other for other in nearest if other not in (place, count)]:
                yield place, others


def tree_of(points: Array, is_balanced: bool = True) -> tuple[KDTree, Array]:
    """Of the first of each set of equal points, and their places.

    A tree cannot part equal points, so a card of black frames would take quadratic time.
    """
    rows = np.ascontiguousarray(points).view(f"V{points[0].nbytes}").ravel()
    firsts = np.sort(np.unique(rows, return_index=True)[1])
    return KDTree(points[firsts], balanced_tree=is_balanced), firsts


def _coarse(fingerprints: Array) -> Array:
    cells = fingerprints.astype(np.float32) @ _CELL_MEANS
    levelled: Array = cells - cells.mean(1, keepdims=True)
    return levelled


def cell_differences(fingerprint: Array, others: Array) -> Array:
    """(others, cells): each cell's difference, where 1 is the most that a copy may show."""
    differences = others.astype(np.float32) - fingerprint
    differences -= differences.mean(1, keepdims=True)  # a change of exposure is no change
    contrast = fingerprint.std(-1, np.float32, keepdims=True)
    allowed = np.clip(_TOLERANCE * contrast, _LEAST_LEVELS, _MOST_LEVELS)
    gaps: Array = np.abs(differences) / allowed
    return gaps


def _likeness(one: Array, other: Array) -> float:
    return float(np.dot(*unit(np.array([one, other], np.float32))))
