"""A method on one backbone: the one way in which anything fits a classifier."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

from fsl_desktop.methods import multi_label
from fsl_desktop.methods.adaptive import classifier as adaptive
from fsl_desktop.methods.base import Classifier, Prior, Task
from fsl_desktop.methods.catalogue import MethodSpec
from fsl_desktop.methods.close import fitting as close
from fsl_desktop.methods.close.classifier import CloseClassifier
from fsl_desktop.methods.words import classifier as words
from fsl_desktop.support.arrays import Array

if TYPE_CHECKING:
    from fsl_desktop.methods.neural.classifier import NeuralLearner


@dataclass(frozen=True)
class Learner:
    prior: Prior
    entry: MethodSpec
    weights: Mapping[str, Array]
    patch_width: int = 0  # of the close look's segments
    has_words: bool = False

    @cached_property
    def _neural(self) -> "NeuralLearner | None":
        if not self.entry.module:
            return None
        from fsl_desktop.methods.neural.classifier import NeuralLearner  # which loads torch

        return NeuralLearner(self.entry, self.prior, self.weights)

    def fit(self, task: Task, check: Callable[[], None] = lambda: None) -> Classifier:
        if task.memberships is not None:
            return multi_label.fit(task, self.prior)
        if task.texts is not None:
            return words.fit(task, self.prior, partial(self.fit, check=check), not self.patch_width)
        default = adaptive.fit(task.views(self.prior.dimensions), self.prior, check)
        if self.patch_width:
            return close.fit(task, default, self.patch_width, check)
        return self._neural.fit(task, default, check) if self._neural else default

    def refit(self, task: Task, previous: Classifier | None) -> Classifier:
        """A quick fit, which takes what is slow to find from a fit to nearly the same task."""
        if task.memberships is not None:
            return self.fit(task)
        if task.texts is not None:
            visuals = previous.visuals if isinstance(previous, words.WordsClassifier) else ()
            refit = partial(self.refit, previous=visuals[0].classifier if visuals else None)
            return words.fit(task, self.prior, refit, not self.patch_width)
        if self._neural:
            return self._neural.refit(task, previous)
        views = task.views(self.prior.dimensions)
        if isinstance(previous, CloseClassifier):
            return close.refit(task, adaptive.refit(views, self.prior, previous.whole), previous)
        return self.fit(task) if self.patch_width else adaptive.refit(views, self.prior, previous)

    def guess(self, task: Task, queries: Array) -> Array:
        """Each query's best class, without the work that only calibration needs."""
        if self._neural:
            return self._neural.guess(task, queries)
        best: Array = self.fit(task).score(queries).probabilities.argmax(1)
        return best
