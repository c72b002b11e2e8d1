"""A neural method at work in a project.

The method gives the probabilities. Novelty and the plot's space stay the default classifier's,
since the papers define neither.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import torch
from array_api_compat import array_namespace

from fsl_desktop.methods import folds
from fsl_desktop.methods.adaptive.classifier import AdaptiveLearner
from fsl_desktop.methods.base import Classifier, Learner, Prior, Scores, Task
from fsl_desktop.methods.catalogue import MethodSpec
from fsl_desktop.methods.centre import centre_of, partly_centred
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.neural.base import Learned, Method
from fsl_desktop.methods.neural.loading import load
from fsl_desktop.methods.sharpness import log_sharpness
from fsl_desktop.support.arrays import Array, softmax
from fsl_desktop.support.progress import Check

_QUERIES_AT_ONCE = 32  # pairwise methods hold queries × examples × width numbers
_SHARPNESS_PRIOR = 0.7  # the standard deviation of a project's log sharpness


@dataclass(frozen=True)
class NeuralSupportFit:
    method: Method
    learned: Learned
    prior: Prior
    centre: Array

    def logits(self, embeddings: Embeddings) -> Array:
        features = self.prior.features(embeddings.matrix, self.centre)
        parts = torch.as_tensor(features).split(_QUERIES_AT_ONCE)
        found = torch.cat([self.method(self.learned, part) for part in parts])
        logits: Array = array_namespace(features).asarray(found)
        return logits


@dataclass(frozen=True)
class NeuralClassifier(Classifier):
    default: Classifier
    support: NeuralSupportFit
    sharpness: float = 1.0

    def score(self, embeddings: Embeddings) -> Scores:
        probabilities = softmax(self.sharpness * self.support.logits(embeddings))
        return Scores(probabilities, self.default.score(embeddings).novelty)


class NeuralLearner(Learner):
    def __init__(self, entry: MethodSpec, prior: Prior, weights: Mapping[str, Array]) -> None:
        self._method = load(entry, prior.dimensions, weights).requires_grad_(False)
        self._prior, self._default = prior, AdaptiveLearner(prior)

    def fit(self, task: Task, check: Check = lambda: None) -> NeuralClassifier:
        """Leaves out the examples that the default did, to calibrate and to estimate accuracy."""
        default = self._default.fit(task, check)
        assert default.left_out
        centre, (tested, _, groups) = default.space.centre, default.left_out
        logits = np.zeros((len(tested), task.class_count), np.float32)
        for out in folds.folds(task.labels[tested], groups, 5):
            check()
            rest = task.part(np.setdiff1d(np.arange(len(task.labels)), tested[out]))
            logits[out] = self._fit_support(rest, centre).logits(task.examples[tested[out]])
        fair = task.unbiased[tested]
        shift = log_sharpness(logits[fair], task.has[tested][fair], _SHARPNESS_PRIOR)
        fitted = self._assemble(task, default, float(np.exp(shift)))
        shares = softmax(fitted.sharpness * logits)
        return replace(fitted, left_out=default.left_out._replace(probabilities=shares))

    def refit(self, task: Task, previous: Classifier | None) -> NeuralClassifier:
        known = previous if isinstance(previous, NeuralClassifier) else None
        default = self._default.refit(task, known.default if known else previous)
        same = known and type(known.support.method) is type(self._method)
        return self._assemble(task, default, known.sharpness if known and same else 1.0)

    def guess(self, task: Task, queries: Embeddings) -> Array:
        """Without the work that only calibration needs."""
        centre = partly_centred(centre_of(task, self._prior), task, self._prior)
        support = self._fit_support(task, centre)
        best: Array = support.logits(queries).argmax(1)
        return best

    def _assemble(self, task: Task, default: Classifier, sharpness: float) -> NeuralClassifier:
        support = self._fit_support(task, default.space.centre)
        return NeuralClassifier(default, support, sharpness, space=default.space)

    def _fit_support(self, task: Task, centre: Array) -> NeuralSupportFit:
        # Sequence methods were trained on shuffled examples, and people add them class by class.
        order = np.random.default_rng(0).permutation(len(task.labels))
        features = torch.from_numpy(self._prior.features(task.examples.matrix[order], centre))
        learned = self._method.learn(features, torch.from_numpy(task.labels[order]).long())
        return NeuralSupportFit(self._method, learned, self._prior, centre)
