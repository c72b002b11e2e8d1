"""The parts of an embedding store. Rows are only ever added, so a reader needs no lock."""

import mmap
import os
import uuid
import weakref
from contextlib import suppress
from pathlib import Path

import numpy as np
from filelock import FileLock

from fsl_desktop.support.arrays import Array

MOST_ROWS = 1 << 15
HEADER = np.dtype(
    [
        ("key", "<u8", 2),
        ("taken", "<M8[s]"),
        ("time", "<f4"),  # of a frame in its clip
        ("frames", "<u2"),  # how many of a clip were sampled
        ("is_blank", "u1"),
        ("has_gaps", "u1"),  # whether some of a clip could not be decoded
        ("checksum", "<u8"),
    ]
)
_HEADERS, _DATA = ".headers", ".data"
_ROWS_IN_MEMORY = 256

_mapped: "weakref.WeakSet[FileShard]" = weakref.WeakSet()


class MemoryShard:
    def __init__(self, row_bytes: int) -> None:
        self.headers = np.zeros(0, HEADER)
        self._data = np.empty((_ROWS_IN_MEMORY, row_bytes), np.uint8)

    def append(self, headers: Array, data: Array) -> range:
        """The rows that it had room for."""
        start = len(self.headers)
        rows = range(start, min(start + len(data), _ROWS_IN_MEMORY))
        self._data[start : rows.stop] = data[: len(rows)]
        self.headers = np.concatenate([self.headers, headers[: len(rows)]])
        return rows

    def data(self) -> Array:
        return self._data

    def release(self) -> None:
        pass


class FileShard:
    """Two files: a small header a row, and the rows. Processes share them under a lock.

    They are read through a map, and written by ordinary writes: a map dies on a full disk.
    """

    def __init__(self, path: Path, row_bytes: int) -> None:
        self.path, self._row_bytes = path, row_bytes
        whole = path.with_suffix(_DATA).stat().st_size // row_bytes
        self.headers = self._headers_from(0)[:whole]
        self._map: mmap.mmap | None = None
        self._data = np.zeros((0, row_bytes), np.uint8)

    @classmethod
    def new(cls, folder: Path, row_bytes: int) -> "FileShard":
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{uuid.uuid4().hex[:16]}{_HEADERS}"
        path.with_suffix(_DATA).touch()
        path.touch()
        return cls(path, row_bytes)

    def append(self, headers: Array, data: Array) -> range:
        """The rows that it had room for. A header is written after its row."""
        with FileLock(self.path.parent / "lock", timeout=10):
            known = np.concatenate([self.headers, self._headers_from(len(self.headers))])
            rows = range(len(known), min(len(known) + len(data), MOST_ROWS))
            for path, values in ((self.path.with_suffix(_DATA), data), (self.path, headers)):
                with path.open("r+b") as file:
                    # Writing past the end would put zeros in place of rows that were lost.
                    if file.seek(0, os.SEEK_END) < (start := rows.start * values[0].nbytes):
                        raise OSError("a file of the cache was cut short")
                    file.seek(start)
                    file.write(values[: len(rows)].tobytes())
        self._remap(rows.stop)  # now, since another process may drop the files at any time
        self.headers = np.concatenate([known, headers[: len(rows)]])
        return rows

    def data(self) -> Array:
        """(rows, bytes). Raises OSError if its file has gone or been cut short."""
        data = self._data  # once, and before the file's size: another thread may replace it
        if self._map is None or len(data) < len(self.headers):
            return self._remap(len(self.headers))
        if self._map.size() < data.nbytes:  # reading there would kill the process
            raise OSError("a file of the cache was cut short")
        return data

    def note_use(self) -> None:
        with suppress(OSError):
            os.utime(self.path)

    def release(self) -> None:
        """Stop counting what was read as this process's memory."""
        if self._map is not None and hasattr(mmap, "MADV_DONTNEED"):
            self._map.madvise(mmap.MADV_DONTNEED)

    def _headers_from(self, row: int) -> Array:
        with self.path.open("rb") as file:
            file.seek(row * HEADER.itemsize)
            stored = file.read((MOST_ROWS - row) * HEADER.itemsize)
        return np.frombuffer(stored, HEADER, len(stored) // HEADER.itemsize)

    def _remap(self, least: int) -> Array:
        with self.path.with_suffix(_DATA).open("rb") as file:
            rows = os.fstat(file.fileno()).st_size // self._row_bytes
            if rows < max(1, least):
                raise OSError("a file of the cache was cut short")
            mapped = mmap.mmap(file.fileno(), rows * self._row_bytes, access=mmap.ACCESS_READ)
        data = np.frombuffer(mapped, np.uint8).reshape(rows, -1)
        self._data, self._map = data, mapped
        _mapped.add(self)
        return data


def shards_in(folder: Path) -> list[Path]:
    return sorted(folder.rglob(f"*{_HEADERS}"))


def files_of(shard: Path) -> tuple[Path, Path]:
    return shard.with_suffix(_DATA), shard


def in_use() -> set[Path]:
    """The shards that this process reads. Dropping one would free no space."""
    return {shard.path for shard in list(_mapped)}
