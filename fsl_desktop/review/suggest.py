"""Choosing the images whose answers teach most."""

from collections.abc import Callable, Mapping

import numpy as np

from fsl_desktop.support.arrays import Array

_CANDIDATES = 1500
_VARIETY = 0.7
_TYPICAL = 0.5
_SAME = 0.95


def suggest(
    count: int,
    scores: Mapping[str, Array],
    limit: float,
    missed_changes: Array,
    points_of: Callable[[Array], Array],
) -> Array:
    """Positions of `count` images, best first: uncertain, typical of others, and unlike each other.

    `scores` holds each image's margin and novelty. Every fifth place goes to an unknown image,
    which may be of a class not taught yet, and two in five to `missed_changes` ones.
    """
    most = max(_CANDIDATES, count)
    doubtful = np.argsort(scores["margin"], kind="stable")[:most]
    strange = np.argsort(-scores["novelty"], kind="stable")[: most // 3]
    candidates = np.unique(np.r_[doubtful, strange, np.flatnonzero(missed_changes)[: most // 3]])
    margin, novelty = scores["margin"][candidates], scores["novelty"][candidates]
    points = points_of(candidates)
    typical = _TYPICAL * _ranks(_density(points))
    ordinary = np.ones(len(candidates), bool), 1 - _ranks(margin) + typical
    missed = missed_changes[candidates], _ranks(novelty)
    unknown = novelty > limit, _ranks(novelty) + typical
    turns = (ordinary, missed, ordinary, missed, unknown)
    covered = np.zeros(len(candidates))  # likeness to the nearest one chosen
    free = np.ones(len(candidates), bool)
    chosen = np.zeros(min(count, len(candidates)), int)
    for place in range(len(chosen)):
        fresh = free & (covered < _SAME)
        allowed = fresh if fresh.any() else free
        turn = turns[place % len(turns)]
        kind, worth = turn if (allowed & turn[0]).any() else ordinary
        best = chosen[place] = np.where(
            allowed & kind, worth - _VARIETY * covered, -np.inf
        ).argmax()
        free[best] = False
        covered = np.maximum(covered, points @ points[best])
    positions: Array = candidates[chosen]
    return positions


def missed_changes(scenes: Array, labels: Array) -> Array:
    """Frames with something small in them that get the same label as their scene without it."""
    same: Array = (scenes >= 0) & (labels == labels[scenes])
    return same


def _density(points: Array) -> Array:
    """How alike each image's neighbours are: an answer about an outlier teaches nothing else."""
    likeness = points @ points[: _CANDIDATES * 2].T
    nearest = min(6, likeness.shape[1])
    density: Array = np.partition(likeness, -nearest, axis=1)[:, -nearest:].mean(1)
    return density


def _ranks(values: Array) -> Array:
    """From 0 to 1; equal values get equal ranks."""
    return np.searchsorted(np.sort(values), values) / len(values)
