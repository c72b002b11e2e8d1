"""The cache's thumbnails, patches, prepared models and predictions: bytes by key."""

import logging
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from fsl_desktop.support.paths import cache_folder

_log = logging.getLogger(__name__)
Result = TypeVar("Result")


class BlobCache:
    """Safe on any thread, and shared between processes. It notes the minute of each last use."""

    def __init__(self, name: str) -> None:
        self._path = cache_folder() / f"{name}.sqlite"
        self._lock = threading.Lock()
        self._database: sqlite3.Connection | None = None
        self._warned = False

    def get(self, key: str) -> bytes | None:
        def read(database: sqlite3.Connection) -> bytes | None:
            query = "SELECT checksum, value FROM entries WHERE key = ?"
            for checksum, value in database.execute(query, (key,)).fetchall():
                if isinstance(value, bytes) and zlib.crc32(value) == checksum:
                    return value
            return None

        def note_use(database: sqlite3.Connection) -> None:
            with database:
                database.execute("UPDATE uses SET minute = ? WHERE key = ?", (_minute(), key))

        if (value := self._attempt(read)) is not None:
            self._attempt(note_use)
        return value

    def put(self, key: str, value: bytes) -> None:
        def write(database: sqlite3.Connection) -> None:
            with database:
                entry, use = (key, zlib.crc32(value), value), (key, _minute(), len(value))
                database.execute("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", entry)
                database.execute("INSERT OR REPLACE INTO uses VALUES (?, ?, ?)", use)

        self._attempt(write)

    def sizes_by_last_use(self) -> list[tuple[float, int]]:
        """A time, and the bytes that were last used then."""
        query = "SELECT 60.0 * minute, sum(size) FROM uses GROUP BY minute"
        return self._attempt(lambda database: database.execute(query).fetchall()) or []

    def drop_until(self, latest: float) -> None:
        def drop(database: sqlite3.Connection) -> None:
            old = "FROM uses WHERE 60.0 * minute <= ?"
            with database:
                database.execute(f"DELETE FROM entries WHERE key IN (SELECT key {old})", (latest,))
                database.execute(f"DELETE {old}", (latest,))
            if not database.execute("PRAGMA auto_vacuum").fetchone()[0]:
                database.execute("VACUUM")
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

        self._attempt(drop)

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


def _minute() -> int:
    return int(time.time() // 60)


def _connect(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path, timeout=10, check_same_thread=False)
    try:
        database.executescript(
            "PRAGMA page_size = 32768; PRAGMA auto_vacuum = FULL;"
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "PRAGMA journal_size_limit = 8000000; CREATE TABLE IF NOT EXISTS entries"
            " (key TEXT PRIMARY KEY, checksum INTEGER, value BLOB);"
            "CREATE TABLE IF NOT EXISTS uses (key TEXT PRIMARY KEY, minute INTEGER, size INTEGER);"
        )
        if not database.execute("SELECT 1 FROM uses LIMIT 1").fetchall():
            with database:  # the first release noted no uses
                database.execute(
                    "INSERT OR IGNORE INTO uses SELECT key, 0, length(value) FROM entries"
                )
    except sqlite3.Error:
        database.close()
        raise
    return database
