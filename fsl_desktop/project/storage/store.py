"""The SQLite file behind a project: opening it safely, and writing to it in transactions."""

import hashlib
import itertools
import os
import re
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from fsl_desktop.errors import ProjectError, cause
from fsl_desktop.project.storage import migrations, schema
from fsl_desktop.support.paths import atomic_file, data_folder, file_identity

Row = tuple[Any, ...]
Rows = Mapping[Any, Row | None]  # by key, which is a tuple where it has several columns
_WITH_PATH = {"folders": 1, "files": 2}  # its place among the columns
_ROWS_AT_ONCE = 20_000


class Store:
    """A project's SQLite database, as rows by key. For one thread at a time.

    It knows the tables by name, and nothing of what they mean. Each `write` is one transaction.
    While a file is open for editing, a lock keeps other windows and commands from editing it.
    `path` is None for a project that lives in memory, and for a private copy.
    """

    def __init__(self, database: sqlite3.Connection, path: Path | None, held: ExitStack) -> None:
        self._database = database
        self._held = held
        self._seen = self._data_version()
        self._unwritable: Exception | None = None
        self.path, self._identity = path, path and file_identity(path)

    @classmethod
    def in_memory(cls) -> "Store":
        held = ExitStack()
        database = held.enter_context(closing(_connect(":memory:")))
        schema.create(database)
        return cls(database, None, held)

    @classmethod
    def open(cls, path: Path, try_out: Callable[["Store"], object] = lambda _: None) -> "Store":
        """For editing. An older file is migrated only once `try_out` has accepted a migrated copy.

        Where it cannot be written, the copy is shown instead, and refuses every change.
        """
        with ExitStack() as held, opening(path):
            database = held.enter_context(closing(_connect_file(path)))
            held.enter_context(_locked(path))
            version = schema.checked_version(database, path)
            if version < schema.VERSION:
                copy = held.enter_context(closing(cls.open_copy(path)))
                try_out(copy)
                try:
                    migrations.back_up(path, version)
                    migrations.migrate(database, version)
                except (sqlite3.OperationalError, OSError) as error:
                    store = cls(copy._database, path.absolute(), held.pop_all())
                    store._unwritable = error
                    return store
                copy.close()
            return cls(database, path.absolute(), held.pop_all())

    @classmethod
    def open_copy(cls, path: Path) -> "Store":
        """A private copy, so that nothing done to it reaches the file."""
        with ExitStack() as held, opening(path), closing(_connect_file(path)) as original:
            version = schema.checked_version(original, path)
            database = held.enter_context(closing(_connect(":memory:")))
            original.backup(database)
            migrations.migrate(database, version)
            schema.checked_version(database, path)
            return cls(database, None, held.pop_all())

    @property
    def is_in_place(self) -> bool:
        """Whether the file at `path` is still the one that was opened."""
        return bool(self.path and self.path.exists() and file_identity(self.path) == self._identity)

    def saved_as(self, path: Path, may_replace: bool) -> "Store":
        """Write a copy to `path`, and open it."""
        with (
            _saving(path, "It was not written."),
            _locked(path) if may_replace else nullcontext(),
            atomic_file(path, may_replace) as partial,
            closing(sqlite3.connect(partial)) as copy,
        ):
            copy.execute("PRAGMA journal_mode = OFF")  # a copy that fails is thrown away whole
            self._database.backup(copy)
        return Store.open(path)

    def close(self) -> None:
        self._held.close()

    def batches(self, name: str) -> Iterator[list[Row]]:
        """A table's whole rows, keys first, in order of key."""
        table = schema.TABLES[name]
        query = f"SELECT {', '.join(table.columns)} FROM {name} ORDER BY {', '.join(table.keys)}"
        cursor, at = self._database.execute(query), _WITH_PATH.get(name)
        while rows := cursor.fetchmany(_ROWS_AT_ONCE):
            if at:
                columns: list[Any] = list(zip(*rows, strict=True))
                columns[at] = [path.decode("utf-8", "surrogatepass") for path in columns[at]]
                rows = list(zip(*columns, strict=True))
            yield rows

    def rows(self, name: str) -> Iterator[Row]:
        return itertools.chain.from_iterable(self.batches(name))

    def keys(self, name: str) -> set[Any]:
        found = self._database.execute(f"SELECT {', '.join(schema.TABLES[name].keys)} FROM {name}")
        return {key if len(key) > 1 else key[0] for key in found}

    def value(self, name: str, key: int | str) -> Any:
        """From a table of one key and one value. None if there is no such row."""
        [key_column], [column] = schema.TABLES[name]
        query = f"SELECT {column} FROM {name} WHERE {key_column} = ?"
        found = self._database.execute(query, (key,)).fetchall()
        return found[0][0] if found else None

    def write(self, tables: Mapping[str, Rows]) -> None:
        """All of it is on disk when this returns, or none of it and ProjectError is raised.

        None in place of a row deletes it.
        """
        with _saving(self.path, "Everything before this change is safe."), self._database:
            if self._unwritable:
                raise self._unwritable
            if self.path and not self.is_in_place:
                raise ProjectError(
                    f"{self.path} was moved, replaced or deleted while it was open, so this change "
                    "was not saved. To keep the work as you see it, save it under another name."
                )
            self._database.execute("BEGIN IMMEDIATE")
            if self._data_version() != self._seen:
                raise ProjectError(
                    f"Another program has changed {self.path}. Open it again to go on."
                )
            for name, rows in tables.items():
                self._write_rows(name, rows)

    def _write_rows(self, name: str, rows: Rows) -> None:
        table, at = schema.TABLES[name], _WITH_PATH.get(name)
        gone, kept = [], []
        for key, row in rows.items():
            values = list(key) if len(table.keys) > 1 else [key]
            if row is None:
                gone.append(values)
                continue
            values += row
            if at:
                values[at] = values[at].encode("utf-8", "surrogatepass")
            kept.append(values)
        matches = " AND ".join(f"{column} = ?" for column in table.keys)
        self._database.executemany(f"DELETE FROM {name} WHERE {matches}", gone)
        columns, slots = ", ".join(table.columns), ",".join("?" * len(table.columns))
        self._database.executemany(
            f"INSERT OR REPLACE INTO {name} ({columns}) VALUES ({slots})", kept
        )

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
def _saving(path: Path | None, outcome: str) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        raise ProjectError(
            f"Could not save to {path} ({cause(error)}). {outcome} "
            "Free some space, or save the project somewhere else."
        ) from error


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    name = hashlib.sha256(os.fsencode(file_identity(path))).hexdigest()[:32]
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
    # SQLite refuses a host in an address, but takes a Windows share as the start of its path.
    return _connect(re.sub("^file://(?!/)", "file:////", path.absolute().as_uri()) + "?mode=rw")


def _connect(address: str) -> sqlite3.Connection:
    database = sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)
    database.execute("PRAGMA trusted_schema = OFF")
    database.execute("PRAGMA temp_store = MEMORY")  # so that only the project's own disk can fill
    return database
