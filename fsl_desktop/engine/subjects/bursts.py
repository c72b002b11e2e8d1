"""Finding bursts: pictures that a camera took in quick succession."""

import time

import numpy as np

from fsl_desktop.engine.library.item_table import ItemTable, Kind
from fsl_desktop.project import settings
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Status
from fsl_desktop.project.tables import FileTable, ItemRecords
from fsl_desktop.support.arrays import Array, ids

USUAL_GAP = 60.0  # seconds
_REST = 8  # times as long as the last look took, while images are being read


def subfolder_of(path: str) -> str:
    return path.rpartition("/")[0]


def grouped(places: Array, times: Array, gap: float) -> Array:
    """Each picture's burst, as the position of its first frame. `places` number the subfolders."""
    order = np.lexsort((times, places))
    starts = np.ones(len(order), bool)
    starts[1:] = (np.diff(places[order]) != 0) | (np.diff(times[order]).astype(np.int64) > gap)
    firsts = np.empty(len(order), np.int64)
    firsts[order] = order[starts][starts.cumsum() - 1]
    return firsts


def bursts_of(files: FileTable, items: ItemRecords, table: ItemTable, gap: float) -> Array:
    """By item: its burst's first frame, or 0 for a clip and for a picture with no time.

    Examples stay in their bursts once their card is wiped, or the empty frames would teach.
    """
    count = len(table)
    are_kept = table.has(Status.CONFIRMED, Status.NONE) & (files.folder[items.file[:count]] > 0)
    stills = (table.listed | are_kept) & (table.kind != Kind.CLIP)
    timed = np.flatnonzero(stills & ~np.isnat(items.taken[:count]))
    keys, found = items.file[timed], np.zeros(count, np.int64)
    numbers: dict[object, int] = {}
    places = zip(files.folder[keys].tolist(), map(subfolder_of, files.path[keys]), strict=True)
    numbered = ids(numbers.setdefault(place, len(numbers)) for place in places)
    found[timed] = timed[grouped(numbered, items.taken[timed], gap)]
    return found


class BurstFinder:
    """Keeps the item table's subjects up to date. For the owner's thread."""

    def __init__(self, project: Project, table: ItemTable) -> None:
        self._project, self._table = project, table
        self._grouped: object = None
        self._due = 0.0

    def group(self, version: object, all_read: bool) -> Array:
        """`version` changes with the files and their times. Returns the items that changed."""
        project, table, gap = self._project, self._table, settings.burst_gap(self._project)
        state = gap, gap is not None and version
        if self._grouped == state or not (all_read or time.monotonic() > self._due):
            return ids()
        self._grouped, started, items = state, time.monotonic(), np.arange(len(table))
        found = 0 * items if gap is None else bursts_of(project.files, project.items, table, gap)
        subjects = np.where(found, found, items)
        sizes = np.bincount(subjects)[subjects]
        ungrouped = np.where(table.kind == Kind.BURST, Kind.STILL, table.kind)
        kinds = np.where(found, Kind.BURST, ungrouped)
        changed = np.flatnonzero(
            (subjects != table.subject) | (sizes != table.subject_size) | (kinds != table.kind)
        )
        table.put(items, subject=subjects, subject_size=sizes, kind=kinds)
        self._due = time.monotonic() + _REST * (time.monotonic() - started)
        return changed
