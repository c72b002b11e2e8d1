"""One label an image, or several: all that follows from that choice."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Set
from typing import NamedTuple

import numpy as np
from array_api_compat import array_namespace

from fsl_desktop.abilities import Feature
from fsl_desktop.methods.base import Scores
from fsl_desktop.methods.novelty import likeness, novelty
from fsl_desktop.support.arrays import Array, constant, one_hot, run_starts, sigmoid, softmax

Labels = tuple[int, ...]
Pooled = tuple[Array, Scores]  # for each subject: the part that shows it best, and its scores
# From each part's subject (0, 0, 1, …), the parts' scores, and the background's column.
PoolingRule = Callable[[Array, Scores, int | None], Pooled]

_APPLIES = 0.5
_LEAST = 1e-7  # probability


class Answers(NamedTuple):
    """A row for each image."""

    best: Array  # the column of its likeliest label
    applies: Array  # (n, classes)
    confidence: Array  # that all of it is right
    weakest: Array  # the least probability of a label that applies
    margin: Array  # 0 where the answer could as well be another


class LabelPolicy(ABC):
    """`background` is that class's column or id, or None."""

    allows_several: bool
    least_classes: int  # from which probabilities mean something
    features: Set[Feature]  # that it brings into a project

    @abstractmethod
    def logits(self, probabilities: Array) -> Array:
        """In which evidence adds up. The ONNX export traces this and the next four."""

    @abstractmethod
    def probabilities(self, logits: Array) -> Array: ...

    @abstractmethod
    def scores(self, logits: Array, novelty: Array) -> Scores:
        """`novelty` is that of a classifier which had a part in the logits."""

    @abstractmethod
    def with_background(self, odds: Array, background: int | None) -> Array:
        """Logits, from each class's log odds against its rivals. The background's own are 0."""

    @abstractmethod
    def sureness(self, probabilities: Array) -> Array:
        """For each image, the probability of the least sure part of its answer."""

    @abstractmethod
    def rivals(self, has: Array, column: int, background: int | None) -> Array:
        """How far each image is of those from which this class must be told."""

    @abstractmethod
    def applying(self, probabilities: Array, background: int | None) -> Array:
        """(n, classes): the labels that each image gets."""

    @abstractmethod
    def answers(self, scores: Scores, background: int | None) -> Answers: ...

    @abstractmethod
    def loss(self, probabilities: Array, has: Array) -> Array:
        """For each image, minus the log of the probability that it has just these labels."""

    @abstractmethod
    def objections(
        self, probabilities: Array, has: Array, background: int | None, least_odds: float
    ) -> tuple[Array, Array]:
        """For each image, the odds against its labels, and those that it should then have."""

    @abstractmethod
    def pooled(
        self, rule: PoolingRule, subjects: Array, scores: Scores, background: int | None
    ) -> Pooled:
        """`rule` is how this kind of subject chooses between parts that disagree."""

    @abstractmethod
    def given(self, had: Labels, label: int, background: int | None) -> Labels:
        """An image's labels, once a person has given it this one."""

    @abstractmethod
    def shown(self, confidence: float, weakest: float) -> float:
        """The figure to write beside an image's labels."""

    def credit(self, probabilities: Array, has: Array, background: int | None) -> Array:
        """For each image: of the labels that it has or is given, the share that are both."""
        given = self.applying(probabilities, background)
        shares: Array = (given & has).sum(1) / (given | has).sum(1)
        return shares

    def are_right(self, probabilities: Array, has: Array, background: int | None) -> Array:
        """An answer is right if it gives exactly the true labels."""
        right: Array = (self.applying(probabilities, background) == has).all(1)
        return right


class _OneLabel(LabelPolicy):
    allows_several, least_classes, features = False, 2, frozenset()

    def logits(self, probabilities: Array) -> Array:
        logits: Array = array_namespace(probabilities).log(probabilities + _LEAST)
        return logits

    def probabilities(self, logits: Array) -> Array:
        return softmax(logits)

    def scores(self, logits: Array, novelty: Array) -> Scores:
        return Scores(softmax(logits), novelty)

    def with_background(self, odds: Array, background: int | None) -> Array:
        return odds

    def sureness(self, probabilities: Array) -> Array:
        best: Array = array_namespace(probabilities).max(probabilities, axis=1)
        return best

    def rivals(self, has: Array, column: int, background: int | None) -> Array:
        return 1 - has[:, column] if background is None else has[:, background]

    def applying(self, probabilities: Array, background: int | None) -> Array:
        return one_hot(probabilities.argmax(1), probabilities.shape[1])

    def answers(self, scores: Scores, background: int | None) -> Answers:
        probabilities = scores.probabilities
        applies = self.applying(probabilities, background)
        # A lone class's probability is always 1, which would read as certainty.
        best = likeness(scores.novelty) if applies.shape[1] == 1 else probabilities[applies]
        second = np.where(applies, 0, probabilities).max(1)
        return Answers(applies.argmax(1), applies, best, best, best - second)

    def loss(self, probabilities: Array, has: Array) -> Array:
        return _surprise(probabilities[has])

    def objections(
        self, probabilities: Array, has: Array, background: int | None, least_odds: float
    ) -> tuple[Array, Array]:
        best = probabilities.max(1)
        odds = best / np.maximum((probabilities * has).max(1), 1e-30)
        is_clear = (odds > least_odds) & (best > _APPLIES)
        return odds, np.where(is_clear[:, None], self.applying(probabilities, background), has)

    def pooled(
        self, rule: PoolingRule, subjects: Array, scores: Scores, background: int | None
    ) -> Pooled:
        return rule(subjects, scores, background)

    def given(self, had: Labels, label: int, background: int | None) -> Labels:
        return (label,)

    def shown(self, confidence: float, weakest: float) -> float:
        return confidence


