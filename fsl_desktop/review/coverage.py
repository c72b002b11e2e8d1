"""How well the examples cover the folder, and what that says of the model's confidence.

The weights were fitted on the training sets by `benchmarks/estimate_weights.py`.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fsl_desktop.methods.base import Classifier, Scores, Task
from fsl_desktop.methods.label_policy import LabelPolicy
from fsl_desktop.methods.untaught import Untaught
from fsl_desktop.review.estimate import Spread
from fsl_desktop.support.arrays import Array


class Weights(NamedTuple):
    """The first four have one for every sign. Two then have one for the image's own figure."""

    untaught: tuple[float, ...]  # and its novelty
    right: tuple[float, ...]  # and the log odds of its confidence
    below: tuple[float, ...]  # the logs of the spread
    above: tuple[float, ...]
    # Examples from groups lie amid the folder, so the signs are good, but a kind that has no group
    # of its own passes for another. Their share moves the odds and the logs of the spread by these.
    grouped: tuple[float, ...]


WEIGHTS = Weights(
    untaught=(-4.6, 1.38, 1.41, 4.83, 0.95, -0.1, -1.04, 1.24),
    right=(0.29, -2.01, -0.18, -4.11, -0.55, 0.47, 0.16, 0.63),
    below=(0.02, 0.99, 0.37, 0.71, -0.23, 0.01, -0.5),
    above=(0.15, -0.64, 0.09, 0.64, -0.22, 0.43, -0.4),
    grouped=(-0.19, 0.9, -0.85),
)
_SAMPLE, _LEAST_FOLDER = 400, 10
_NEAREST = 0.05  # the share of the folder that counts as an image's neighbours
_MOST_UNKNOWN, _MOST_FAR, _MOST_EXAMPLES, _MOST_CLASSES = 0.6, 4, 10, 12
_COVERED, _UNCOVERED = 0.1, 0.2  # untaught shares, between which probabilities begin to be lowered
_SURENESS = (0.02, 0.995)
_MOST_ODDS = 4.6  # 99%: more takes random answers
_WIDE = Spread(1.0, 0.8)


@dataclass(frozen=True)
class Coverage:
    """The defaults are for where the signs say nothing: one class, several labels, few images."""

    untaught_share: float = 0.0  # of the folder
    untaught: Untaught | None = None  # where that share is large
    offset: float = 0.0
    slope: float = 0.5
    spread: Spread = _WIDE

    @classmethod
    def of(cls, classifier: Classifier, task: Task, policy: LabelPolicy) -> "Coverage":
        folder = task.folder[:_SAMPLE]
        if policy.allows_several or task.class_count < 2 or len(folder) < _LEAST_FOLDER:
            return cls()
        scores = classifier.score(folder)
        return cls.by(signs(classifier, task, scores), scores.novelty, task.grouped_share, WEIGHTS)

    @classmethod
    def by(cls, found: Array, novelty: Array, grouped_share: float, weights: Weights) -> "Coverage":
        untaught = Untaught(float(found @ weights.untaught[:-1]), weights.untaught[-1])
        share = float(untaught.chances(novelty).mean())
        weight = float(np.interp(share, (_COVERED, _UNCOVERED), (0, 1)))
        lines = np.array([weights.right[:-1], weights.below, weights.above])
        offset, *logs = (lines @ found + grouped_share * np.array(weights.grouped)).tolist()
        return cls(
            share,
            replace(untaught, weight=weight) if weight else None,
            offset,
            weights.right[-1],
            Spread(*np.exp(logs).tolist()),
        )

    def odds(self, confidences: Array) -> Array:
        """The log odds that answers of this confidence are right."""
        odds: Array = np.minimum(self.offset + self.slope * log_odds(confidences), _MOST_ODDS)
        return odds


def log_odds(confidences: Array) -> Array:
    """Bounded, since no model can know that it is surer."""
    bounded = np.clip(confidences, *_SURENESS)
    odds: Array = np.log(bounded / (1 - bounded))  # SciPy's logit takes five times as long
    return odds


def signs(classifier: Classifier, task: Task, scores: Scores) -> Array:
    """`scores` are of the first of the folder's images. No sign depends on how many those are."""
    count, is_known = len(scores.novelty), scores.novelty <= 1
    is_known |= not is_known.any()
    folder, examples = (
        classifier.space.points(e.matrix) for e in (task.folder[:count], task.examples)
    )
    likeness, nearest = np.sort(folder @ folder.T)[:, :-1], (folder @ examples.T).max(1, initial=-1)
    neighbours = likeness[:, -max(2, round(_NEAREST * count)) :].mean(1)
    # About 1 if the examples are a random sample: how many images are nearer than any example.
    far = (likeness > nearest[:, None]).mean(1) * len(examples)
    return np.array(
        [
            1,
            min((scores.novelty > 1).mean(), _MOST_UNKNOWN),
            np.minimum(far, _MOST_FAR).mean(),
            (neighbours - nearest)[is_known].mean(),
            np.log(np.clip(len(examples) / task.class_count, 1, _MOST_EXAMPLES)),
            log_odds(scores.probabilities[is_known].max(1).mean()),
            np.log(min(task.class_count, _MOST_CLASSES)),
        ]
    )
