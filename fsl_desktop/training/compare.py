"""Ranking the methods on a project's own labels."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.combination import Combination
from fsl_desktop.errors import FslError
from fsl_desktop.methods.base import Task
from fsl_desktop.methods.catalogue import METHODS
from fsl_desktop.support.arrays import Array
from fsl_desktop.training import holdout

FOLDS = 5
MOST_LABELS = 500
_LEAST_INDEPENDENT = 6


@dataclass(frozen=True, eq=False)
class MethodResult:
    """Figures are per cent of mean recall over classes."""

    method: str
    problem: str = ""  # why it could not take part
    recall: float = 0.0
    interval: tuple[float, float] = (0.0, 0.0)  # 95%
    confusion: Array | None = None  # counts of images: (true class, guessed class)


def compare(backbone: Backbone, task: Task, groups: Array) -> Iterator[MethodResult]:
    """For a helper process. Every method gets the same folds, and only unbiased labels test it."""
    labels = task.labels
    outs = holdout.held_out_folds(labels, groups, FOLDS, seed=0)
    tested = np.any([np.zeros(len(labels), bool), *outs], axis=0) & task.unbiased
    if len(np.unique(labels[tested])) < 2 or len(np.unique(groups[tested])) < _LEAST_INDEPENDENT:
        raise FslError(
            "There are too few labels to compare on. Give two or more classes three different "
            "examples each. Those that a fine-tuning trained on do not count."
        )
    most = max(int((~out).sum()) for out in outs)
    for name in METHODS:
        chosen = Combination(backbone, name, examples=most, classes=task.class_count)
        if problem := chosen.why_not():
            yield MethodResult(name, problem)
            continue
        learner, guesses = chosen.learner(), np.zeros_like(labels)
        for out in outs:
            guesses[out] = learner.guess(task.part(~out), task.examples[out])
        yield _result(name, labels[tested], guesses[tested], groups[tested], task.class_count)


def _result(name: str, truth: Array, guesses: Array, groups: Array, classes: int) -> MethodResult:
    weights = holdout.sample_weights(truth, groups)
    recall = float(np.clip(weights @ (guesses == truth), 0, 1))
    # Jeffreys' interval, over as many equal labels as these unequal ones are worth.
    worth = 1 / np.square(np.bincount(groups, weights)).sum()
    low, high = betaincinv(recall * worth + 0.5, (1 - recall) * worth + 0.5, [0.025, 0.975])
    confusion = np.zeros((classes, classes), int)
    np.add.at(confusion, (truth, guesses), 1)
    interval = (100 * min(low, recall), 100 * max(high, recall))
    return MethodResult(name, "", 100 * recall, interval, confusion)
