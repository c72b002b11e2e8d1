"""An object's class and its chance of being one, from its crop's embedding and its box."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fsl_desktop.methods.base import Classifier, Learner, Task
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.support.arrays import Array, one_hot, sigmoid, softmax, unit

_SIZE_PULL, _PLACE_PULL, _SHARE_PULL, _SHARE_ROUNDS = 1.5, 8.0, 0.4, 10
_SIZE_SPREAD, _CENTRING = 0.3, 0.7
# The log odds of being an object: for the log of its peak over the threshold, and for its crop.
_PEAK_ALONE, _PEAK_WITH_CROP, _CROP = 5.6, 2.4, 3.6
_LENIENCE = 0.2  # so that the best place for the threshold is at one half
_ENOUGH_REJECTED = 4  # at which the crop has half its say
_RIDGE, _REJECTED_WEIGHT, _MOST_COMPARED = 0.03, 3, 600


class Crops(NamedTuple):
    embeddings: Embeddings
    log_sizes: Array
    in_place: Array  # their patches in the whole picture, which know the surroundings; or zeros

    @classmethod
    def joined(cls, parts: Sequence["Crops"]) -> "Crops":
        embeddings, sizes, in_place = zip(*parts, strict=True)
        return cls(Embeddings.joined(embeddings), np.concatenate(sizes), np.concatenate(in_place))


class NamingLesson(NamedTuple):
    examples: Crops
    labels: Array
    likely: Crops  # objects that were found in the folder
    rejected: Crops  # which a person's work says are none
    faint: Crops  # peaks in the folder that are well under the threshold


class _Usual(NamedTuple):
    """Each class's size, and its prototype of patches."""

    sizes: Array
    size_variance: float
    centre: Array
    prototypes: Array

    @classmethod
    def of(cls, examples: Crops, labels: Array) -> "_Usual":
        members = one_hot(labels, labels.max() + 1).T
        sizes = members @ examples.log_sizes / members.sum(1)
        scatter = np.square(examples.log_sizes - sizes[labels]).sum() + 2 * _SIZE_SPREAD**2
        means = members @ examples.in_place / members.sum(1, keepdims=True)
        centre = _CENTRING * means.mean(0)
        return cls(sizes, scatter / (len(labels) - len(sizes) + 2), centre, unit(means - centre))

    def logits(self, crops: Crops) -> Array:
        """Sizes have long tails, since a few examples may all be near or all be far."""
        oddness = np.square(crops.log_sizes[:, None] - self.sizes) / (4 * self.size_variance)
        likeness = unit(crops.in_place - self.centre) @ self.prototypes.T
        has_place = crops.in_place.any(1, keepdims=True)
        logits: Array = _PLACE_PULL * likeness * has_place - _SIZE_PULL * np.log1p(oddness)
        return logits


@dataclass(frozen=True, eq=False)
class Namer:
    classifier: Classifier
    usual: _Usual
    log_shares: Array  # of the classes in the folder
    check_weights: Array  # over a crop's point and a 1: above 0 for an object
    check_share: float

    @classmethod
    def fit(cls, learner: Learner, lesson: NamingLesson) -> "Namer":
        examples, labels, likely, rejected, _ = lesson
        classifier = learner.fit(Task.of(examples.embeddings, labels, likely.embeddings))
        usual = _Usual.of(examples, labels)
        logits, log_shares = _logits(classifier, usual, likely), np.zeros(len(usual.sizes))
        for _ in range(_SHARE_ROUNDS):
            log_shares = _SHARE_PULL * np.log(softmax(logits + log_shares).sum(0) + 3)
        share = len(rejected.log_sizes) / (len(rejected.log_sizes) + _ENOUGH_REJECTED)
        return cls(classifier, usual, log_shares, _check_weights(classifier, lesson), share)

    def probabilities(self, crops: Crops) -> Array:
        logits = _logits(self.classifier, self.usual, crops) + self.log_shares
        found: Array = softmax(logits)
        return found

    def confidences(self, peaks: Array, crops: Crops) -> Array:
        """`peaks` are over the threshold's height, so 1 is at it."""
        check = _points(self.classifier, crops) @ self.check_weights
        with_crop = _PEAK_WITH_CROP * np.log(peaks) + _CROP * check
        share, alone = self.check_share, _PEAK_ALONE * np.log(peaks)
        found: Array = sigmoid(share * with_crop + (1 - share) * alone + _LENIENCE)
        return found


def peak_confidences(peaks: Array) -> Array:
    found: Array = sigmoid(_PEAK_ALONE * np.log(peaks) + _LENIENCE)
    return found


def _logits(classifier: Classifier, usual: _Usual, crops: Crops) -> Array:
    if not len(crops.log_sizes):
        return np.zeros((0, len(usual.sizes)))
    logits = np.log(classifier.score(crops.embeddings).probabilities + 1e-4)
    with_rest: Array = logits + usual.logits(crops)
    return with_rest


def _points(classifier: Classifier, crops: Crops) -> Array:
    return np.pad(
        classifier.space.points(crops.embeddings.matrix), ((0, 0), (0, 1)), constant_values=1
    )


def _check_weights(classifier: Classifier, lesson: NamingLesson) -> Array:
    """A ridge regression, in which the objects weigh as much as the rest."""
    groups = (lesson.examples, lesson.rejected, lesson.faint)
    objects, rejected, faint = (_points(classifier, e)[-_MOST_COMPARED:] for e in groups)
    others = np.r_[np.full(len(rejected), _REJECTED_WEIGHT), np.ones(len(faint))]
    weights = np.r_[np.full(len(objects), 1 / len(objects)), others / max(1, others.sum())]
    points, signs = np.r_[objects, rejected, faint], np.r_[np.ones(len(objects)), -np.sign(others)]
    found: Array = points.T @ np.linalg.solve(points @ points.T + np.diag(_RIDGE / weights), signs)
    return found
