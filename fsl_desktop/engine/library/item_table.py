"""Every item's state as columns indexed by item id, so that a million are quick to filter."""

import io
import zipfile
from collections.abc import Collection
from typing import Any

import numpy as np

from fsl_desktop.engine.library import label_sets
from fsl_desktop.media.content import content_keys
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Origin, Status
from fsl_desktop.support.arrays import Array, ids, is_among
from fsl_desktop.support.columns import Column, Columns

STATUSES = tuple(Status)
CODE = {status: code for code, status in enumerate(STATUSES)}
UNDECIDED = -1
_PREDICTED = ("content_key", "guess", "probability", "margin", "novelty")


class ItemTable(Columns):
    """What is known of each item: where it is, what a person decided, and what the model says.

    The owner's thread changes it, and a worker reads a `snapshot`. `status`, `label` and
    `confidence` are what is shown and exported. They are derived from the other columns by `set`.
    """

    listed = Column(bool)  # in one of the project's folders
    since = Column(np.int32)  # the update at which it came into the folders, or left them
    embedded = Column(bool)
    unreadable = Column(bool)
    is_clip = Column(bool)
    burst = Column(np.int32)  # its first frame's item; 0 where it is not grouped
    deciding = Column(np.int32)  # the frame of its burst whose scores answer for it; 0 for itself
    burst_others = Column(np.int32)  # the further labels that any frame of its burst shows
    content_key = Column(np.int64)  # 0 until its file has been read

    decision = Column(np.int8, UNDECIDED)
    decided_label = Column(np.int32)
    decided_others = Column(np.int32)  # any further labels: see `label_sets`
    is_kept = Column(bool)  # a suspected mistake that a person has settled
    decided_confidence = Column(np.float32)
    decided_time = Column(np.float64)
    place_key = Column(np.int64)  # changes with the marked place; 0 for none

    scored_by = Column(np.int32)  # the number of the fit behind the next six; 0 for none
    is_improved = Column(bool)  # whether they are from the model that will serve next
    guess = Column(np.int32)  # the model's best class; 0 for none yet
    guess_others = Column(np.int32)
    moment = Column(np.float32, np.nan)  # the time of a clip's deciding frame
    probability = Column(np.float32)
    margin = Column(np.float32)
    novelty = Column(np.float32)

    status = Column(np.int8, CODE[Status.WAITING])
    label = Column(np.int32)  # 0 for none
    others = Column(np.int32)
    confidence = Column(np.float32, np.nan)

    def __init__(self) -> None:
        super().__init__()
        self._updates = 0
        self._novelty_limit, self._classes = np.inf, ids()

    def has(self, *statuses: Status) -> Array:
        wanted = np.zeros(len(self), bool)
        for status in statuses:
            wanted |= self.status == CODE[status]
        return wanted

    def mask(self, items: Array) -> Array:
        found = np.zeros(len(self), bool)
        found[items] = True
        return found

    def status_of(self, item: int) -> Status:
        return STATUSES[int(self.status[item])]

    @property
    def open(self) -> Array:
        """The items in the folders that nobody has decided on, and that have been read."""
        undecided: Array = self.listed & self.embedded & (self.decision == UNDECIDED)
        return undecided

    def example_counts(self) -> Array:
        """By class id."""
        return self.label_counts(self.has(Status.CONFIRMED))

    def label_counts(self, among: Array) -> Array:
        """By class id."""
        labels = np.concatenate([self.label[among], label_sets.members(self.others[among])[1]])
        return np.bincount(labels, minlength=self._classes.max(initial=0) + 1)

    def labels_of(self, item: int) -> tuple[int, ...]:
        first = int(self.label[item])
        return (first, *label_sets.classes_of(int(self.others[item]))) if first else ()

    def with_label(self, label: int) -> Array:
        found: Array = (self.label == label) | label_sets.holding(self.others, label)
        return found

    def with_frames(self, items: Array) -> Array:
        """The items, and the other frames of their bursts."""
        bursts = self.burst[items]
        others = is_among(self.burst, bursts[bursts > 0])
        others[items] = False
        return np.concatenate([items, np.flatnonzero(others)])

    def one_a_burst(self, items: Array) -> Array:
        """In their order. The deciding frame stands for a burst, if it is among them."""
        if not len(grouped := np.flatnonzero(self.burst[items])):
            return items
        frames = items[grouped]
        order = np.argsort(self.deciding[frames] != frames, kind="stable")
        kept = order[np.unique(self.burst[frames[order]], return_index=True)[1]]
        return np.delete(items, np.delete(grouped, kept))

    def are_examples(self, items: Array) -> Array:
        return np.isin(self.decision[items], [CODE[Status.CONFIRMED], CODE[Status.NONE]])

    def copies_of_examples(self, items: Array) -> Array:
        """Whether each has the very content of an example, and so nothing to add to it."""
        examples = self.content_key[self.has(Status.CONFIRMED, Status.NONE)]
        return is_among(self.content_key[items], examples)

    def update(self, project: Project, items: Array) -> bool:
        """Take in these items' files and decisions. Returns whether any came or left."""
        self.grow(len(project.items))
        listed = project.are_listed(items)
        moved = items[listed != self.listed[items]]
        self.put(moved if self._updates else items[~listed], since=self._updates + 1)
        self._updates += 1
        files = project.items.file[items]
        contents = project.files.content[files]
        self.put(
            items,
            listed=listed,
            is_clip=project.files.is_video[files],
            content_key=content_keys(contents),
            decision=UNDECIDED,
            decided_label=0,
        )
        decisions = project.decisions
        if len(items) > len(decisions):
            decided = ids(decisions)[np.isin(ids(decisions), items)]
        else:
            decided = ids(item for item in items.tolist() if item in decisions)
        made = [decisions[item] for item in decided.tolist()]
        self.put(
            decided,
            decision=[CODE[each.status] for each in made],
            decided_label=[each.label or 0 for each in made],
            decided_others=[label_sets.code_of(each.classes[1:]) for each in made],
            is_kept=[each.origin is Origin.KEPT for each in made],
            place_key=[hash(each.place) for each in made],
            decided_time=[each.time for each in made],
            decided_confidence=[each.confidence for each in made],
        )
        self._derive_status(items)
        return bool(len(moved))

    def set(self, items: Array, **columns: Any) -> None:
        self.put(items, **columns)
        self._derive_status(self.with_frames(items) if self.burst[items].any() else items)

    def use_rules(self, novelty_limit: float, classes: Collection[int]) -> None:
        if novelty_limit != self._novelty_limit or sorted(classes) != self._classes.tolist():
            self._novelty_limit, self._classes = novelty_limit, ids(sorted(classes))
            for name in ("guess_others", "burst_others"):  # a class may have been deleted
                if (codes := getattr(self, name)).any():
                    self.put(np.arange(len(self)), **{name: label_sets.within(codes, classes)})
            self._derive_status(np.arange(len(self)))

    def _derive_status(self, items: Array) -> None:
        """A person's decision always stands over the model's."""
        decision, unreadable = self.decision[items], self.unreadable[items]
        source = np.where(self.deciding[items], self.deciding[items], items)
        guess = self.guess[source]
        others = np.where(self.deciding[items], self.burst_others[items], self.guess_others[items])
        is_novel = self.novelty[source] > self._novelty_limit
        status = np.where(is_novel, np.int8(CODE[Status.UNKNOWN]), CODE[Status.PREDICTED])
        status[~np.isin(guess, self._classes)] = CODE[Status.WAITING]
        status[unreadable] = CODE[Status.UNREADABLE]
        label, confidence = guess, self.probability[source]
        other = status != CODE[Status.PREDICTED]
        label[other], others[other], confidence[other] = 0, 0, np.nan
        # A file that cannot be decoded is no example, whoever dropped it.
        stands = (decision != UNDECIDED) & ~(unreadable & (decision == CODE[Status.CONFIRMED]))
        status[stands] = decision[stands]
        label[stands] = self.decided_label[items[stands]]
        others[stands] = self.decided_others[items[stands]]
        confidence[stands] = self.decided_confidence[items[stands]]
        self.put(items, status=status, label=label, others=others, confidence=confidence)

    def predictions(self) -> bytes:
        packed = io.BytesIO()
        np.savez(packed, **{name: getattr(self, name) for name in _PREDICTED})
        return packed.getvalue()

    def restore(self, packed: bytes) -> None:
        """Show the predictions from when the project was last open, until the new fit is ready."""
        try:
            stored = np.load(io.BytesIO(packed))
            columns = {name: stored[name][: len(self)] for name in _PREDICTED}
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return
        keys = columns["content_key"]
        same = np.flatnonzero(keys == self.content_key[: len(keys)])
        self.set(same, **{name: values[same] for name, values in columns.items()})
