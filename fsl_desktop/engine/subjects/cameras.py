"""Which files one camera took under one setting of its clock, going by their names and times."""

import re
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fsl_desktop.media.find import NUMBERED_FOLDER, natural_order
from fsl_desktop.support.arrays import Array, ids, run_starts

_COUNTER_DIGITS = range(3, 16)
_INNER_COUNTER = re.compile(r"((?<=\()[0-9]{1,9}|[0-9]{3,9})(\)|[_ -][A-Za-z].{0,11})$")
_MOST_BACKWARDS = 1 / 3  # of the steps; with more, the numbers are not in the order of taking
_WRAP = 1000  # a jump of the counter from which it may just have begun again
_JITTER = 2  # seconds; cameras may write a burst's frames slightly out of order


class Cameras(NamedTuple):
    clocks: Array  # a number for each file, equal for those whose times can be compared
    cameras: Array  # the same, whatever happened to the clock
    resets: Array  # the places of the files at which a clock runs backwards

    @classmethod
    def of(cls, folders: Array, paths: Array, seconds: Array) -> "Cameras":
        """The arguments have an entry for each file."""
        names, series, counters = _series(folders, paths)
        order = np.lexsort((counters, series))
        ends = order[np.r_[run_starts(series[order])[1:], len(order)][: len(names)] - 1]
        firsts, lasts = seconds[order[run_starts(series[order])]], seconds[ends]
        camera_of, sequence_of, rank_of = _cameras(names, firsts, lasts)
        order = np.lexsort((counters, rank_of[series], sequence_of[series]))
        sequences, times, counted = sequence_of[series][order], seconds[order], counters[order]
        are_resets = _resets(sequences, times, counted)
        passed, settings = are_resets.cumsum(), np.empty(len(order), np.int64)
        starts = run_starts(sequences)
        settings[order] = passed - np.repeat(passed[starts], np.diff(np.r_[starts, len(order)]))
        cameras = camera_of[series]
        return cls((cameras << 32) + settings, cameras, order[are_resets])


def _series(folders: Array, paths: Array) -> tuple[list[tuple[int, str]], Array, Array]:
    """A series is the files whose paths differ only in a counter. The counter is -1 for none."""
    numbers: dict[tuple[int, str], int] = {}
    series, counters = [], []
    for folder, path in zip(folders.tolist(), paths, strict=True):
        stem = path.rpartition(".")[0]
        start = stem.rstrip("0123456789")
        counter = stem[len(start) :]
        if len(counter) not in _COUNTER_DIGITS:
            found = _INNER_COUNTER.search(stem, stem.rfind("/") + 1)
            start = (
                stem[: found.start()] + found[2] if found else stem[: stem.rfind("/") + 1] + "\0"
            )
            counter = found[1] if found else "-1"
        counters.append(int(counter))
        series.append(numbers.setdefault((folder, start), len(numbers)))
    return [*numbers], ids(series), ids(counters)


def _cameras(
    names: list[tuple[int, str]], firsts: Array, lasts: Array
) -> tuple[Array, Array, Array]:
    """By series: its camera, the sequence that it is a part of, and its folder's place in that.

    A numbered folder goes on from the one before, unless they overlap in time as two cameras do.
    """
    siblings = defaultdict[object, dict[str, list[int]]](lambda: defaultdict(list))
    for series, (folder, start) in enumerate(names):
        subfolder = start.rpartition("/")[0]
        above, _, name = subfolder.rpartition("/")
        numbered = NUMBERED_FOLDER.fullmatch(name)
        maker = numbered and ("" if above.upper().endswith("DCIM") else numbered[1])
        siblings[(folder, above, maker) if numbered else (folder, subfolder)][name].append(series)
    found, sequences, camera = np.zeros((3, len(names)), np.int64), dict[object, int](), 0
    for folders in siblings.values():
        ordered = [folders[name] for name in sorted(folders, key=natural_order)]
        for rank, (before, own) in enumerate(pairwise([[], *ordered])):
            camera += not before or int(firsts[own].min() < lasts[before].max() - _JITTER)
            for series in own:
                key = camera, names[series][1].rpartition("/")[2]
                found[:, series] = camera, sequences.setdefault(key, len(sequences)), rank
    return found[0], found[1], found[2]


def _resets(sequences: Array, times: Array, counters: Array) -> Array:
    """A mask over files that are in their cameras' order."""
    follows = np.r_[False, (np.diff(sequences) == 0) & (counters[1:] >= 0)][: len(times)]
    is_back = follows & (np.diff(times, prepend=0) < -_JITTER)
    steps, backs = (np.bincount(sequences, each)[sequences] for each in (follows, is_back))
    first = times[np.searchsorted(sequences, sequences)]
    last = times[np.searchsorted(sequences, sequences, "right") - 1]
    has_wrapped = (np.diff(counters, prepend=0) > _WRAP) & (last <= first + _JITTER)
    found: Array = is_back & (backs <= np.maximum(1, _MOST_BACKWARDS * steps)) & ~has_wrapped
    return found
