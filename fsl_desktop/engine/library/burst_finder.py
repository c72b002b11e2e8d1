"""Keeping the item table's bursts, and their deciding frames, up to date."""

import time
from collections import defaultdict

import numpy as np

from fsl_desktop.engine.library import label_sets
from fsl_desktop.engine.library.item_table import ItemTable
from fsl_desktop.project import settings
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Status
from fsl_desktop.project.tables import FileTable, ItemRecords
from fsl_desktop.review import bursts
from fsl_desktop.support.arrays import Array, ids

_REST = 8  # times as long as the last look took, while images are being read


def subfolder_of(path: str) -> str:
    return path.rpartition("/")[0]


def bursts_of(files: FileTable, items: ItemRecords, table: ItemTable, gap: float) -> Array:
    """By item: its burst's first frame, or 0 for a clip and for a picture with no time."""
    timed = np.flatnonzero(table.listed & ~table.is_clip & ~np.isnat(items.taken[: len(table)]))
    keys, found = items.file[timed], np.zeros(len(table), np.int64)
    numbers: dict[object, int] = {}
    places = zip(files.folder[keys].tolist(), map(subfolder_of, files.path[keys]), strict=True)
    numbered = ids(numbers.setdefault(place, len(numbers)) for place in places)
    found[timed] = timed[bursts.grouped(numbered, items.taken[timed], gap)]
    return found


class BurstFinder:
    """For the owner's thread."""

    def __init__(self, project: Project, table: ItemTable) -> None:
        self._project, self._table = project, table
        self._grouped: object = None
        self._decided: object = None
        self._due = 0.0

    def group(self, version: object, all_read: bool) -> bool:
        """`version` changes with the files and their times. Returns whether any burst changed."""
        project, table, gap = self._project, self._table, settings.burst_gap(self._project)
        if self._grouped == (state := (gap, gap is not None and version)):
            return False
        if not all_read and time.monotonic() < self._due:
            return False
        self._grouped, started = state, time.monotonic()
        found = (
            np.zeros(len(table), int)
            if gap is None
            else bursts_of(project.files, project.items, table, gap)
        )
        changed = np.flatnonzero(found != table.burst)
        table.set(changed, burst=found[changed], deciding=0)
        self._due = time.monotonic() + _REST * (time.monotonic() - started)
        return bool(len(changed))

    def decide(self, version: object, novelty_limit: float) -> bool:
        """`version` changes with the scores. Returns whether any deciding frame changed."""
        table = self._table
        if self._decided == version or settings.burst_gap(self._project) is None:
            return False
        self._decided, found = version, np.zeros(len(table), np.int64)
        counts = table.has(
            Status.PREDICTED, Status.UNKNOWN, Status.WAITING, Status.CONFIRMED, Status.ACCEPTED
        )
        frames = np.flatnonzero((table.burst > 0) & (table.guess > 0) & counts)
        is_novel, background = table.novelty[frames] > novelty_limit, self._project.background
        deciding = bursts.deciding_frames(
            table.burst[frames],
            table.guess[frames],
            table.probability[frames],
            is_novel,
            background,
        )
        found[frames] = frames[deciding]
        others = np.zeros(len(table), np.int64)
        if self._project.policy.allows_several:
            others[frames] = _further_labels(table, frames, found[frames], frames[~is_novel])
        changed = np.flatnonzero((found != table.deciding) | (others != table.burst_others))
        table.set(changed, deciding=found[changed], burst_others=others[changed])
        return bool(len(changed))


def _further_labels(table: ItemTable, frames: Array, deciding: Array, known: Array) -> list[int]:
    """For each frame, all that its burst's known frames show, but the deciding one's best label."""
    shown = defaultdict[int, set[int]](set)
    for frame in known.tolist():
        others = label_sets.classes_of(table.guess_others[frame])
        shown[table.burst[frame]] |= {int(table.guess[frame]), *others}
    pairs = zip(table.burst[frames].tolist(), table.guess[deciding].tolist(), strict=True)
    return [label_sets.code_of(shown[burst] - {best}) for burst, best in pairs]
