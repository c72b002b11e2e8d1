"""Judging on held-out labels: mean recall over classes, a set of near copies counting once."""

from dataclasses import dataclass

import numpy as np

from fsl_desktop.methods import folds
from fsl_desktop.support.arrays import Array

LEAST_INDEPENDENT = 20  # held-out labels, under which a comparison says nothing
LEAST_GAIN = 2.0  # points of mean recall


def held_out_folds(labels: Array, groups: Array, count: int, seed: int) -> list[Array]:
    """Masks that keep each group whole. A class of one group is never held out."""
    shuffled = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
    return folds.folds(labels, shuffled, count)


def can_tell(labels: Array, groups: Array) -> bool:
    """Whether these held-out labels are enough."""
    return len(np.unique(labels)) >= 2 and len(np.unique(groups)) >= LEAST_INDEPENDENT


def sample_weights(labels: Array, groups: Array) -> Array:
    """Each label's weight. They sum to one, and are equal for classes and for a class's groups."""
    _, first, group, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    weights: Array = 1 / sizes[group] / np.bincount(labels[first])[labels]
    weights /= weights.sum()
    return weights


@dataclass(frozen=True)
class Paired:
    """Two models on the same held-out labels. Figures are in points of mean recall."""

    before: float
    after: float
    error: float  # the standard error of the difference
    tested: int  # independent labels

    @classmethod
    def of(cls, labels: Array, groups: Array, before: Array, after: Array) -> "Paired":
        """`before` and `after` say whether each label was got right."""
        weights = 100 * sample_weights(labels, groups)
        changes = np.bincount(groups, weights * (after.astype(int) - before))
        error = float(np.sqrt(changes @ changes))
        return cls(float(weights @ before), float(weights @ after), error, len(np.unique(groups)))

    @property
    def gain(self) -> float:
        return self.after - self.before

    @property
    def margin(self) -> float:
        return max(LEAST_GAIN, self.error)

    @property
    def wins(self) -> bool:
        return self.gain > self.margin - 1e-9
