"""What a project holds. Most records are one row of their table, without the key."""

import os
import time
from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from fsl_desktop.media.find import mark_of, stamp


class Status(StrEnum):
    CONFIRMED = "confirmed"
    ACCEPTED = "accepted"
    PREDICTED = "predicted"
    UNKNOWN = "unknown"
    NONE = "none"
    EXCLUDED = "excluded"
    UNREADABLE = "unreadable"
    WAITING = "waiting"  # not read yet, or there is no class to predict; never exported


class Origin(StrEnum):
    """How a label was made."""

    DROPPED = "dropped"
    IMPORTED = "imported"
    RECORDED = "recorded"
    SPOT_CHECK = "spot check"
    SUGGESTED = "suggested"
    CORRECTED = "corrected"
    REVIEWED = "reviewed"  # a prediction that a person agreed with
    GROUPED = "grouped"
    KEPT = "kept"  # it was a suspected mistake, and a person has settled it
    BULK = "bulk"  # a prediction that was taken along with many others


class Folder(NamedTuple):
    path: str
    region: str = ""  # see Region.parse
    shown: bool = True  # a removed folder keeps its row, and with it its labels


class LabelClass(NamedTuple):
    name: str
    colour: str
    description: str = ""
    is_background: bool = False


class Merge(NamedTuple):
    """What became of a class that was merged, for the spot checks that name it."""

    into: int


class File(NamedTuple):
    """One content at one path. A file that changes on disk gets a new row."""

    folder: int | None  # None for an example from elsewhere
    path: str  # relative to the folder; else absolute, or only a name if it never was on disk
    size: int = 0
    modified: int = 0
    content: str = ""  # a hash, empty until the file has been read
    present: bool = True
    mark: int = 0  # see `find.mark_of`; 0 where it is not known

    def as_at(self, path: Path) -> "File":
        """With the size, time and mark that it has now. Reading it will report any failure."""
        try:
            size, modified = stamp(status := path.stat())
        except (OSError, ValueError):
            return self
        return self._replace(size=size, modified=modified, mark=mark_of(status))

    @property
    def was_never_on_disk(self) -> bool:
        """It was pasted, recorded or taken from an archive."""
        return self.folder is None and not os.path.dirname(self.path)


class Item(NamedTuple):
    """What gets a label. When its picture moves to another file, the item moves with it."""

    file: int
    taken: str = ""  # the camera's local time, in ISO 8601
    take: int | None = None  # equal for the frames of one recording; stored as "burst"
    video_time: float | None = None  # unused, but the file has the column


class Label(NamedTuple):
    class_id: int
    confidence: float | None = None  # of a prediction that was accepted
    place: str = ""  # where in the picture it is; see Region.parse


Classes = int | Sequence[int] | None  # one class's id, several, or none


def class_ids(classes: Classes) -> tuple[int, ...]:
    return tuple(classes) if isinstance(classes, Sequence) else (classes,) if classes else ()


class Decision(NamedTuple):
    """What a person has settled about an item."""

    status: Status
    labels: tuple[Label, ...]
    origin: Origin
    time: float

    @classmethod
    def now(
        cls, status: Status, classes: Classes, origin: Origin, confidence: float | None = None
    ) -> "Decision":
        labels = tuple(Label(key, confidence) for key in class_ids(classes))
        return cls(status, labels, origin, time.time())

    @property
    def label(self) -> int | None:
        """The first class."""
        return self.labels[0].class_id if self.labels else None

    @property
    def classes(self) -> tuple[int, ...]:
        return tuple(label.class_id for label in self.labels)

    @property
    def confidence(self) -> float | None:
        return self.labels[0].confidence if self.labels else None

    @property
    def place(self) -> str:
        return self.labels[0].place if self.labels else ""

    @property
    def is_example(self) -> bool:
        return self.status in (Status.CONFIRMED, Status.NONE)

    def joined(self, earlier: "Decision") -> "Decision":
        """With the labels of both."""
        new = (label for label in self.labels if label.class_id not in earlier.classes)
        return self._replace(labels=(*earlier.labels, *new))

    def says(self, status: Status, classes: Classes) -> bool:
        return self.status == status and set(self.classes) == set(class_ids(classes))


class FirstLabel(NamedTuple):
    """What an item's label was when it was imported, for listing the changes since."""

    classes: str  # their ids, as `key_of` writes them
    names: str

    @staticmethod
    def key_of(classes: Iterable[int]) -> str:
        return ",".join(map(str, sorted(classes)))


class Setting(NamedTuple):
    value: str


class EmbeddingKey(NamedTuple):
    item: int
    encoder: str
    runtime: str  # such as "cuda half"; empty where format 1 did not record it
