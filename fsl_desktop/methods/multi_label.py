"""Several labels an image: a ridge regression for each label, in one shared space.

An example lacks the labels that it was not given. The folder helps in three ways: its main axes
count more, its guessed labels teach a little, and its scores show how common each label is.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from fsl_desktop.methods import folds
from fsl_desktop.methods.base import Classifier, Learner, LeftOut, Prior, Scores, Task
from fsl_desktop.methods.centre import copy_space
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.guessing import Neighbours, guess_weights
from fsl_desktop.methods.label_policy import SEVERAL_LABELS
from fsl_desktop.methods.space import Space
from fsl_desktop.methods.stretch import stretching
from fsl_desktop.support.arrays import Array, constant, ridge_solve, sigmoid
from fsl_desktop.support.progress import Check

_RIDGE, _GUESS_RIDGE = 0.3, 1.0
_STRETCH = 1.2  # of the folder's main axes, as many as there are labels
_SAMPLE = 500  # of the folder's images
_ENOUGH_EXAMPLES = 300  # from here on, guesses add nothing
_FOLDER_WORTH = 100  # images, in setting the scale
_USUAL_SHARE = 0.3
_RARITY = 0.7  # of a label's log odds in the folder; less than all, so that rare ones are found
_ROUNDS = 8
_SOFTENING = 0.65  # real scores have longer tails than a normal curve


@dataclass(frozen=True)
class MultiLabelClassifier(Classifier):
    directions: Array  # (dimensions, classes)
    offsets: Array

    def score(self, embeddings: Embeddings) -> Scores:
        products = self.space.project(embeddings.matrix, self.directions)
        return SEVERAL_LABELS.of_probabilities(sigmoid(products + constant(self.offsets, products)))


@dataclass(frozen=True)
class MultiLabelLearner(Learner):
    prior: Prior

    def fit(self, task: Task, check: Check = lambda: None) -> MultiLabelClassifier:
        rows = np.concatenate([task.examples.matrix, task.negatives.matrix])
        unlabelled = task.folder.matrix[:_SAMPLE]
        has = np.pad(task.has, ((0, len(task.negatives)), (0, 0)))
        copies = copy_space(task, self.prior).points(task.examples.matrix)
        groups = folds.groups(copies, task.labels, task.takes)
        space = self._space(rows, unlabelled)
        examples, folder = space.points(rows), space.points(unlabelled)
        everything = np.concatenate([examples[:_SAMPLE], folder])
        stretch = stretching(everything, task.class_count, _STRETCH)
        examples, folder = (
            np.pad(stretch(each), ((0, 0), (0, 1)), constant_values=1)
            for each in (examples, folder)
        )
        weights, left_out = _ridge(examples, has.astype(np.float32), _RIDGE, groups)
        slopes, offsets = _scale(left_out, has, folder @ weights)
        tested = expit(_SOFTENING * (left_out * slopes + offsets))[: len(groups)]
        if len(folder) and len(examples) < _ENOUGH_EXAMPLES:
            guessed = expit(folder @ weights * slopes + offsets)
            guessed = Neighbours(examples, has, folder, self.prior).beliefs(guessed)
            root = np.sqrt(guess_weights(guessed).sum(1, keepdims=True), dtype=np.float32)
            targets = np.concatenate([has, root * guessed], dtype=np.float32)
            joint = _ridge(np.concatenate([examples, root * folder]), targets, _GUESS_RIDGE, groups)
            weights = (weights + joint[0]) / 2
            slopes, offsets = _scale(left_out, has, folder @ weights)
        return MultiLabelClassifier(
            (_SOFTENING * stretch(weights[:-1].T).T * slopes).astype(np.float32),
            (_SOFTENING * (weights[-1] * slopes + offsets)).astype(np.float32),
            space=space,
            left_out=LeftOut(np.arange(len(groups)), tested, groups),
        )

    def _space(self, labelled: Array, unlabelled: Array) -> Space:
        means = [each.mean(0, np.float32) for each in (labelled, unlabelled) if len(each)]
        # A few images centred on themselves would be all noise.
        counts = len(labelled) + len(unlabelled), 1
        centre = np.average([np.mean(means, 0), self.prior.usual_centre], 0, counts)
        return self.prior.space(centre.astype(np.float32))


def _ridge(points: Array, targets: Array, ridge: float, groups: Array) -> tuple[Array, Array]:
    """The weights, and each point's scores had it been left out. The first points have groups."""
    if len(points) > points.shape[1]:
        solved = ridge_solve(points.T @ points, ridge, points.T)
    else:
        solved = ridge_solve(points @ points.T, ridge, points).T
    weights, leverage = solved @ targets, np.vecdot(points, solved.T)[:, None]
    errors = targets - points @ weights
    left_out = targets - errors / np.maximum(1 - leverage, 1e-4)
    for group in np.flatnonzero(np.bincount(groups) > 1):
        own = np.flatnonzero(groups == group)
        left_out[own] = targets[own] - ridge_solve(-points[own] @ solved[:, own], 1, errors[own])
    return weights, left_out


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
