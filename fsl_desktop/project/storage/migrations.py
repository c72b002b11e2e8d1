"""The way from each released format to the present one."""

import filecmp
import json
import shutil
import sqlite3
from collections.abc import Callable
from pathlib import Path

import numpy as np

from fsl_desktop.project.storage import schema
from fsl_desktop.support.paths import atomic_file, unused


def back_up(path: Path, version: int) -> None:
    """An earlier backup is never replaced. One from a migration that was cut short serves."""
    stem = f"{path.stem}.v{version}-backup"
    usual = path.with_name(f"{stem}.fsl")
    if not (usual.is_file() and filecmp.cmp(path, usual, shallow=False)):
        with atomic_file(unused(path.parent, stem, ".fsl")) as partial:
            shutil.copyfile(path, partial)


def migrate(database: sqlite3.Connection, version: int) -> None:
    """In one transaction."""
    with database:
        database.execute("BEGIN IMMEDIATE")
        for step in range(version, schema.VERSION):
            _STEPS[step](database)
        database.execute(f"PRAGMA user_version = {schema.VERSION}")


_REBUILT = ("settings", "classes", "images", "decisions", "embeddings", "spot_checks")
_KEPT = ("folders", "copies", "weights")
_NEW_IN_3 = ("boxed_pictures", "boxes")
# An image becomes a file and an item, both with its id. Undoing "add folder" left images that name
# a folder with no row, so that gets a removed one.
_COPY_FROM_1 = """
ALTER TABLE copies RENAME COLUMN id TO item;
INSERT INTO settings (name, value) SELECT id, value FROM old_settings;
INSERT INTO classes (id, name, colour, description, is_background)
    SELECT id, name, colour, '', 0 FROM old_classes;
INSERT INTO folders (id, path, region, shown)
    SELECT DISTINCT folder, x'', '', 0 FROM old_images
    WHERE folder IS NOT NULL AND folder NOT IN (SELECT id FROM folders);
INSERT INTO files (id, folder, path, size, modified, content, present, mark)
    SELECT id, folder, path, size, modified, content, present, 0 FROM old_images;
INSERT INTO items (id, file, taken, burst)
    SELECT id, id, taken, burst FROM old_images LEFT JOIN old_decisions USING (id);
INSERT INTO decisions (item, status, origin, time)
    SELECT id, status, origin, time FROM old_decisions;
INSERT INTO labels (item, position, class_id, confidence, place)
    SELECT id, 0, label, confidence, '' FROM old_decisions WHERE label IS NOT NULL;
INSERT INTO embeddings (item, encoder, runtime, region, vector)
    SELECT id, substr(model, 1, 16), '', substr(model, 18), vector FROM old_embeddings
"""


def _from_1(database: sqlite3.Connection) -> None:
    """It uses the present tables, so a format that changes one must keep the old one here."""
    for name in _REBUILT:
        database.execute(f"ALTER TABLE {name} RENAME TO old_{name}")
    for name, table in schema.TABLES.items():
        if name not in _KEPT + _NEW_IN_3:
            database.execute(table.definition(name))
    for statement in _COPY_FROM_1.split(";"):  # `executescript` would commit
        database.execute(statement)
    try:
        _spot_checks_from_1(database)
    except (ValueError, TypeError, KeyError, OverflowError) as error:
        raise sqlite3.DatabaseError("a spot check cannot be read") from error
    for name in _REBUILT:
        database.execute(f"DROP TABLE old_{name}")


def _spot_checks_from_1(database: sqlite3.Connection) -> None:
    """Format 1 gave ids again, so a finished check is closed: it may name other pictures now."""
    folder_of = dict(database.execute("SELECT id, folder FROM files WHERE folder IS NOT NULL"))
    last = {"items": 0, "classes": 0}
    for key, record in database.execute("SELECT id, record FROM old_spot_checks").fetchall():
        old = json.loads(record)
        items, labels = old["images"], old["labels"]
        last = {"items": max([last["items"], *items]), "classes": max([last["classes"], *labels])}
        folders = sorted({folder_of[item] for item in items if item in folder_of})
        integers = (folders, items, labels, old["sample"], old["wrong"])
        database.execute(
            "INSERT INTO spot_checks (id, time, scope, threshold, attempt, allowed_errors, state,"
            " confidences, folders, items, labels, sample, wrong, others)"
            " VALUES (?, ?, ?, ?, ?, 0, ?, ?, ?, ?, ?, ?, ?, x'')",
            (
                key,
                *(old[name] for name in ("time", "scope", "threshold", "attempt")),
                "closed" if old["state"] == "finished" else old["state"],
                np.array(old["confidences"], "<f8").tobytes(),
                *(np.array(each, "<i8").tobytes() for each in integers),
            ),
        )
    database.executemany("INSERT INTO last_ids (name, value) VALUES (?, ?)", last.items())


def _from_2(database: sqlite3.Connection) -> None:
    for name in _NEW_IN_3:
        database.execute(schema.TABLES[name].definition(name))


_STEPS: dict[int, Callable[[sqlite3.Connection], None]] = {1: _from_1, 2: _from_2}
