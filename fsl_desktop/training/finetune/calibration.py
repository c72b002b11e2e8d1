"""A tuned model's confidence and "unknown", from labels that it did not train on.

Its own examples lie far closer together than any new picture will, so they cannot say.
"""

from dataclasses import replace

import numpy as np
from scipy.special import log_softmax

from fsl_desktop.methods.adaptive import classifier as adaptive
from fsl_desktop.methods.adaptive.calibration import MATCH_A_NOVELTY
from fsl_desktop.methods.base import Prior, Task
from fsl_desktop.support.arrays import Array

_LEAST_UNKNOWN, _MOST_UNKNOWN = 0.05, 0.25
_SHARPNESS_PRIOR = 0.5  # the standard deviation of the shift


class HeldOutScores:
    def __init__(self, prior: Prior) -> None:
        self._prior = prior
        self._parts: list[tuple[Array, ...]] = []

    def __bool__(self) -> bool:
        return bool(self._parts)

    def add(self, untuned: Array, tuned: Array, labels: Array, out: Array) -> None:
        """One fold, as both models embed it."""
        scores = []
        for embeddings in (untuned, tuned):
            task = Task.of(embeddings[~out], labels[~out])
            task = replace(task, unbiased=task.unbiased & (embeddings is untuned))
            scores.append(adaptive.fit(task, self._prior).score(embeddings[out]))
        self._parts.append((scores[0].novelty, *scores[1], labels[out]))

    def calibrated(self) -> Prior:
        """It calls as many images unknown as the untuned model does."""
        prior = self._prior
        if not self._parts:
            return prior
        before, probabilities, novelty, labels = map(np.concatenate, zip(*self._parts, strict=True))
        logits, shifts = np.log(np.maximum(probabilities, 1e-37)), np.linspace(-2, 1, 61)
        costs = shifts**2 / (2 * _SHARPNESS_PRIOR**2)
        for place, shift in enumerate(shifts):
            costs[place] -= log_softmax(np.exp(shift) * logits, 1)[
                np.arange(len(labels)), labels
            ].sum()
        unknown = np.clip(np.mean(before > 1), _LEAST_UNKNOWN, _MOST_UNKNOWN)
        raised = MATCH_A_NOVELTY * (1 - np.quantile(novelty, 1 - unknown))
        return replace(
            prior,
            log_sharpness=prior.log_sharpness + float(shifts[costs.argmin()]),
            novelty_shift=prior.novelty_shift + float(raised),
        )
