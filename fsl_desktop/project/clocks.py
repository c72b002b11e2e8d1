"""When each item was taken: its camera's time, and the shifts that a person has given it."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fsl_desktop.media.find import local_times, natural_order
from fsl_desktop.project.tables import FileTable, ItemRecords
from fsl_desktop.support.arrays import Array

MOST_SHIFT = 200 * 366 * 86_400  # seconds
_EARLIEST, _LATEST = np.array(["0001-01-01", "9999-12-31"], "datetime64[s]")


class ClockScope(NamedTuple):
    """The files that one clock timed."""

    folder: int = 0  # 0 for all
    subfolder: str = ""  # with its closing slash
    first: str = ""  # only from this path on, in order of name

    def among(self, files: FileTable, keys: Array) -> Array:
        """A mask over these files."""
        inside: Array = (files.folder[keys] == self.folder) | (not self.folder)
        if self.subfolder or self.first:
            start = natural_order(self.first)
            inside[inside] = [
                path.startswith(self.subfolder) and (not start or natural_order(path) >= start)
                for path in files.path[keys[inside]]
            ]
        return inside


class ClockShift(NamedTuple):
    scope: ClockScope
    seconds: int


def parsed(text: str) -> tuple[ClockShift, ...]:
    """Raises ValueError or TypeError."""
    shifts = tuple(
        ClockShift(ClockScope(int(folder), str(subfolder), str(first)), int(seconds))
        for (folder, subfolder, first), seconds in json.loads(text or "[]")
    )
    if any(abs(each.seconds) > MOST_SHIFT for each in shifts):
        raise ValueError("a shift out of range")
    return shifts


def times_of(
    files: FileTable, items: ItemRecords, shifts: Sequence[ClockShift], among: Array
) -> Array:
    """Shifts add up. A clip that records no time has its file's, and such a picture has none."""
    times, keys = items.taken[among], items.file[among]
    undated = np.isnat(times) & files.is_video[keys]
    times[undated] = local_times(files.modified[keys[undated]])
    for scope, seconds in shifts:
        times[scope.among(files, keys)] += np.timedelta64(seconds, "s")
    within: Array = times.clip(_EARLIEST, _LATEST)
    return within
