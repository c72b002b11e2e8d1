"""Every image's state as columns indexed by image id, so that 100,000 are quick to filter."""

import io
import zipfile
from collections.abc import Collection, Mapping

import numpy as np

from fsl_desktop.arrays import Array
from fsl_desktop.methods.base import Scores
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Status

STATUSES = tuple(Status)
CODE = {status: code for code, status in enumerate(STATUSES)}
UNDECIDED = -1
_COLUMNS = {
    "listed": bool,  # in one of the project's folders
    "since": np.int64,  # the update at which it came into the folders, or left them
    "embedded": bool,
    "unreadable": bool,
    "draw": np.int64,  # from the content: a random order that is the same on every computer
    "decision": np.int8,
    "decided_label": np.int32,
    "decided_confidence": np.float32,
    "decided_time": np.float64,
    "guess": np.int32,  # the model's best class; 0 for none yet
    "probability": np.float32,
    "margin": np.float32,
    "novelty": np.float32,
}
_PREDICTED = ("draw", "guess", "probability", "margin", "novelty")


def draw_of(content: str) -> int:
    return int(content[:15], 16) if content else 0


class Table:
    """Changed on the owner's thread only; a worker gets a `snapshot`."""

    listed: Array
    since: Array
    embedded: Array
    unreadable: Array
    draw: Array
    decision: Array
    decided_label: Array
    decided_confidence: Array
    decided_time: Array
    guess: Array
    probability: Array
    margin: Array
    novelty: Array
    # What `settle` derives from those:
    status: Array
    label: Array  # the class shown; 0 for none
    confidence: Array  # NaN where there is none to show

    def __init__(self) -> None:
        for name, kind in _COLUMNS.items():
            setattr(self, name, np.zeros(0, kind))
        self.settle(np.inf, ())

    def __len__(self) -> int:
        return len(self.listed)

    def snapshot(self) -> "Table":
        copy = Table()
        vars(copy).update({name: column.copy() for name, column in vars(self).items()})
        return copy

    def has(self, *statuses: Status) -> Array:
        wanted: Array = np.array([status in statuses for status in STATUSES]).take(self.status)
        return wanted

    def status_of(self, image: int) -> Status:
        return STATUSES[int(self.status[image])]

    @property
    def open(self) -> Array:
        """The images in the folders that nobody has decided on, and that have been read."""
        undecided: Array = self.listed & self.embedded & (self.decision == UNDECIDED)
        return undecided

    def update(self, project: Project, images: Collection[int]) -> None:
        ids = np.fromiter(images, np.int64, len(images))
        first = not len(self)
        self._grow(int(ids.max(initial=0)) + 1)
        files = [project.images[key] for key in images]
        listed = np.array([project.is_listed(file) for file in files], bool)
        self.since[ids[~listed if first else listed != self.listed[ids]]] = self.since.max() + 1
        self.listed[ids] = listed
        self.draw[ids] = [draw_of(file.content) for file in files]
        self.decision[ids], self.decided_label[ids] = UNDECIDED, 0
        decided = [key for key in images if key in project.decisions]
        decisions = [project.decisions[key] for key in decided]
        self.decision[decided] = [CODE[each.status] for each in decisions]  # type: ignore[index]
        self.decided_label[decided] = [each.label or 0 for each in decisions]
        self.decided_time[decided] = [each.time for each in decisions]
        self.decided_confidence[decided] = np.array([e.confidence for e in decisions], np.float32)

    def record(self, images: Array, columns: Mapping[str, Array]) -> None:
        for name, values in columns.items():
            getattr(self, name)[images] = values

    def settle(self, novelty_limit: float, classes: Collection[int]) -> None:
        """Derive what is shown. A person's decision always stands over the model's."""
        guessed = np.isin(self.guess, list(classes))
        by_model = np.where(
            self.novelty > novelty_limit, CODE[Status.UNKNOWN], CODE[Status.PREDICTED]
        )
        status = np.where(guessed, by_model, CODE[Status.WAITING])
        status[self.unreadable] = CODE[Status.UNREADABLE]
        decided = self.decision != UNDECIDED
        # A file that cannot be decoded is no example, whoever dropped it.
        stands = decided & ~(self.unreadable & (self.decision == CODE[Status.CONFIRMED]))
        self.status = np.where(stands, self.decision, status).astype(np.int8)
        predicted = self.status == CODE[Status.PREDICTED]
        self.label = np.where(predicted, self.guess, np.where(stands, self.decided_label, 0))
        held = np.where(stands, self.decided_confidence, np.nan)
        self.confidence = np.where(predicted, self.probability, held)

    def predictions(self) -> bytes:
        packed = io.BytesIO()
        np.savez(packed, **{name: getattr(self, name) for name in _PREDICTED})
        return packed.getvalue()

    def restore(self, packed: bytes) -> None:
        """Show the last sitting's predictions until the new fit is ready."""
        try:
            stored = dict(np.load(io.BytesIO(packed)))
        except (ValueError, zipfile.BadZipFile):
            return
        count = min(len(self), len(stored["draw"]))
        same = np.flatnonzero(
            (stored["draw"][:count] == self.draw[:count]) & (self.guess[:count] == 0)
        )
        self.record(same, {name: stored[name][same] for name in _PREDICTED})

    def _grow(self, size: int) -> None:
        if size > len(self):
            old, extra = len(self), size - len(self)
            for name in _COLUMNS:
                setattr(self, name, np.pad(getattr(self, name), (0, extra)))
            self.decision[old:] = UNDECIDED


def score_columns(scores: Scores, classes: Array) -> dict[str, Array]:
    """A classifier's scores as the table's columns."""
    padded = np.pad(scores.probabilities, ((0, 0), (0, 1)))  # a lone class has a runner-up of 0
    second, best = np.partition(padded, -2, axis=1)[:, -2:].T
    return {
        "guess": classes[scores.probabilities.argmax(1)],
        "probability": best,
        "margin": best - second,
        "novelty": scores.novelty,
    }
