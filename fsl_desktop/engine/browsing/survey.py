"""What kind of folder this looks like, so that the window can offer what suits it."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fsl_desktop.engine.snapshot import Snapshot
from fsl_desktop.engine.subjects.bursts import subfolder_of
from fsl_desktop.media.find import natural_order
from fsl_desktop.support.progress import Check, checked

_LEAST_BURSTS, _LEAST_GROUPED, _MOST_FRAMES = 5, 0.3, 10  # more frames make a session, not a burst
_MOST_CLASSES = 1000
_MOST_OPENED = 3000  # pictures, in looking for keywords
_CAMERA_FOLDER = re.compile(r"dcim|\d{3}\w{5}|(19|20)\d\d([-_ .]?\d\d){0,2}", re.IGNORECASE)


class Survey(NamedTuple):
    bursts: int = 0  # 0 unless it looks like bursts
    class_names: tuple[str, ...] = ()  # none unless it looks sorted into classes
    resets: tuple[int, ...] = ()  # the items at which a camera's clock runs backwards


def survey(state: Snapshot, check: Check) -> Survey:
    found = state.bursts.firsts
    sizes = np.unique(found[found > 0], return_counts=True)[1]
    short = sizes[(sizes > 1) & (sizes <= _MOST_FRAMES)]
    has_bursts = len(short) >= _LEAST_BURSTS and short.sum() >= _LEAST_GROUPED * sizes.sum()
    paths = state.files.path[state.items.file[np.flatnonzero(state.table.listed)]]
    parents = Counter(map(subfolder_of, checked(paths, check)))
    names = {parent.rpartition("/")[2] for parent in parents if parent}
    is_sorted = 1 < len(names) <= _MOST_CLASSES and parents[""] <= len(paths) // 10
    is_sorted &= not any(map(_CAMERA_FOLDER.fullmatch, names))
    return Survey(
        len(sizes) if has_bursts else 0,
        tuple(sorted(names, key=natural_order)) * is_sorted,
        tuple(state.bursts.resets.tolist()),
    )


def keywords_in(state: Snapshot, key: int, folder: Path, check: Check) -> list[str]:
    """Those that a person gave to some of this folder's pictures, the commonest first."""
    from fsl_desktop.exchange.keywords.reading import some_keywords  # which is slow to load

    files = state.items.file[np.flatnonzero(state.table.listed)]
    files = files[state.files.folder[files] == key]
    some = state.files.path[files[:: 1 + len(files) // _MOST_OPENED]]
    return some_keywords((folder / path for path in some), check)
