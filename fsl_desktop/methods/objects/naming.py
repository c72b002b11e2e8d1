"""An object's class and its chance of being one, from its crop's embedding and its box."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from fsl_desktop.methods.base import Classifier, Learner, Task
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.support.arrays import Array

_SIZE_PULL, _SHARE_PULL, _SHARE_ROUNDS = 1.5, 0.7, 10
# The log odds of being an object: for the log of its peak over the threshold, and for its crop.
_PEAK_ALONE, _PEAK_WITH_CROP, _CROP = 5.6, 2.4, 3.6
_LENIENCE = 0.2  # so that the best place for the threshold is at one half
_ENOUGH_REJECTED = 4  # at which the crop has half its say
_RIDGE, _REJECTED_WEIGHT, _MOST_COMPARED = 0.03, 3, 600


class Crops(NamedTuple):
    embeddings: Embeddings
    log_sizes: Array

    @classmethod
    def joined(cls, parts: Sequence["Crops"]) -> "Crops":
        embeddings, sizes = zip(*parts, strict=True)
        return cls(Embeddings.joined(embeddings), np.concatenate(sizes))


class NamingLesson(NamedTuple):
    examples: Crops
    labels: Array
    likely: Crops  # objects that were found in the folder
    rejected: Crops  # which a person's work says are none
    faint: Crops  # peaks in the folder that are well under the threshold


@dataclass(frozen=True, eq=False)
class Namer:
    classifier: Classifier
    usual_sizes: Array
    log_shares: Array  # of the classes in the folder
    check_weights: Array  # over a crop's point and a 1: above 0 for an object
    check_share: float

    @classmethod
    def fit(cls, learner: Learner, lesson: NamingLesson) -> "Namer":
        examples, labels, likely, rejected, _ = lesson
        classifier = learner.fit(Task.of(examples.embeddings, labels, likely.embeddings))
        sizes = np.array([examples.log_sizes[labels == e].mean() for e in range(labels.max() + 1)])
        logits, log_shares = _logits(classifier, sizes, likely), np.zeros(len(sizes))
        for _ in range(_SHARE_ROUNDS):
            log_shares = _SHARE_PULL * np.log(softmax(logits + log_shares, 1).sum(0) + 3)
        share = len(rejected.log_sizes) / (len(rejected.log_sizes) + _ENOUGH_REJECTED)
        return cls(classifier, sizes, log_shares, _check_weights(classifier, lesson), share)

    def probabilities(self, crops: Crops) -> Array:
        logits = _logits(self.classifier, self.usual_sizes, crops) + self.log_shares
        found: Array = softmax(logits, 1)
        return found

    def confidences(self, peaks: Array, crops: Crops) -> Array:
        """`peaks` are over the threshold's height, so 1 is at it."""
        check = _points(self.classifier, crops) @ self.check_weights
        with_crop = _PEAK_WITH_CROP * np.log(peaks) + _CROP * check
        share, alone = self.check_share, _PEAK_ALONE * np.log(peaks)
        found: Array = expit(share * with_crop + (1 - share) * alone + _LENIENCE)
        return found


def peak_confidences(peaks: Array) -> Array:
    found: Array = expit(_PEAK_ALONE * np.log(peaks) + _LENIENCE)
    return found


def _logits(classifier: Classifier, usual_sizes: Array, crops: Crops) -> Array:
    if not len(crops.log_sizes):
        return np.zeros((0, len(usual_sizes)))
    logits = np.log(classifier.score(crops.embeddings).probabilities + 1e-4)
    with_size: Array = logits - _SIZE_PULL * np.square(crops.log_sizes[:, None] - usual_sizes)
    return with_size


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
