"""The tables of a project file, and the way from older versions to this one."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from fsl_desktop.errors import ProjectError
from fsl_desktop.places import replacing

APPLICATION_ID = int.from_bytes(b"FSLd")
VERSION = 1

# Paths are UTF-8 blobs, because a file name need not be valid text.
_TABLES = """
CREATE TABLE settings (id TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE folders (
    id INTEGER PRIMARY KEY, path BLOB NOT NULL, region TEXT NOT NULL, shown INTEGER NOT NULL);
CREATE TABLE classes (id INTEGER PRIMARY KEY, name TEXT NOT NULL, colour TEXT NOT NULL);
CREATE TABLE images (
    id INTEGER PRIMARY KEY, folder INTEGER, path BLOB NOT NULL, size INTEGER NOT NULL,
    modified INTEGER NOT NULL, content TEXT NOT NULL, taken TEXT NOT NULL,
    present INTEGER NOT NULL);
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY, status TEXT NOT NULL, label INTEGER, confidence REAL,
    origin TEXT NOT NULL, time REAL NOT NULL, burst INTEGER);
CREATE TABLE copies (id INTEGER PRIMARY KEY, picture BLOB NOT NULL);
CREATE TABLE embeddings (id INTEGER PRIMARY KEY, model TEXT NOT NULL, vector BLOB NOT NULL);
CREATE TABLE weights (id TEXT PRIMARY KEY, safetensors BLOB NOT NULL);
CREATE TABLE spot_checks (id INTEGER PRIMARY KEY, record TEXT NOT NULL);
"""

# MIGRATIONS[n] takes a file from version n to n + 1, inside a transaction.
MIGRATIONS: dict[int, Callable[[sqlite3.Connection], None]] = {}


def create(database: sqlite3.Connection) -> None:
    marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION};"
    database.executescript(f"BEGIN; {marks} {_TABLES} COMMIT;")


def checked_version(database: sqlite3.Connection, path: Path) -> int:
    """The file's version, once it is known to be a whole project that this program can read."""
    if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise ProjectError(f"{path} is not an fsl-desktop project.")
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise ProjectError(f"{path} was saved by a newer fsl-desktop. Upgrade to open it.")
    foreign = database.execute("SELECT 1 FROM sqlite_master WHERE type IN ('trigger', 'view')")
    if version < 1 or foreign.fetchall():
        raise sqlite3.DatabaseError("its layout is not a project's")
    if version == VERSION and _columns(database) != _expected_columns():
        raise sqlite3.DatabaseError("a table is missing or changed")
    if database.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
        raise sqlite3.DatabaseError("some of its pages are not whole")
    return version


def _columns(database: sqlite3.Connection) -> set[tuple[str, str]]:
    query = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
    return set(database.execute(f"{query} WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%'"))


def _expected_columns() -> set[tuple[str, str]]:
    with closing(sqlite3.connect(":memory:")) as blank:
        create(blank)
        return _columns(blank)


def migrate(database: sqlite3.Connection, version: int) -> None:
    with database:
        database.execute("BEGIN IMMEDIATE")
        for step in range(version, VERSION):
            MIGRATIONS[step](database)
        database.execute(f"PRAGMA user_version = {VERSION}")


def copy_to(database: sqlite3.Connection, target: Path) -> None:
    with replacing(target) as partial, closing(sqlite3.connect(partial)) as copy:
        database.backup(copy)
