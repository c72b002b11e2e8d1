"""Finding bursts: pictures that a camera took in quick succession."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from fsl_desktop.engine.library.item_table import ItemTable, Kind
from fsl_desktop.engine.subjects.cameras import Cameras
from fsl_desktop.project import settings
from fsl_desktop.project.clocks import ClockShift, times_of
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Status
from fsl_desktop.project.tables import FileTable, ItemRecords
from fsl_desktop.support.arrays import Array, ids

USUAL_GAP = 60.0  # seconds
_REST = 8  # times as long as the last look took, while images are being read
# A time-lapse has so many even pauses in a row, of at least so many seconds. With fewer, it may be
# an animal that stays and triggers the camera each time that it is ready.
_TIME_LAPSES = ((10, 25), (30, 5), (30, 2), (600, 1))
_EVEN = 0.8  # their mean, over the longest
_APART = 2**40  # seconds, which stand between two clocks


class Bursts(NamedTuple):
    firsts: Array  # by item: its burst's first photo, or 0 if it is in none
    resets: Array  # the items at which a camera's clock runs backwards
    time_lapse: Array  # the items that would have been in bursts, but for being in a time-lapse


def subfolder_of(path: str) -> str:
    return path.rpartition("/")[0]


def bursts_of(
    files: FileTable, items: ItemRecords, table: ItemTable, shifts: Sequence[ClockShift], gap: float
) -> Bursts:
    """Examples stay in their bursts once their card is wiped, or the empty frames would teach."""
    count = len(table)
    are_kept = table.has(Status.CONFIRMED, Status.NONE) & (files.folder[items.file[:count]] > 0)
    timed = np.flatnonzero(table.listed | are_kept)
    times = times_of(files, items, shifts, timed)
    timed, seconds = timed[~np.isnat(times)], times[~np.isnat(times)].astype(np.int64)
    keys, found = items.file[timed], np.zeros(count, np.int64)
    is_photo = ~files.is_video[keys]
    if not is_photo.any():
        return Bursts(found, ids(), ids())
    photos, photo_seconds = timed[is_photo], seconds[is_photo]
    own = Cameras.of(files.folder[keys[is_photo]], files.path[keys[is_photo]], photo_seconds)
    firsts, in_lapse = _grouped(own.clocks, photo_seconds, gap)
    found[photos] = photos[firsts]
    if not is_photo.all():
        partners = _partners(files, keys, seconds, is_photo, gap)
        clips = timed[~is_photo][partners >= 0]
        found[clips] = found[timed[partners[partners >= 0]]]
    resets = photos[own.resets]
    return Bursts(found, resets[table.listed[resets]], photos[in_lapse])


def _grouped(clocks: Array, seconds: Array, gap: float) -> tuple[Array, Array]:
    """Each photo's burst, as the place of its first frame, and the places of time-lapse frames."""
    order = np.lexsort((seconds, clocks))
    steps = np.where(np.diff(clocks[order]), _APART, np.diff(seconds[order]))
    ticks = _time_lapse_steps(steps) & (steps <= gap)
    starts, firsts = np.r_[True, (steps > gap) | ticks], np.empty(len(order), np.int64)
    firsts[order] = order[starts][starts.cumsum() - 1]
    return firsts, order[np.r_[ticks, False] | np.r_[False, ticks]]


def _time_lapse_steps(steps: Array) -> Array:
    """Shorter steps may lie between them, from a camera that is also triggered."""
    found = np.zeros(len(steps), bool)
    for count, least in _TIME_LAPSES:
        if len(places := np.flatnonzero(steps >= least)) >= count:
            pauses = steps[places]
            sums = np.r_[0, pauses.cumsum()]
            means = (sums[count:] - sums[:-count]) / count
            longest = maximum_filter1d(pauses, count)[count // 2 :][: len(means)]
            is_even = means >= _EVEN * longest
            found[places[np.convolve(is_even, np.ones(count)) > 0]] = True
    return found


def _partners(files: FileTable, keys: Array, seconds: Array, is_photo: Array, gap: float) -> Array:
    """For each clip, the place of the photo that was taken with it, or -1.

    Clips are not joined to each other, since copying or converting a card can give them all one
    time. Where a clock was reset, the photo that is numbered next to the clip is the one.
    """
    cameras = Cameras.of(files.folder[keys], files.path[keys], seconds)
    found = np.full(np.count_nonzero(~is_photo), -1)
    for owners in (cameras.cameras, cameras.clocks):
        moments = np.unique(owners, return_inverse=True)[1] * _APART + seconds
        photos = np.flatnonzero(is_photo)[np.argsort(moments[is_photo])]
        after = np.searchsorted(moments[photos], clips := moments[~is_photo], "right")
        sides = photos[np.stack([after - 1, after]).clip(0, len(photos) - 1)]
        distances = np.abs(moments[sides] - clips)
        nearest = np.take_along_axis(sides, distances.argmin(0)[None], 0)[0]
        found = np.where(distances.min(0) <= gap, nearest, found)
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
        state = gap, gap is not None and (version, project.setting("clock shifts"))
        if self._grouped == state or not (all_read or time.monotonic() > self._due):
            return ids()
        self._grouped, started, items = state, time.monotonic(), np.arange(len(table))
        found = 0 * items
        if gap is not None:
            found = bursts_of(project.files, project.items, table, project.clock_shifts, gap).firsts
        subjects = np.where(found, found, items)
        sizes = np.bincount(subjects)[subjects]
        ungrouped = np.where(table.kind == Kind.BURST, Kind.STILL, table.kind)
        kinds = np.where((found > 0) & (ungrouped != Kind.CLIP), Kind.BURST, ungrouped)
        changed = np.flatnonzero(
            (subjects != table.subject) | (sizes != table.subject_size) | (kinds != table.kind)
        )
        table.put(items, subject=subjects, subject_size=sizes, kind=kinds)
        self._due = time.monotonic() + _REST * (time.monotonic() - started)
        return changed
