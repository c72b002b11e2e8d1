"""Several labels an image: a ridge regression for each label, in one shared space.

An example lacks the labels that it was not given. The folder helps in three ways: its main axes
count more, its guessed labels teach a little, and its scores show how common each label is.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from fsl_desktop.methods.base import LeftOut, Prior, Scores, Task
from fsl_desktop.methods.space import Space
from fsl_desktop.support.arrays import Array, ridge_solve

_RIDGE, _GUESS_RIDGE, _GUESS_WEIGHT = 0.3, 1.0, 0.3
_STRETCH = 1.2  # of the folder's main axes, as many as there are labels
_SAMPLE = 500  # of the folder's images
_ENOUGH_EXAMPLES = 300  # from here on, guesses add nothing
_FOLDER_WORTH = 100  # images, in setting the scale
_USUAL_SHARE = 0.3
_RARITY = 0.7  # of a label's log odds in the folder; less than all, so that rare ones are found
_ROUNDS = 8
_SOFTENING = 0.65  # real scores have longer tails than a normal curve


@dataclass(frozen=True)
class MultiLabelClassifier:
    space: Space
    prototypes: list[tuple[int, Array]]
    directions: Array  # (dimensions, classes)
    offsets: Array
    left_out: LeftOut | None = None

    def score(self, embeddings: Array) -> Scores:
        """Each label has its own probability. An image is unknown where none is over a half."""
        probabilities = expit(self.space.project(embeddings, self.directions) + self.offsets)
        return Scores(probabilities, 2 * (1 - probabilities.max(1)))


def fit(task: Task, prior: Prior) -> MultiLabelClassifier:
    assert task.memberships is not None
    rows, unlabelled = np.concatenate([task.examples, task.negatives]), task.folder[:_SAMPLE]
    has = np.pad(task.memberships, ((0, len(task.negatives)), (0, 0)))
    means = [each.mean(0, np.float32) for each in (rows, unlabelled) if len(each)]
    # A few images centred on themselves would be all noise.
    general = np.array(prior.centre or np.zeros(prior.dimensions), np.float32)
    space = prior.space(
        np.average([np.mean(means, 0), general], 0, [len(rows) + len(unlabelled), 1]).astype(
            np.float32
        )
    )
    examples, folder = space.points(rows), space.points(unlabelled)
    stretch = _stretching(np.concatenate([examples[:_SAMPLE], folder]), has.shape[1])
    examples, folder = (
        np.pad(stretch(each), ((0, 0), (0, 1)), constant_values=1) for each in (examples, folder)
    )
    weights, left_out = _ridge(examples, has.astype(np.float32), _RIDGE)
    slopes, offsets = _scale(left_out, has, folder @ weights)
    if len(folder) and len(examples) < _ENOUGH_EXAMPLES:
        guessed, root = expit(folder @ weights * slopes + offsets), np.float32(_GUESS_WEIGHT**0.5)
        both = (
            np.concatenate([examples, root * folder]),
            np.concatenate([has, root * guessed], dtype=np.float32),
        )
        weights = (weights + _ridge(*both, _GUESS_RIDGE)[0]) / 2
        slopes, offsets = _scale(left_out, has, folder @ weights)
    return MultiLabelClassifier(
        space,
        [(column, np.flatnonzero(own)) for column, own in enumerate(task.memberships.T)],
        (_SOFTENING * stretch(weights[:-1].T).T * slopes).astype(np.float32),
        (_SOFTENING * (weights[-1] * slopes + offsets)).astype(np.float32),
    )


def _stretching(points: Array, count: int) -> Callable[[Array], Array]:
    """A symmetric linear map that keeps these points' mean length."""
    energies, vectors = np.linalg.eigh(points @ points.T)
    energies = np.maximum(energies, 1e-6)
    axes = (points.T @ vectors / np.sqrt(energies)).T
    gains = (
        _STRETCH
        * np.minimum(energies / energies[-min(max(count, 3), len(energies))], 1)
        * (energies > 1e-4)
    )
    length = np.sqrt(energies @ np.square(1 + gains) / len(points)) + 1e-3
    return lambda rows: ((rows + (rows @ axes.T * gains) @ axes) / length).astype(np.float32)


def _ridge(points: Array, targets: Array, ridge: float) -> tuple[Array, Array]:
    """The weights, and each point's scores had it been left out."""
    if len(points) > points.shape[1]:
        solved = ridge_solve(points.T @ points, ridge, points.T)
    else:
        solved = ridge_solve(points @ points.T, ridge, points).T
    weights, leverage = solved @ targets, np.vecdot(points, solved.T)[:, None]
    return weights, targets - (targets - points @ weights) / np.maximum(1 - leverage, 1e-4)


def _scale(left_out: Array, has: Array, folder: Array) -> tuple[Array, Array]:
    """Slopes and offsets that turn scores into log odds: two normal curves for each label."""
    scored = left_out[has & (has.sum(0) > 1)], left_out[~has & ((~has).sum(0) > 1)]
    # One made-up score each stands in where no example can be left out.
    high, low = (
        np.append(each, usual).mean() for each, usual in zip(scored, (0.65, 0.15), strict=True)
    )
    spread = np.r_[scored[0] - high, scored[1] - low, 0.2].var() + 0.004
    start = np.array([[max(high, low + 0.2)], [low]])
    means, variance, share = start, spread, np.full(has.shape[1], _USUAL_SHARE)
    worth = min(1, _FOLDER_WORTH / max(1, len(folder)))
    for _ in range(_ROUNDS):
        present = expit((folder - means.mean(0)) * (means[0] - means[1]) / variance + logit(share))
        beliefs = worth * np.stack([present, 1 - present])
        means = (3 * start + (beliefs * folder).sum(1)) / (3 + beliefs.sum(1))
        variance = (10 * spread + (beliefs * np.square(folder - means[:, None])).sum((0, 1))) / (
            10 + worth * len(folder)
        )
        share = (present.sum(0) + 10 * _USUAL_SHARE) / (len(folder) + 10)
    slopes = np.maximum(means[0] - means[1], 0.05) / variance
    return slopes, _RARITY * logit(share) - slopes * means.mean(0)
