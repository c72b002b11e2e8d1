"""What left-out examples say about accuracy, confusions and mistaken labels."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fsl_desktop.methods.base import LeftOut
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.progress import checked

LEAST_GROUPS = 5  # independent examples that a class needs for an estimate
_MISTAKE_ODDS = 4


@dataclass(frozen=True)
class ClassEstimate:
    """A set of near copies, or a burst, counts as one example."""

    right: int
    tested: int
    confused_with: list[tuple[int, int]]  # (class, times), the commonest first

    @property
    def share(self) -> float:
        return self.right / self.tested


def estimates(
    left_out: LeftOut,
    labels: Array,
    unbiased: Array,
    classes: Array,
    check: Callable[[], None] = lambda: None,
) -> dict[int, ClassEstimate]:
    """By class id, for the classes with enough fair examples. `labels` are class ids too."""
    if len(classes) < 2:
        return {}
    usable = unbiased[left_out.examples]
    truths = labels[left_out.examples][usable].tolist()
    guesses = classes[left_out.probabilities.argmax(1)][usable].tolist()
    votes: dict[int, dict[int, Counter[int]]] = {}
    examples = zip(truths, left_out.groups[usable].tolist(), guesses, strict=True)
    for truth, group, guess in checked(examples, check):
        votes.setdefault(truth, {}).setdefault(group, Counter())[guess] += 1
    found = {}
    for truth, groups in votes.items():
        check()
        if len(groups) >= LEAST_GROUPS:
            answers = Counter(group.most_common(1)[0][0] for group in groups.values())
            found[truth] = ClassEstimate(answers.pop(truth, 0), len(groups), answers.most_common())
    return found


def possible_mistakes(left_out: LeftOut, labels: Array, classes: Array) -> tuple[Array, Array]:
    """Examples that the rest would clearly put elsewhere, worst first, and where they would."""
    own = np.searchsorted(classes, labels[left_out.examples])
    given = left_out.probabilities[np.arange(len(own)), own]
    best = left_out.probabilities.max(1, initial=0)
    suspect = np.flatnonzero((best > _MISTAKE_ODDS * given) & (best > 0.5))
    suspect = suspect[np.argsort(given[suspect] / best[suspect], kind="stable")]
    return left_out.examples[suspect], classes[left_out.probabilities[suspect].argmax(1)]
