"""How far a count may be off, from pictures that were drawn at random and then completed.

The model's error in a picture is taken to grow with its count there, as a ratio estimator does.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

LEAST_CHECKED = 5  # pictures
_COVERAGE = 0.95
_USUAL_VARIANCE, _USUAL_WEIGHT = 0.5, 2  # so that a few pictures with no error prove little


class ObjectCount(NamedTuple):
    value: int
    interval: tuple[int, int] | None = None  # None while too few pictures have been checked


def count_of(sure: int, guessed: Sequence[int], checked: Sequence[tuple[int, int]]) -> ObjectCount:
    """`sure` is the sum in complete pictures, and `guessed` has each other picture's count.

    `checked` has the model's count and the true one, for each drawn picture. The interval always
    holds the model's own count, since the model has learned from those pictures since.
    """
    value = sure + sum(guessed)
    if not len(guessed) or len(checked) < LEAST_CHECKED:
        return ObjectCount(value, None if len(guessed) else (value, value))
    from scipy.special import stdtrit

    found, true = np.array(checked, float).T
    sizes, rest = found + 1, sum(guessed) + len(guessed)
    bias = (true - found).sum() / sizes.sum()
    squares = (np.square(true - found - bias * sizes) / sizes).sum()
    variance = (squares + _USUAL_VARIANCE * _USUAL_WEIGHT) / (len(checked) - 1)
    spread = math.sqrt(variance * (rest**2 / sizes.sum() + rest))
    margin = stdtrit(len(checked) - 1, (1 + _COVERAGE) / 2) * spread
    low, high = value + min(0, bias * rest - margin), value + max(0, bias * rest + margin)
    return ObjectCount(value, (max(sure, math.floor(low)), math.ceil(high)))
