"""A store for what can be computed again. Nothing that goes wrong here stops the work."""

import logging
import sqlite3
import threading
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from fsl_desktop.arrays import chunks
from fsl_desktop.places import cache_folder

_log = logging.getLogger(__name__)
Result = TypeVar("Result")


class Cache:
    """Bytes by key. Safe on any thread, and shared between processes."""

    def __init__(self, name: str) -> None:
        self._path = cache_folder() / f"{name}.sqlite"
        self._lock = threading.Lock()
        self._database: sqlite3.Connection | None = None
        self._warned = False

    def get(self, key: str) -> bytes | None:
        return self.get_many([key]).get(key)

    def get_many(self, keys: Sequence[str]) -> dict[str, bytes]:
        def read(database: sqlite3.Connection) -> dict[str, bytes]:
            found = {}
            for part in chunks(len(keys), 500):
                slots = ",".join("?" * len(keys[part]))
                query = f"SELECT key, checksum, value FROM entries WHERE key IN ({slots})"
                for key, checksum, value in database.execute(query, keys[part]).fetchall():
                    if isinstance(value, bytes) and zlib.crc32(value) == checksum:
                        found[key] = value
            return found

        return self._attempt(read) or {}

    def put(self, entries: Mapping[str, bytes]) -> None:
        def write(database: sqlite3.Connection) -> None:
            rows = [(key, zlib.crc32(value), value) for key, value in entries.items()]
            with database:
                database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)

        if entries:
            self._attempt(write)

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def _attempt(self, work: Callable[[sqlite3.Connection], Result]) -> Result | None:
        with self._lock:
            try:
                self._database = self._database or _connect(self._path)
                return work(self._database)
            except (sqlite3.Error, OSError) as error:
                if not self._warned:
                    _log.warning("The cache at %s cannot be used: %s", self._path, error)
                self._warned = True
                code = getattr(error, "sqlite_errorcode", 0) & 0xFF
                if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
                    self._start_again()
                return None

    def _start_again(self) -> None:
        self._disconnect()
        for suffix in ("", "-wal", "-shm"):
            with suppress(OSError):
                Path(f"{self._path}{suffix}").unlink()

    def _disconnect(self) -> None:
        if self._database:
            self._database.close()
        self._database = None


def _connect(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path, timeout=10, check_same_thread=False)
    try:
        database.executescript(
            "PRAGMA page_size = 32768; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "PRAGMA journal_size_limit = 8000000; CREATE TABLE IF NOT EXISTS entries"
            " (key TEXT PRIMARY KEY, checksum INTEGER, value BLOB);"
        )
    except sqlite3.Error:
        database.close()
        raise
    return database
