"""A second opinion on an object's class: a ridge regression on its look.

One prototype serves badly for a class whose members are near and far. The regression learns what
tells the classes apart instead, and the two err on different objects.
"""

from dataclasses import dataclass

import numpy as np
from array_api_compat import array_namespace

from fsl_desktop.methods.base import Classifier, Learner, Scores, Task
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.objects.levels import FEATURES
from fsl_desktop.support.arrays import Array, constant, one_hot, ridge_solve, softmax
from fsl_desktop.support.progress import Check

_RIDGE, _BALANCE = 0.3, 0.5  # at a balance of 1, a rare class would weigh as much as a common one
_FIRST_SAY, _REGRESSION_SAY = 0.2, 3.5  # so that it is about as sure as it is right
_GUESS_WEIGHT, _GUESS_ROUNDS = 0.1, 2  # of the folder's objects, against an example


@dataclass(frozen=True)
class WithRegression(Classifier):
    first: Classifier
    weights: Array  # (FEATURES + 1, classes)

    def score(self, embeddings: Embeddings) -> Scores:
        probabilities, novelty = self.first.score(embeddings)
        return Scores(
            _joined(probabilities, embeddings.matrix[:, -FEATURES:], self.weights), novelty
        )


@dataclass(frozen=True)
class RegressionLearner(Learner):
    first: Learner

    def fit(self, task: Task, check: Check = lambda: None) -> WithRegression:
        return _with_regression(self.first.fit(task, check), task)

    def refit(self, task: Task, previous: Classifier | None) -> WithRegression:
        last = previous.first if isinstance(previous, WithRegression) else None
        return _with_regression(self.first.refit(task, last), task)


def _with_regression(first: Classifier, task: Task) -> WithRegression:
    own, folder = (e.matrix[:, -FEATURES:].astype(np.float32) for e in (task.examples, task.folder))
    weights, probabilities = _solved(own, task.has, np.ones(len(own))), first.score(task.folder)[0]
    for _ in range(_GUESS_ROUNDS):
        guesses = _joined(probabilities, folder, weights)
        has = np.r_[task.has, one_hot(guesses.argmax(1), task.class_count)]
        worth = np.r_[np.ones(len(own)), _GUESS_WEIGHT * guesses.max(1) ** 2]
        weights = _solved(np.r_[own, folder], has, worth)
    return WithRegression(first, weights, space=first.space)


def _solved(looks: Array, has: Array, worth: Array) -> Array:
    gains = has @ (worth @ has) ** -_BALANCE
    rows = np.pad(looks, ((0, 0), (0, 1)), constant_values=1)
    weighted = rows.T * (worth * gains / np.average(gains, weights=worth))
    return ridge_solve(weighted @ rows, _RIDGE, weighted @ has)


def _joined(probabilities: Array, looks: Array, weights: Array) -> Array:
    fitted = looks @ constant(weights[:-1], looks) + constant(weights[-1], looks)
    first = array_namespace(looks).log(probabilities + 1e-4)
    return softmax(_FIRST_SAY * first + _REGRESSION_SAY * fitted)
