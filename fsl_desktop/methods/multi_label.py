"""Several labels an image: a ridge regression for each label, in one shared space.

An example lacks the labels that it was not given. The folder helps in two ways: its main axes count
more, and its guessed labels teach a little.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from fsl_desktop.methods import folds
from fsl_desktop.methods.adaptive.classifier import AdaptiveLearner
from fsl_desktop.methods.base import Classifier, Learner, LeftOut, Prior, Scores, Task
from fsl_desktop.methods.centre import copy_space
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.guessing import Neighbours, guess_weights
from fsl_desktop.methods.label_policy import SEVERAL_LABELS
from fsl_desktop.methods.novelty import likeness
from fsl_desktop.methods.space import Space
from fsl_desktop.methods.stretch import stretching
from fsl_desktop.support.arrays import Array, constant, ids, ridge_solve, sigmoid
from fsl_desktop.support.progress import Check

_RIDGE, _GUESS_RIDGE = 0.3, 1.0
_STRETCH = 1.2  # of the folder's main axes, as many as there are labels
_SAMPLE = 500  # of the folder's images
_ENOUGH_EXAMPLES = 300  # from here on, guesses add nothing
_USUAL_GAP, _GAP_WORTH = 0.5, 2.0  # between scores with and without a label; in examples
_LEAST_VARIANCE = 0.01
_LEANING = 0.5  # log odds towards giving a label, since a missed one is the harder to notice
_SOFTENING = 0.7  # real scores have longer tails than a normal curve


@dataclass(frozen=True)
class MultiLabelClassifier(Classifier):
    directions: Array  # (dimensions, classes)
    offsets: Array

    def score(self, embeddings: Embeddings) -> Scores:
        products = self.space.project(embeddings.matrix, self.directions)
        return SEVERAL_LABELS.of_probabilities(sigmoid(products + constant(self.offsets, products)))


@dataclass(frozen=True)
class LikenessClassifier(Classifier):
    """For examples that all have the same labels: a picture has them if it is like those."""

    one_class: Classifier
    class_count: int

    def score(self, embeddings: Embeddings) -> Scores:
        alike = likeness(self.one_class.score(embeddings).novelty)[:, None]
        return SEVERAL_LABELS.of_probabilities(alike * constant(np.ones(self.class_count), alike))


@dataclass(frozen=True)
class MultiLabelLearner(Learner):
    prior: Prior

    def fit(self, task: Task, check: Check = lambda: None) -> Classifier:
        if task.has.all() and not len(task.negatives):
            one = AdaptiveLearner(self.prior).fit(replace(task, has=task.has[:, :1]), check)
            none = LeftOut(ids(), np.zeros((0, task.class_count)), ids())
            return LikenessClassifier(one, task.class_count, space=one.space, left_out=none)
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
        slope, offsets = _scale(left_out, has)
        tested = expit(_SOFTENING * (left_out * slope + offsets))[: len(groups)]
        if len(folder) and len(examples) < _ENOUGH_EXAMPLES:
            guessed = expit(folder @ weights * slope + offsets)
            guessed = Neighbours(examples, has, folder, self.prior).beliefs(guessed)
            root = np.sqrt(guess_weights(guessed).sum(1, keepdims=True), dtype=np.float32)
            targets = np.concatenate([has, root * guessed], dtype=np.float32)
            joint = _ridge(np.concatenate([examples, root * folder]), targets, _GUESS_RIDGE, groups)
            weights = (weights + joint[0]) / 2
        return MultiLabelClassifier(
            (_SOFTENING * stretch(weights[:-1].T).T * slope).astype(np.float32),
            (_SOFTENING * (weights[-1] * slope + offsets)).astype(np.float32),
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


def _scale(left_out: Array, has: Array) -> tuple[float, Array]:
    """The slope and offsets that turn scores into log odds: two normal curves for each label.

    A regression's scores gather about the label's share of the examples, and part from it by a gap
    that all labels share. So where the pictures say little, a common label is given and a rare one
    is not.
    """
    count, counts = len(has), has.sum(0)
    high, low = ((left_out * e).sum(0) / np.maximum(e.sum(0), 1) for e in (has, ~has))
    is_tested = np.minimum(counts, count - counts) > 1
    worth = is_tested * counts * (count - counts) / count
    gap = max((worth @ (high - low) + _GAP_WORTH * _USUAL_GAP) / (worth.sum() + _GAP_WORTH), 0.1)
    errors = (left_out - np.where(has, high, low))[:, is_tested]
    slope = gap / (np.square(np.append(errors, 0.2)).mean() + _LEAST_VARIANCE)
    shares = (counts + 1) / (count + 2)
    return slope, logit(shares) + _LEANING - slope * (shares * (1 - gap) + gap / 2)
