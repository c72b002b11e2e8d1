"""Choosing the images whose answers teach most."""

from collections.abc import Callable

import numpy as np

from fsl_desktop.arrays import Array

_CANDIDATES = 1500
_NOVEL_EVERY = 5
_VARIETY = 0.7
_TYPICAL = 0.5
_SAME = 0.95


def suggest(
    count: int, margin: Array, novelty: Array, limit: float, points_of: Callable[[Array], Array]
) -> Array:
    """Positions of `count` images, best first: uncertain, typical of others, and unlike each other.

    Every few places go to an unknown image, which may be of a class not taught yet.
    """
    most = max(_CANDIDATES, count)
    doubtful = np.argsort(margin, kind="stable")[:most]
    strange = np.argsort(-novelty, kind="stable")[: most // 3]
    candidates = np.union1d(doubtful, strange)
    points = points_of(candidates)
    alike = _neighbourliness(points)
    need = 1 - _ranks(margin[candidates]) + _TYPICAL * _ranks(alike)
    strangeness = _ranks(novelty[candidates]) + _TYPICAL * _ranks(alike)
    unknown = novelty[candidates] > limit
    covered = np.zeros(len(candidates))  # likeness to the nearest one chosen
    free = np.ones(len(candidates), bool)
    chosen = []
    for place in range(1, min(count, len(candidates)) + 1):
        fresh = free & (covered < _SAME)
        allowed = fresh if fresh.any() else free
        explore = place % _NOVEL_EVERY == 0 and (allowed & unknown).any()
        worth = (strangeness if explore else need) - _VARIETY * covered
        best = np.where(allowed & unknown if explore else allowed, worth, -np.inf).argmax()
        chosen.append(best)
        free[best] = False
        covered = np.maximum(covered, points @ points[best])
    return candidates[np.array(chosen, int)]


def _neighbourliness(points: Array) -> Array:
    """How much company each image has: an answer about an outlier teaches nothing else."""
    likeness = points @ points[: _CANDIDATES * 2].T
    nearest = min(6, likeness.shape[1])
    if not nearest:
        return np.zeros(0)
    company: Array = np.partition(likeness, -nearest, axis=1)[:, -nearest:].mean(1)
    return company


def _ranks(values: Array) -> Array:
    """From 0 to 1; equal values get equal ranks."""
    return np.searchsorted(np.sort(values), values) / max(1, len(values))
