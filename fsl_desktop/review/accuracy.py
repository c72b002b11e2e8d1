"""What left-out examples say about accuracy, confusions and mistaken labels."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from fsl_desktop.methods.base import LeftOut, Task
from fsl_desktop.methods.label_policy import LabelPolicy
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.progress import Check, checked

LEAST_GROUPS = 5  # independent examples that a class needs for an estimate
_MISTAKE_ODDS = 4


@dataclass(frozen=True)
class ClassEstimate:
    """A set of near copies, or a take, counts as one example."""

    right: int
    tested: int
    confused_with: list[tuple[int, int]]  # (class, times), the commonest first; 0 for none

    @property
    def share(self) -> float:
        return self.right / self.tested


def estimates(
    left_out: LeftOut | None,
    task: Task,
    policy: LabelPolicy,
    classes: Array,
    check: Check = lambda: None,
) -> dict[int, ClassEstimate]:
    """By class id, for the classes with enough fair examples."""
    if not left_out or len(classes) < policy.least_classes:
        return {}
    tested, probabilities, groups = (each[task.unbiased[left_out.examples]] for each in left_out)
    has = task.has[tested]
    wrong = policy.applying(probabilities, task.background) & ~has
    # 0 where an answer only lacks a label.
    taken_for = np.where(wrong.any(1), classes[(probabilities * wrong).argmax(1)], 0)
    places, columns = np.nonzero(has)
    are_right = policy.are_right(probabilities, has, task.background)[places]
    truths = classes[columns].tolist()
    guesses = np.where(are_right, truths, taken_for[places]).tolist()
    votes: dict[int, dict[int, Counter[int]]] = {}
    examples = zip(truths, groups[places].tolist(), guesses, strict=True)
    for truth, group, guess in checked(examples, check):
        votes.setdefault(truth, {}).setdefault(group, Counter())[guess] += 1
    found = {}
    for truth, own in votes.items():
        check()
        if len(own) >= LEAST_GROUPS:
            answers = Counter(group.most_common(1)[0][0] for group in own.values())
            found[truth] = ClassEstimate(answers.pop(truth, 0), len(own), answers.most_common())
    return found


def possible_mistakes(
    left_out: LeftOut, has: Array, policy: LabelPolicy, background: int | None
) -> tuple[Array, Array]:
    """Examples that the rest would clearly label otherwise, worst first, and how they would.

    With several labels, one that is missing counts as one that is wrong does.
    """
    given, probabilities = has[left_out.examples], left_out.probabilities
    if not len(given):
        return left_out.examples, given
    odds, instead = policy.objections(probabilities, given, background, _MISTAKE_ODDS)
    suspect = np.flatnonzero((instead != given).any(1))
    suspect = suspect[np.argsort(-odds[suspect], kind="stable")]
    return left_out.examples[suspect], instead[suspect]
