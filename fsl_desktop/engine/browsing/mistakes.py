"""The confirmed labels that the other examples contradict."""

import numpy as np

from fsl_desktop.engine.snapshot import Snapshot
from fsl_desktop.methods.label_policy import Labels
from fsl_desktop.project.records import Status
from fsl_desktop.review import accuracy
from fsl_desktop.support.arrays import Array, ids
from fsl_desktop.support.progress import Check, checked

_COPY = 0.95  # the likeness from which another example is taken for the same picture
_NEIGHBOURS = 3
_MOST_JUDGED, _MOST_COMPARED = 100, 500  # suspects, and examples of each of two classes


def doubted(state: Snapshot) -> dict[int, Labels]:
    """By item, the labels that it seems to have, the surest first. It reads no embedding."""
    fit, table = state.checked, state.table
    if not (fit and fit.left_out):
        return {}
    has, background = fit.examples.has, fit.training_set.background_column
    found = {}
    mistakes = accuracy.possible_mistakes(fit.left_out, has, fit.policy, background)
    for place, instead in zip(*mistakes, strict=True):
        item, judged = int(fit.examples.items[place]), set(fit.classes[has[place]].tolist())
        proposed = fit.classes[instead].tolist()
        # A part of a burst or clip teaches only the labels that it shows.
        labels = table.labels_of(item)
        proposed += [each for each in labels if each not in judged and each not in proposed]
        is_current = judged <= set(labels) and set(proposed) != set(labels)
        if is_current and not table.is_kept[item]:
            found[item] = tuple(proposed)
    return found


def suspects(state: Snapshot, check: Check) -> dict[int, Labels]:
    """The doubted, less those that are doubted only because a copy of them is mislabelled."""
    found = checked(enumerate(doubted(state).items()), check)
    return {
        item: labels
        for rank, (item, labels) in found
        if rank >= _MOST_JUDGED or not _is_original(item, labels[0], state)
    }


def _is_original(item: int, other: int, state: Snapshot) -> bool:
    """Whether the other class holds its copy, and is otherwise less like it than its own."""
    table, [point] = state.table, state.points(ids([item]))
    examples = table.has(Status.CONFIRMED) & table.embedded
    own, theirs = (
        state.points(np.flatnonzero(examples & (table.label == label))[-_MOST_COMPARED:]) @ point
        for label in (table.label[item], other)
    )
    return bool((theirs >= _COPY).any()) and _nearness(own) > _nearness(theirs)


def _nearness(likeness: Array) -> float:
    nearest = np.sort(likeness[likeness < _COPY])[-_NEIGHBOURS:]
    return float(nearest.mean()) if len(nearest) else -1.0
