"""The order of a project's files by name, kept up as files come."""

import bisect
import zlib
from typing import Any

import numpy as np

from fsl_desktop.embedding.cache.blobs import BlobCache
from fsl_desktop.media.find import natural_order
from fsl_desktop.project.tables import FileTable, ItemRecords
from fsl_desktop.support.arrays import Array, chunks, ids
from fsl_desktop.support.progress import Check, checked, sorted_order

_INSERTED_SHARE = 0.03  # with more new files than this, sorting them all is quicker
_WORTH_KEEPING = 1000  # newly placed files


class NameOrder:
    """A file's path never changes, so its place holds. For one worker thread.

    Sorting a million names takes seconds, so the order is kept in a cache, if one is given.
    """

    def __init__(self, cache: BlobCache | None = None, project_id: str = "") -> None:
        self._files, self._cache, self._key = ids(), cache, f"{project_id} by name"

    def items(self, files: FileTable, items: ItemRecords, check: Check) -> Array:
        """Every item, by folder and then by name, with IMG_9 before IMG_10."""
        folders, paths = files.folder, files.path

        def key(file: int) -> str:
            return f"{folders[file] or 999_999:06}{natural_order(paths[file])}"

        def ordered(keys: Array) -> Array:
            return keys[sorted_order([key(each) for each in checked(keys.tolist(), check)], check)]

        if not len(self._files):
            self._files = self._recalled(files)
        is_new = files.exists.copy()
        is_new[self._files] = False
        if len(new := np.flatnonzero(is_new)) > _INSERTED_SHARE * len(self._files):
            self._files = ordered(np.flatnonzero(files.exists))
        elif len(new := ordered(new)):
            known: Any = self._files
            places = [bisect.bisect(known, key(e), key=key) for e in checked(new.tolist(), check)]
            self._files = np.insert(self._files, places, new)
        if self._cache and len(new) >= _WORTH_KEEPING:
            kept = np.append(self._files, _checksum(files, self._files))
            self._cache.put(self._key, kept.astype(np.uint32).tobytes())
        found: Array = items.by_file(len(files))[self._files]
        return found[np.flatnonzero(found)]

    def _recalled(self, files: FileTable) -> Array:
        """A copy of the project shares its key, and may have given the same ids to other files."""
        if self._cache and (packed := self._cache.get(self._key)):
            order, [checksum] = np.split(np.frombuffer(packed, np.uint32).astype(np.int64), [-1])
            if order.max() < len(files) and checksum == _checksum(files, order):
                return order
        return ids()


def _checksum(files: FileTable, keys: Array) -> int:
    keys = np.sort(keys)
    total = zlib.crc32(files.folder[keys].tobytes())
    for part in chunks(len(keys), 50_000):
        names = "\0".join(files.path[keys[part]])
        total = zlib.crc32(names.encode("utf-8", "surrogatepass"), total)
    return total
