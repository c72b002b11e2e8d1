"""A tuned model's confidence and "unknown", from labels that it did not train on.

Its own examples lie far closer together than any new picture will, so they cannot say.
"""

from dataclasses import replace

import numpy as np

from fsl_desktop.methods.adaptive.calibration import SURE_MATCH
from fsl_desktop.methods.adaptive.classifier import AdaptiveLearner
from fsl_desktop.methods.base import Prior, Task
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.sharpness import log_sharpness
from fsl_desktop.support.arrays import Array, one_hot

_LEAST_UNKNOWN, _MOST_UNKNOWN = 0.05, 0.25
_SHARPNESS_PRIOR = 0.5  # the standard deviation of the shift


class HeldOutScores:
    def __init__(self, prior: Prior) -> None:
        self._prior = prior
        self._parts: list[tuple[Array, ...]] = []

    def __bool__(self) -> bool:
        return bool(self._parts)

    def add(self, untuned: Embeddings, tuned: Embeddings, labels: Array, out: Array) -> None:
        """One fold, as both models embed it."""
        scores = []
        for embeddings in (untuned, tuned):
            task = Task.of(embeddings[~out], labels[~out])
            task = replace(task, unbiased=task.unbiased & (embeddings is untuned))
            scores.append(AdaptiveLearner(self._prior).fit(task).score(embeddings[out]))
        self._parts.append((scores[0].novelty, *scores[1], labels[out]))

    def calibrated(self) -> Prior:
        """It calls as many images unknown as the untuned model does."""
        prior = self._prior
        if not self._parts:
            return prior
        before, probabilities, novelty, labels = map(np.concatenate, zip(*self._parts, strict=True))
        logits = np.log(np.maximum(probabilities, 1e-37))
        has = one_hot(labels, probabilities.shape[1])
        shift = log_sharpness(logits, has, _SHARPNESS_PRIOR)
        unknown = np.clip(np.mean(before > 1), _LEAST_UNKNOWN, _MOST_UNKNOWN)
        raised = SURE_MATCH * (1 - np.quantile(novelty, 1 - unknown))
        return replace(
            prior,
            log_sharpness=prior.log_sharpness + shift,
            novelty_shift=prior.novelty_shift + float(raised),
        )
