"""The confirmed labels that the other examples contradict."""

import numpy as np

from fsl_desktop.abilities import Abilities, Feature
from fsl_desktop.engine.snapshot import Snapshot
from fsl_desktop.project.records import Status
from fsl_desktop.review import accuracy
from fsl_desktop.support.arrays import Array, ids
from fsl_desktop.support.progress import Check, checked

MISTAKES = Abilities("Looking for mistakes", {Feature.CLOSE_LOOK, Feature.WORDS})
_COPY = 0.95  # the likeness from which another example is taken for the same picture
_NEIGHBOURS = 3
_MOST_JUDGED, _MOST_COMPARED = 100, 500  # suspects, and examples of each of two classes


def doubted(state: Snapshot) -> dict[int, int]:
    """By item, the class that it looks like, the surest first. Quick: it reads no embedding."""
    fit, table = state.checked, state.table
    if not (fit and fit.left_out) or state.combination.why_not(MISTAKES):
        return {}
    labels = fit.classes[fit.examples.has.argmax(1)]
    places, instead = accuracy.possible_mistakes(fit.left_out, labels, fit.classes)
    items = fit.examples.items[places]
    is_open = ~table.is_kept[items] & (table.label[items] == labels[places])
    return dict(zip(items[is_open].tolist(), instead[is_open].tolist(), strict=True))


def suspects(state: Snapshot, check: Check) -> dict[int, int]:
    """The doubted, less those that are doubted only because a copy of them is mislabelled."""
    found = checked(enumerate(doubted(state).items()), check)
    return {
        item: other
        for rank, (item, other) in found
        if rank >= _MOST_JUDGED or not _is_original(item, other, state)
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
