"""Calibration: how sharp the probabilities are, and where "unknown" begins.

The defaults were fitted on domains that the backbone had not been trained on. A project moves away
from them as far as its unbiased, left-out examples can justify.
"""

from dataclasses import dataclass

import numpy as np

from fsl_desktop.methods.base import Prior
from fsl_desktop.methods.sharpness import log_sharpness
from fsl_desktop.support.arrays import Array, ridge_solve

_RIDGE = 0.2
_SHARPNESS_PRIOR = 0.12  # the standard deviation of a project's log sharpness about the default
_WORST_LOSS = 8.0  # so that one wrong label does not flatten all
_MOST_RAISED = 0.1
SURE_MATCH = 0.25  # above the threshold


@dataclass(frozen=True)
class Calibration:
    """Shifts from the defaults, so that they still hold after a few more labels."""

    log_sharpness: float = 0.0
    novelty_threshold: float = 0.0


def default_sharpness(prior: Prior, counts: Array) -> float:
    """The inverse temperature. More examples shrink whitened distances, and earn more trust."""
    return float(
        np.exp(
            1.7
            + prior.log_sharpness
            + 0.76 * np.log(counts).mean()
            + 0.38 * np.log(min(len(counts), 30) / 6)
        )
    )


def default_threshold(prior: Prior, counts: Array, overlap: float) -> float:
    """The match below which an image is unknown."""
    usual = min(0.36, 0.03 + 0.15 * np.log(counts).mean())
    return float(usual + (prior.novelty_shift + prior.overlap_shift * overlap) * (len(counts) > 1))


def class_overlap(points: Array, labels: Array) -> float:
    """The mean product of two classes' means. Any image gets that much of a match for nothing."""
    means = np.stack([points[labels == label].mean(0) for label in np.unique(labels)])
    count = len(means)
    return float(
        (np.square(means.sum(0)).sum() - np.square(means).sum()) / max(1, count * (count - 1))
    )


def calibrate(
    prior: Prior,
    counts: Array,
    overlap: float,
    closeness: Array,
    match: Array,
    has: Array,
    groups: Array,
) -> Calibration:
    """From left-out examples. A group of near copies has the weight of one example."""
    if not len(has):
        return Calibration()
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    weights = 1 / sizes[group]
    logits = default_sharpness(prior, counts) * closeness
    shift = log_sharpness(logits, has, _SHARPNESS_PRIOR, weights, _WORST_LOSS)
    trust = min(0.65, len(sizes) / (len(sizes) + 25))
    low = np.quantile(match, 0.1, weights=weights, method="inverted_cdf") + 0.055
    # People pick examples that are more alike than the rest of the class, so it rises little.
    novelty_threshold = min(trust * (low - default_threshold(prior, counts, overlap)), _MOST_RAISED)
    return Calibration(shift, float(novelty_threshold))


def raised_threshold(novelty_threshold: float, negatives: Array) -> float:
    """The threshold, moved towards shutting out the matches of images marked "none of these"."""
    if not len(negatives):
        return novelty_threshold
    shortfall = np.clip(np.quantile(negatives, 0.8) - novelty_threshold, 0, 0.2)
    return float(novelty_threshold + shortfall * len(negatives) / (len(negatives) + 10))


def fit_membership(points: Array, has: Array) -> Array:
    """(d, columns) ridge regression on the labels.

    An image of a taught class scores high in one column. One of an untaught class, though it may
    be near a prototype, spreads over several.
    """
    targets = has.astype(np.float32)
    if len(points) > points.shape[1]:
        return ridge_solve(points.T @ points, _RIDGE, points.T @ targets)
    directions: Array = points.T @ ridge_solve(points @ points.T, _RIDGE, targets)
    return directions
