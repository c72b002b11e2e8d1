"""Finding files by a part of their name."""

import numpy as np

from fsl_desktop.media.find import folded
from fsl_desktop.project.tables import FileTable
from fsl_desktop.support.arrays import Array, chunks
from fsl_desktop.support.progress import Check

_CHUNK = 4096


class NameFilter:
    """Ignores case and how accents are encoded. For one worker thread.

    Folding the paths is most of the work. A file's path never changes, so each is folded once.
    """

    def __init__(self) -> None:
        self._folded, self._is_folded = np.zeros(0, object), np.zeros(0, bool)  # by file

    def matches(self, files: FileTable, keys: Array, text: str, check: Check) -> Array:
        """For each of the files, whether its path holds the text."""
        if (more := len(files) - len(self._folded)) > 0:
            self._folded = np.pad(self._folded, (0, more))
            self._is_folded = np.pad(self._is_folded, (0, more))
        text, found = folded(text), np.empty(len(keys), bool)
        for part in chunks(len(keys), _CHUNK):
            check()
            new = keys[part][~self._is_folded[keys[part]]]
            self._folded[new] = [folded(path) for path in files.path[new]]
            self._is_folded[new] = True
            found[part] = [text in path for path in self._folded[keys[part]].tolist()]
        return found
