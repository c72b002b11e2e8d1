"""Every item's state as columns indexed by item id, so that a million are quick to filter."""

import io
import zipfile
from collections.abc import Collection
from enum import IntEnum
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
# What a fit says of an item.
SCORES = (
    *("guess", "guess_others", "own_guess", "is_deciding", "moment"),
    *("probability", "weakest", "margin", "novelty", "awaits_tower"),
)


class Kind(IntEnum):
    """Of subject. `engine.subjects` says what each means. A clip in a burst stays a clip."""

    STILL = 0
    BURST = 1
    CLIP = 2


class ItemTable(Columns):
    """What is known of each item: where it is, what a person decided, and what the model says.

    The owner's thread changes it, and a worker reads a `snapshot`. `status`, `label` and
    `confidence` are what is shown and exported. They are derived from the other columns by `set`.
    """

    listed = Column(bool)  # in one of the project's folders
    since = Column(np.int32)  # the update at which it came into the folders, or left them
    embedded = Column(bool)
    unreadable = Column(bool)
    kind = Column(np.int8)
    subject = Column(np.int32)  # the first of the items that get one answer; mostly itself
    subject_size = Column(np.int32, 1)  # how many items those are
    take = Column(np.int64)
    content_key = Column(np.int64)  # 0 until its file has been read

    decision = Column(np.int8, UNDECIDED)
    decided_label = Column(np.int32)
    decided_others = Column(np.int32)  # any further labels: see `label_sets`
    is_kept = Column(bool)  # a suspected mistake that a person has settled
    decided_confidence = Column(np.float32)
    decided_time = Column(np.float64)
    place_key = Column(np.int64)  # changes with the marked place; 0 for none
    is_boxed = Column(bool)

    scored_by = Column(np.int32)  # the number of the fit behind the SCORES; 0 for none
    is_improved = Column(bool)  # whether they are from the model that will serve next
    guess = Column(np.int32)  # the model's best class for its subject; 0 for none yet
    guess_others = Column(np.int32)
    own_guess = Column(np.int32)  # the same for the item alone
    is_deciding = Column(bool)  # whether it holds the part that shows its subject best
    moment = Column(np.float32, np.nan)  # that part's time in a clip
    probability = Column(np.float32)  # this and the next two: see `Answers`
    weakest = Column(np.float32)
    margin = Column(np.float32)
    novelty = Column(np.float32)
    awaits_tower = Column(bool)  # whether the image tower would improve them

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

    @property
    def worked_on(self) -> Array:
        """A mask of the items that have a decision or boxes."""
        mask: Array = (self.decision != UNDECIDED) | self.is_boxed
        return mask

    def example_counts(self) -> Array:
        """Of images, by class id."""
        return self.label_counts(np.flatnonzero(self.has(Status.CONFIRMED)))

    def label_counts(self, among: Array) -> Array:
        """By class id."""
        labels = self.label[among]
        if self.others.any():
            labels = np.concatenate([labels, label_sets.members(self.others[among])[1]])
        return np.bincount(labels, minlength=self._classes.max(initial=0) + 1)

    def labels_of(self, item: int) -> tuple[int, ...]:
        first = int(self.label[item])
        return (first, *label_sets.classes_of(int(self.others[item]))) if first else ()

    def with_label(self, label: int) -> Array:
        found: Array = (self.label == label) | label_sets.holding(self.others, label)
        return found

    def are_examples(self, items: Array) -> Array:
        return np.isin(self.decision[items], [CODE[Status.CONFIRMED], CODE[Status.NONE]])

    def are_without_class(self, items: Array) -> Array:
        return np.isin(self.decision[items], [CODE[Status.EXCLUDED], CODE[Status.NONE]])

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
        alone = (self.kind[items] != Kind.BURST) & (self.subject_size[items] == 1)
        kinds = np.where(project.files.is_video[files[alone]], Kind.CLIP, Kind.STILL)
        self.put(items[alone], subject=items[alone], kind=kinds)
        self.put(
            items,
            listed=listed,
            take=project.items.take[items],
            content_key=content_keys(contents),
            decision=UNDECIDED,
            decided_label=0,
            is_boxed=np.isin(items, ids(project.boxes)),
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
        self._derive_status(items)

    def use_rules(self, novelty_limit: float, classes: Collection[int]) -> None:
        if novelty_limit != self._novelty_limit or sorted(classes) != self._classes.tolist():
            self._novelty_limit, self._classes = novelty_limit, ids(sorted(classes))
            if (codes := self.guess_others).any():  # a class may have been deleted
                self.put(np.arange(len(self)), guess_others=label_sets.within(codes, classes))
            self._derive_status(np.arange(len(self)))

    def _derive_status(self, items: Array) -> None:
        """A person's decision always stands over the model's."""
        decision, unreadable = self.decision[items], self.unreadable[items]
        guess, others = self.guess[items], self.guess_others[items]
        is_novel = self.novelty[items] > self._novelty_limit
        status = np.where(is_novel, np.int8(CODE[Status.UNKNOWN]), CODE[Status.PREDICTED])
        status[~np.isin(guess, self._classes)] = CODE[Status.WAITING]
        status[unreadable] = CODE[Status.UNREADABLE]
        label, confidence = guess, self.probability[items]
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
        """Without those that have further labels, whose codes hold only within this process."""
        packed, columns = io.BytesIO(), {name: getattr(self, name) for name in SCORES}
        np.savez(packed, keys=np.where(self.guess_others, -1, self.content_key), **columns)
        return packed.getvalue()

    def restore(self, packed: bytes) -> None:
        """Show the predictions from when the project was last open, until the new fit is ready."""
        try:
            stored = np.load(io.BytesIO(packed))
            columns = {name: stored[name][: len(self)] for name in ("keys", *SCORES)}
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return
        keys = columns.pop("keys")
        same = np.flatnonzero(keys == self.content_key[: len(keys)])
        self.set(same, **{name: values[same] for name, values in columns.items()})
