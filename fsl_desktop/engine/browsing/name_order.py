"""The order of a project's files by name, kept up as files come."""

import bisect
from collections.abc import Callable
from typing import Any

import numpy as np

from fsl_desktop.media.find import natural_order
from fsl_desktop.project.tables import FileTable, ItemRecords
from fsl_desktop.support.arrays import Array, ids
from fsl_desktop.support.progress import checked, sorted_order

_INSERTED_SHARE = 0.03  # with more new files than this, sorting them all is quicker


class NameOrder:
    """A file's path never changes, so its place holds. For one worker thread."""

    def __init__(self) -> None:
        self._files = ids()

    def items(self, files: FileTable, items: ItemRecords, check: Callable[[], None]) -> Array:
        """Every item, by folder and then by name, with IMG_9 before IMG_10."""
        folders, paths = files.folder, files.path

        def key(file: int) -> str:
            return f"{folders[file] or 999_999:06}{natural_order(paths[file])}"

        def ordered(keys: Array) -> Array:
            return keys[sorted_order([key(each) for each in checked(keys.tolist(), check)], check)]

        is_new = files.exists.copy()
        is_new[self._files] = False
        if len(new := np.flatnonzero(is_new)) > _INSERTED_SHARE * len(self._files):
            self._files = ordered(np.flatnonzero(files.exists))
        elif len(new := ordered(new)):
            known: Any = self._files
            places = [bisect.bisect(known, key(e), key=key) for e in checked(new.tolist(), check)]
            self._files = np.insert(self._files, places, new)
        item_of = np.zeros(len(files), np.int64)
        item_of[items.file[items.exists]] = items.ids
        found: Array = item_of[self._files]
        return found[np.flatnonzero(found)]
