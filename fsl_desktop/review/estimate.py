"""The share of the model's answers that are right, from its own odds and from random answers.

All the odds may be off by one shift. Its prior is wide, and the answers for images that were drawn
at random narrow it. This is prediction-powered inference (Angelopoulos et al. 2023) in a Bayesian
form, which stays honest with few answers and no errors.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit, ndtr

from fsl_desktop.support.arrays import Array, softmax

SHIFTS = np.linspace(-7, 5, 121)
FREEDOM = 2  # of the prior's t distribution
ENOUGH_ANSWERS = 15  # by weight
_TAIL = 0.05
_CHECKED_TAIL = 0.04  # as errors come in whole numbers, 0.05 would miss some shares too often
_PRIOR_WORTH = 6  # answers, at which it has half given way to one that assumes nothing
_HIDDEN = 0.15  # of the answers may be of a kind that passes for another, and so shows in no sign
_GOOD, _GOOD_AT_LEAST = 0.95, 0.9
_SHARES = np.linspace(0, 1, 501)
_STEPS = 8  # to a unit of log odds, in which many answers are counted together


class Estimate(NamedTuple):
    low: float
    value: float
    high: float
    answers: int  # how many it is about
    is_checked: bool = False  # whether enough random answers stand behind it

    @property
    def interval(self) -> str:
        return f"{min(99, math.floor(100 * self.low))} to {math.ceil(100 * self.high)}%"

    @property
    def is_good(self) -> bool:
        return self.is_checked and self.value >= _GOOD and self.low >= _GOOD_AT_LEAST

    def among(self, right: int, wrong: int) -> "Estimate":
        """Together with others, of which the truth is known."""
        total = self.answers + right + wrong
        low, value, high = ((each * self.answers + right) / total for each in self[:3])
        return Estimate(low, value, high, total, self.is_checked)


class Checked(NamedTuple):
    """Answers for images that were drawn at random."""

    odds: Array  # the model's, from before each was answered
    were_right: Array
    weights: Array | float = 1.0


class Spread(NamedTuple):
    """How far the true log odds may lie from the model's."""

    below: float
    above: float

    def log_prior(self) -> Array:
        """For SHIFTS. Its tails are heavy, so that random answers can overrule it."""
        scaled = SHIFTS / np.where(SHIFTS < 0, self.below, self.above)
        logs: Array = -(FREEDOM + 1) / 2 * np.log1p(scaled**2 / FREEDOM)
        return logs


def estimate(odds: Array, spread: Spread, checked: Checked) -> Estimate:
    """`odds` are the log odds that each of the model's answers is right."""
    weights = np.broadcast_to(checked.weights, len(checked.odds))
    is_checked = bool(weights.sum() >= ENOUGH_ANSWERS)
    if not len(odds):
        return Estimate(1, 1, 1, 0, is_checked)
    signed = (checked.odds + SHIFTS[:, None]) * np.where(checked.were_right, 1, -1)
    rounded = np.rint(_STEPS * odds).astype(int)
    counts = np.bincount(rounded - rounded.min())
    steps = rounded.min() + np.arange(len(counts))
    chances = expit(steps / _STEPS + SHIFTS[:, None])
    means = chances @ counts / len(odds)
    own = spread.log_prior()
    jeffreys = np.log(np.gradient(means) / np.sqrt(means * (1 - means)))
    trust = _PRIOR_WORTH / (_PRIOR_WORTH + weights.sum())
    beliefs = softmax(jeffreys + trust * (own - jeffreys) + log_expit(signed) @ weights)
    # Few images vary more than many. The floor joins up the steps between the shifts.
    deviations = np.sqrt(chances * (1 - chances) @ counts) / len(odds) + np.gradient(means) / 2
    below = ndtr((_SHARES[:, None] - means) / deviations) @ beliefs
    tail = _CHECKED_TAIL if is_checked else _TAIL
    low, value, high = np.interp((tail, 0.5, 1 - tail), below, _SHARES).tolist()
    if is_checked:  # answers that are all alike cannot rule out that the rest are too
        low = low if checked.were_right.any() else 0.0
        high = 1.0 if checked.were_right.all() else high
    else:
        low = min(low, (1 - _HIDDEN) * value)
    return Estimate(low, value, high, len(odds), is_checked)
