"""The SQLite file behind a project: opening it safely, and writing to it in transactions."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from fsl_desktop.errors import ProjectError, cause
from fsl_desktop.places import data_folder
from fsl_desktop.project import schema

Rows = Mapping[Any, tuple[Any, ...] | None]  # None deletes the row
_PATH_COLUMN = {"folders": 0, "images": 1}


class Store:
    """Used from one thread. `path` is None for a project that lives in memory."""

    def __init__(self, database: sqlite3.Connection, path: Path | None, held: ExitStack) -> None:
        self._database = database
        self._held = held
        self._seen = self._data_version()
        self.path = path

    @classmethod
    def in_memory(cls) -> "Store":
        held = ExitStack()
        database = held.enter_context(closing(_connect(":memory:")))
        schema.create(database)
        return cls(database, None, held)

    @classmethod
    def open(cls, path: Path) -> "Store":
        """Open for editing, and keep other windows and commands from doing the same."""
        with ExitStack() as held, opening(path):
            database = held.enter_context(closing(_connect_file(path)))
            held.enter_context(_locked(path))
            version = schema.checked_version(database, path)
            if version < schema.VERSION:
                schema.copy_to(database, path.with_name(f"{path.stem}.v{version}-backup.fsl"))
                schema.migrate(database, version)
            return cls(database, path.absolute(), held.pop_all())

    @classmethod
    def open_copy(cls, path: Path) -> "Store":
        """A private copy, so that nothing done to it reaches the file."""
        with ExitStack() as held, opening(path), closing(_connect_file(path)) as original:
            version = schema.checked_version(original, path)
            database = held.enter_context(closing(_connect("")))  # spills to a temporary file
            original.backup(database)
            schema.migrate(database, version)
            return cls(database, None, held.pop_all())

    def saved_as(self, path: Path) -> "Store":
        """Write a copy to `path`, replacing what is there, and open it."""
        with _saving(path), _locked(path):
            schema.copy_to(self._database, path)
        return Store.open(path)

    def close(self) -> None:
        self._held.close()

    def rows(self, table: str) -> Iterator[tuple[Any, list[Any]]]:
        column = _PATH_COLUMN.get(table)
        for key, *row in self._database.execute(f"SELECT * FROM {table} ORDER BY id"):
            if column is not None:
                row[column] = row[column].decode("utf-8", "surrogatepass")
            yield key, row

    def keys(self, table: str) -> set[Any]:
        return {key for (key,) in self._database.execute(f"SELECT id FROM {table}")}

    def value(self, table: str, key: int | str) -> Any:
        """The last column of a row, or None."""
        found = self._database.execute(f"SELECT * FROM {table} WHERE id = ?", (key,)).fetchall()
        return found[0][-1] if found else None

    def write(self, tables: Mapping[str, Rows]) -> None:
        """All of it is on disk when this returns, or none of it and ProjectError is raised."""
        if not any(tables.values()):
            return
        with _saving(self.path), self._database:
            self._database.execute("BEGIN IMMEDIATE")
            if self._data_version() != self._seen:
                raise ProjectError(
                    f"Another program has changed {self.path}. Open it again to go on."
                )
            for table, rows in tables.items():
                self._write_rows(table, rows)

    def _write_rows(self, table: str, rows: Rows) -> None:
        gone = [(key,) for key, row in rows.items() if row is None]
        self._database.executemany(f"DELETE FROM {table} WHERE id = ?", gone)
        kept = [[key, *row] for key, row in rows.items() if row is not None]
        if (column := _PATH_COLUMN.get(table)) is not None:
            for values in kept:
                values[column + 1] = values[column + 1].encode("utf-8", "surrogatepass")
        if kept:
            slots = ",".join("?" * len(kept[0]))
            self._database.executemany(f"INSERT OR REPLACE INTO {table} VALUES ({slots})", kept)

    def _data_version(self) -> int:
        return int(self._database.execute("PRAGMA data_version").fetchone()[0])


@contextmanager
def opening(path: Path | None) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        code = getattr(error, "sqlite_errorcode", None)
        if code == sqlite3.SQLITE_NOTADB:
            raise ProjectError(f"{path} is not an fsl-desktop project.") from error
        damaged = type(error) is sqlite3.DatabaseError or code == sqlite3.SQLITE_ERROR
        problem = "is damaged" if damaged else "cannot be opened"
        raise ProjectError(f"{path} {problem} ({cause(error)}). It was left as it is.") from error


@contextmanager
def _saving(path: Path | None) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        raise ProjectError(
            f"Could not save to {path} ({cause(error)}). Everything before this change is safe. "
            "Free some space, or save the project somewhere else."
        ) from error


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    name = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:32]
    lock = FileLock(data_folder() / "locks" / name, timeout=0, thread_local=False)
    with ExitStack() as held:
        try:
            held.enter_context(lock)
        except Timeout as error:
            raise ProjectError(f"{path} is open in another window or command.") from error
        except OSError:
            pass  # no place for locks: `write` still refuses a file that another has changed
        yield


def _connect_file(path: Path) -> sqlite3.Connection:
    if not path.is_file():
        raise ProjectError(f"{path} {'is not a project' if path.exists() else 'does not exist'}.")
    return _connect(f"{path.absolute().as_uri()}?mode=rw")


def _connect(address: str) -> sqlite3.Connection:
    database = sqlite3.connect(address, uri=True, isolation_level=None)
    database.execute("PRAGMA trusted_schema = OFF")
    return database
