"""A neural method at work in a project.

The method gives the probabilities. Novelty, the plot's space and the stars stay the default
classifier's, since the papers define none.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.special import log_softmax

from fsl_desktop.methods import folds
from fsl_desktop.methods.adaptive import classifier as adaptive
from fsl_desktop.methods.base import Classifier, LeftOut, Prior, Scores, Task
from fsl_desktop.methods.catalogue import MethodSpec
from fsl_desktop.methods.centre import centre_of
from fsl_desktop.methods.neural.base import Learned, Method
from fsl_desktop.methods.neural.loading import load
from fsl_desktop.methods.space import Space
from fsl_desktop.support.arrays import Array, chunks, softmax

_QUERIES_AT_ONCE = 32  # pairwise methods hold queries × examples × width numbers
_SHARPNESS_PRIOR = 0.7  # the standard deviation of a project's log sharpness


@dataclass(frozen=True)
class NeuralSupportFit:
    method: Method
    learned: Learned
    prior: Prior
    centre: Array

    @torch.no_grad()
    def logits(self, embeddings: Array) -> Array:
        features = torch.from_numpy(self.prior.features(embeddings, self.centre))
        parts = chunks(max(1, len(features)), _QUERIES_AT_ONCE)
        return torch.cat([self.method(self.learned, features[part]) for part in parts]).numpy()


@dataclass(frozen=True)
class NeuralClassifier:
    default: adaptive.AdaptiveClassifier
    support: NeuralSupportFit
    sharpness: float = 1.0
    left_out: LeftOut | None = None

    @property
    def space(self) -> Space:
        return self.default.space

    @property
    def prototypes(self) -> list[tuple[int, Array]]:
        return self.default.prototypes

    def score(self, embeddings: Array) -> Scores:
        probabilities = softmax(self.sharpness * self.support.logits(embeddings))
        return Scores(probabilities, self.default.score(embeddings).novelty)


class NeuralLearner:
    def __init__(self, entry: MethodSpec, prior: Prior, weights: Mapping[str, Array]) -> None:
        self._method, self._prior = load(entry, prior.dimensions, weights), prior

    @torch.no_grad()
    def _fit_support(self, task: Task, centre: Array) -> NeuralSupportFit:
        # Sequence methods were trained on shuffled examples, and people add them class by class.
        order = np.random.default_rng(0).permutation(len(task.labels))
        features = torch.from_numpy(self._prior.features(task.examples[order], centre))
        learned = self._method.learn(features, torch.from_numpy(task.labels[order]).long())
        return NeuralSupportFit(self._method, learned, self._prior, centre)

    def guess(self, task: Task, queries: Array) -> Array:
        best: Array = (
            self._fit_support(task, centre_of(task, self._prior)).logits(queries).argmax(1)
        )
        return best

    def refit(self, task: Task, previous: Classifier | None) -> NeuralClassifier:
        known = previous if isinstance(previous, NeuralClassifier) else None
        default = adaptive.refit(task, self._prior, known.default if known else previous)
        same = known and type(known.support.method) is type(self._method)
        sharpness = known.sharpness if known and same else 1.0
        return NeuralClassifier(default, self._fit_support(task, default.space.centre), sharpness)

    def fit(
        self, task: Task, default: adaptive.AdaptiveClassifier, check: Callable[[], None]
    ) -> NeuralClassifier:
        """Leaves out the examples that the default did, to calibrate and to estimate accuracy."""
        assert default.left_out
        centre, (tested, _, groups) = default.space.centre, default.left_out
        logits = np.zeros((len(tested), task.class_count), np.float32)
        for out in folds.folds(task.labels[tested], groups, 5):
            check()
            rest = task.part(np.setdiff1d(np.arange(len(task.labels)), tested[out]))
            logits[out] = self._fit_support(rest, centre).logits(task.examples[tested[out]])
        unbiased = task.unbiased[tested]
        sharpness = _sharpness(logits[unbiased], task.labels[tested][unbiased])
        left_out = default.left_out._replace(probabilities=softmax(sharpness * logits))
        return NeuralClassifier(
            replace(default, left_out=None), self._fit_support(task, centre), sharpness, left_out
        )


def _sharpness(logits: Array, labels: Array) -> float:
    shifts = np.linspace(-6, 4, 101)
    costs = shifts**2 / (2 * _SHARPNESS_PRIOR**2)
    for place, shift in enumerate(shifts if len(labels) else ()):
        costs[place] -= log_softmax(np.exp(shift) * logits, 1)[np.arange(len(labels)), labels].sum()
    return float(np.exp(shifts[costs.argmin()]))
