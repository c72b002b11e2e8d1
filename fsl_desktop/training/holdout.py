"""Judging on held-out labels: mean recall over classes, a set of near copies counting once."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster import hierarchy

from fsl_desktop.methods import folds
from fsl_desktop.support.arrays import Array

LEAST_INDEPENDENT = 20  # held-out labels, under which a comparison says nothing
LEAST_GAIN = 2.0  # points of mean recall
# Under one in twenty, since the folds share their training and so are not quite independent.
_RISK = 0.025
_FLIPS = 4000
_SAME_OBJECT = 0.75  # likeness


def lookalike_groups(points: Array, labels: Array, groups: Array) -> Array:
    """The groups, joined where their pictures may be of one object or scene.

    Those are each other's nearest and much alike. Were they split, a trial would reward
    remembering the object.
    """
    likeness = np.where(groups[:, None] == groups, -1, points @ points.T)
    nearest = np.argsort(-likeness, 1)[:, :3]
    close = np.zeros(likeness.shape, bool)
    np.put_along_axis(close, nearest, True, 1)
    close &= close.T & (likeness >= _SAME_OBJECT) & (labels[:, None] == labels)
    _, firsts, group = np.unique(groups, return_index=True, return_inverse=True)
    one, other = np.nonzero(close)
    return folds.linked([(np.arange(len(groups)), firsts[group]), (one, other)], len(groups))


def folds_of_unlike(points: Array, labels: Array, groups: Array, count: int) -> list[Array]:
    """As `held_out_folds`, but a class's most alike pictures share a fold, however little alike."""
    fold = np.full(len(labels), -1)
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        _, group, sizes = np.unique(groups[members], return_inverse=True, return_counts=True)
        if len(sizes) > 1:
            means = np.eye(len(sizes))[group].T @ points[members] / sizes[:, None]
            order = hierarchy.leaves_list(hierarchy.linkage(means, "average", "euclidean"))
            fold[members] = (np.argsort(order)[group] * count // len(sizes) + label) % count
    return [fold == number for number in range(count)]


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
    chance: float  # the gain that a model which is no better seldom passes
    tested: int  # independent labels

    @classmethod
    def of(cls, labels: Array, groups: Array, before: Array, after: Array) -> "Paired":
        """`before` and `after` say how far each label was got right, from 0 to 1."""
        weights = 100 * sample_weights(labels, groups)
        changes = np.bincount(groups, weights * (after.astype(float) - before))
        error = float(np.sqrt(changes @ changes))
        # If the models were equally good, each change could as well have gone the other way.
        changes = changes[changes != 0]
        signs = np.random.default_rng(0).choice([-1, 1], (_FLIPS, len(changes)))
        chance = float(np.quantile(signs @ changes, 1 - _RISK, method="higher"))
        return cls(
            float(weights @ before), float(weights @ after), error, chance, len(np.unique(groups))
        )

    @property
    def gain(self) -> float:
        return self.after - self.before

    @property
    def margin(self) -> float:
        return max(LEAST_GAIN, self.chance)

    @property
    def wins(self) -> bool:
        return self.gain > max(LEAST_GAIN - 1e-9, self.chance + 1e-9)