class _SeveralLabels(LabelPolicy):
    """The background means that there is nothing, so it never goes with another label."""

    allows_several, least_classes, features = True, 1, frozenset({Feature.SEVERAL_LABELS})

    def logits(self, probabilities: Array) -> Array:
        return ONE_LABEL.logits(probabilities) - ONE_LABEL.logits(1 - probabilities)

    def probabilities(self, logits: Array) -> Array:
        return sigmoid(logits)

    def scores(self, logits: Array, novelty: Array) -> Scores:
        return self.of_probabilities(sigmoid(logits))

    def with_background(self, odds: Array, background: int | None) -> Array:
        xp, is_own = array_namespace(odds), constant(np.arange(odds.shape[1]) == background, odds)
        logits: Array = odds - is_own * xp.max(odds - 1e6 * is_own, axis=1, keepdims=True)
        return logits

    def sureness(self, probabilities: Array) -> Array:
        least: Array = array_namespace(probabilities).min(abs(probabilities - 0.5), axis=1)
        return least + 0.5

    def rivals(self, has: Array, column: int, background: int | None) -> Array:
        return 1 - has[:, column]

    def of_probabilities(self, probabilities: Array) -> Scores:
        """An image is unknown where no label applies."""
        best = array_namespace(probabilities).max(probabilities, axis=1)
        return Scores(probabilities, novelty(best, sure=1, edge=_APPLIES))

    def applying(self, probabilities: Array, background: int | None) -> Array:
        best = ONE_LABEL.applying(probabilities, background)
        is_background = np.arange(best.shape[1]) == background
        is_empty = (best & is_background).any(1, keepdims=True)
        applies: Array = best | ((probabilities >= _APPLIES) & ~is_background & ~is_empty)
        return applies

    def answers(self, scores: Scores, background: int | None) -> Answers:
        probabilities = scores.probabilities
        applies = self.applying(probabilities, background)
        return Answers(
            probabilities.argmax(1),
            applies,
            np.exp(-self.loss(probabilities, applies)),
            np.where(applies, probabilities, 1).min(1),
            np.abs(2 * probabilities - 1).min(1),
        )

    def loss(self, probabilities: Array, has: Array) -> Array:
        losses: Array = _surprise(np.where(has, probabilities, 1 - probabilities)).sum(1)
        return losses

    def objections(
        self, probabilities: Array, has: Array, background: int | None, least_odds: float
    ) -> tuple[Array, Array]:
        """Only the labels that are clearly wrong, or clearly missing, change."""
        against = np.exp(np.where(has, -1, 1) * self.logits(probabilities))
        is_clear = (against > least_odds) & (self.applying(probabilities, background) != has)
        instead = has ^ is_clear
        is_odd = ~instead.any(1) | (instead @ (np.arange(has.shape[1]) == background))
        is_odd &= is_clear.any(1)
        instead[is_odd] = self.applying(probabilities[is_odd], background)
        return against.max(1), instead

    def pooled(
        self, rule: PoolingRule, subjects: Array, scores: Scores, background: int | None
    ) -> Pooled:
        """Parts cannot disagree: a subject has what any shows, and is empty only if all are."""
        parts, starts = scores.probabilities, run_starts(subjects)
        if background is not None:  # a part that is empty shows nothing else
            is_denied = parts.argmax(1, keepdims=True) == background
            is_denied = is_denied & (np.arange(parts.shape[1]) != background)
            parts = np.where(is_denied, np.minimum(parts, 1 - parts[:, [background]]), parts)
        pooled = np.where(
            np.arange(parts.shape[1]) == background,
            np.minimum.reduceat(parts, starts),
            np.maximum.reduceat(parts, starts),
        )
        showing = parts[np.arange(len(parts)), pooled.argmax(1)[subjects]]
        return np.lexsort((-showing, subjects))[starts], self.of_probabilities(pooled)

    def given(self, had: Labels, label: int, background: int | None) -> Labels:
        kept = (each for each in had if background not in (each, label))
        return tuple(dict.fromkeys((*kept, label)))

    def shown(self, confidence: float, weakest: float) -> float:
        """The confidence is the whole set's, and beside a name would be taken for that label's."""
        return weakest


ONE_LABEL, SEVERAL_LABELS = _OneLabel(), _SeveralLabels()


def label_policy(allows_several: bool) -> LabelPolicy:
    return SEVERAL_LABELS if allows_several else ONE_LABEL


def _surprise(probabilities: Array) -> Array:
    surprise: Array = -np.log(np.maximum(probabilities, np.finfo(probabilities.dtype).tiny))
    return surprise
