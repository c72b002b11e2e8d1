"""The share of the model's answers that are right, from the folder itself.

The mean confidence is about right where the examples cover the folder. Three signs show when they
do not: they are few, many images are unknown, and images that look alike get different labels. The
weights were fitted on the training sets by `benchmarks/estimate_weights.py`.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from fsl_desktop.support.arrays import Array, softmax

WEIGHTS = np.array([-0.1, 0.77, -3.45, 0.5, 0.38])  # of the signs, on the log odds
_NEIGHBOURS = 5
_LEAST_FOLDER = 10
_USUAL_AGREEMENT = 0.75
_MOST_UNKNOWN = 0.5  # past this, they are of other kinds, and say no more of the rest
_SPREAD = 0.4  # of the true log odds about the estimate
_SET_WEIGHT, _SET_SPREAD = 0.6, 0.5
_DEVIATIONS = 1.7
_MOST_SURE, _MOST_EXAMPLES = 0.995, 10
_SHIFTS = np.linspace(-4, 4, 161)


class Estimate(NamedTuple):
    low: float
    value: float
    high: float
    answers: int  # how many it is about
    is_rough: bool = False  # whether many are of classes that have hardly any examples

    @property
    def interval(self) -> str:
        return f"{min(99, math.floor(100 * self.low))} to {math.ceil(100 * self.high)}%"


class Evidence(NamedTuple):
    """What a fit shows of its own worth."""

    agreement: float = _USUAL_AGREEMENT
    examples: float = 1  # a class
    # Answers that were drawn at random: the model's confidence, and whether it was right.
    confidences: Array = np.zeros(0)
    were_right: Array = np.zeros(0, bool)


def neighbour_agreement(points: Array, guesses: Array, is_known: Array) -> float:
    """How often a known image's nearest neighbours have its label."""
    if len(points) < _LEAST_FOLDER or not is_known.any():
        return _USUAL_AGREEMENT
    likeness = points @ points.T
    np.fill_diagonal(likeness, -np.inf)
    nearest = np.argpartition(-likeness, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
    return float((guesses[nearest] == guesses[:, None])[is_known].mean())


def signs(confidences: Array, unknown_share: float, evidence: Evidence) -> Array:
    sure = np.clip(confidences.mean(), 0.01, _MOST_SURE)
    agreed = np.clip(evidence.agreement, 0.05, 0.98)
    taught = np.log(np.clip(evidence.examples, 1, _MOST_EXAMPLES))
    return np.array([1, logit(sure), min(unknown_share, _MOST_UNKNOWN), logit(agreed), taught])


def estimate(
    confidences: Array, unknown_share: float, evidence: Evidence, of_sets: bool = False
) -> Estimate:
    """`of_sets` is for several labels an image, where an answer is right only as a whole."""
    found = signs(confidences, unknown_share, evidence)
    odds, spread = (_SET_WEIGHT * found[1], _SET_SPREAD) if of_sets else (WEIGHTS @ found, _SPREAD)
    tested = logit(evidence.confidences.clip(0.01, _MOST_SURE)) + odds - found[1]
    chances = expit((tested + _SHIFTS[:, None]) * np.where(evidence.were_right, 1, -1))
    # The prior has heavy tails, so that random answers can overrule it.
    beliefs = softmax(np.log(chances).sum(1) - 3 * np.log1p((_SHIFTS / spread) ** 2 / 3))
    shift = beliefs @ _SHIFTS
    value, reach = expit(odds + shift), _DEVIATIONS * np.sqrt(beliefs @ (_SHIFTS - shift) ** 2)
    chance = _DEVIATIONS * np.sqrt(value * (1 - value) / len(confidences))  # few answers vary more
    below, above = np.hypot(expit(odds + shift + np.array([-reach, reach])) - value, chance)
    return Estimate(
        float(max(0, value - below)), float(value), float(min(1, value + above)), len(confidences)
    )
