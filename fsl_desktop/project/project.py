"""A project in memory, beside its file."""

import os
import uuid
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fsl_desktop.embedding.backbones import AUTO
from fsl_desktop.errors import ProjectError, cause
from fsl_desktop.media.framing import WHOLE, Region
from fsl_desktop.media.tones import Tones
from fsl_desktop.project.loading import Contents
from fsl_desktop.project.objects import rows as box_rows
from fsl_desktop.project.records import Decision, File, Folder, Item, LabelClass, Setting, Status
from fsl_desktop.project.storage.store import Rows, Store, opening
from fsl_desktop.support.arrays import Array, chunks, ids

_UNDOABLE = ("settings", "folders", "classes", "merges", "decisions", "first_labels", "boxes")
_FLUSHED_AT_ONCE = 20_000

Records = Mapping[str, Mapping[Any, Any]]  # by table and key; None deletes one


@dataclass(frozen=True)
class Edit:
    """One step of undo: the rows to write, by table."""

    name: str
    tables: Records


class Project(Contents):
    """Folders, classes, files, items, decisions and boxes, with their undo history. For one thread.

    Read its tables directly. They change in three ways:

    - `apply` takes an edit, which is what a person did. It is on disk before it shows in memory,
      and can be undone.
    - `write` records a fact, such as a spot check, just as safely but not for undoing.
    - `add_files` and the `note_` methods record what a scan or a read can find out again.
      `flush` saves that later, and so does any write that refers to it.

    No id is ever given twice, so whatever names one can find it gone, but never someone else's.
    """

    def __init__(self, store: Store, source: Path | None = None) -> None:
        self.store = store
        try:
            with opening(source):
                super().__init__(store)
        except ProjectError:
            store.close()
            raise
        self.done: list[Edit] = []  # each is the edit that takes a step back
        self.undone: list[Edit] = []
        self.dropped: list[int] = []  # files that edits have added since the project was opened
        self._touched: list[Array] = []

    @classmethod
    def new(cls, path: Path | None = None) -> "Project":
        project = cls(Store.in_memory())
        project.write({"settings": {"id": Setting(uuid.uuid4().hex), "look": Setting(AUTO)}})
        if path:
            project.save_as(path, may_replace=False)
        return project

    @classmethod
    def open(cls, path: Path) -> "Project":
        return cls(Store.open(path, try_out=Contents), path)

    @classmethod
    def open_copy(cls, path: Path) -> "Project":
        return cls(Store.open_copy(path), path)

    @property
    def path(self) -> Path | None:
        return self.store.path

    def close(self) -> None:
        self.store.close()

    def save_as(self, path: Path, may_replace: bool = True) -> None:
        """Go on in a copy at `path`."""
        if not self.is_at(path):
            old, self.store = self.store, self.store.saved_as(path, may_replace)
            old.close()
            self.flush()

    def move_to(self, path: Path) -> None:
        old = self.path if self.store.is_in_place else None
        if self.is_at(path):
            return
        self.save_as(path)
        try:
            if old:
                old.unlink(missing_ok=True)
        except OSError as error:
            raise ProjectError(f"Saved as {path}, but {old} remains: {cause(error)}.") from error

    def is_at(self, path: Path) -> bool:
        return bool(
            self.path and self.store.is_in_place and path.exists() and path.samefile(self.path)
        )

    def new_id(self, table: str) -> int:
        self._last_ids[table] += 1
        return self._last_ids[table]

    def write(self, tables: Records, items: Array | None = None) -> None:
        """Record facts. `items` are others that the rows refer to, and so must be saved too."""
        named = ids(
            key
            for name in ("items", "decisions", "boxes", "copies")
            for key in tables.get(name, ())
        )
        due = named if items is None else np.concatenate([named, items])
        due = due[due < len(self.items)]
        due = due[self.items.unsaved[due]]
        if not (len(due) or any(tables.values())):
            return
        self.store.write(self._as_stored(tables, due))
        self.items.put(due, unsaved=False)
        for name, table in (("files", self.files), ("items", self.items)):
            rows = tables.get(name, {})
            kept = {key: row for key, row in rows.items() if row is not None}
            table.write(ids(kept), list(kept.values()))
            table.put(ids(rows.keys() - kept.keys()), exists=False)
        for name in _UNDOABLE:
            held: dict[Any, Any] = getattr(self, name)
            for key, row in tables.get(name, {}).items():
                if row is None:
                    held.pop(key, None)
                else:
                    held[key] = row
        self._touched += [ids(tables.get(name, ())) for name in ("items", "decisions", "boxes")]

    def _as_stored(self, tables: Records, unsaved: Array) -> dict[str, Rows]:
        files = self.items.file[unsaved]
        noted: dict[str, Rows] = {
            "files": dict(zip(files.tolist(), self.files.records(files), strict=True)),
            "items": dict(zip(unsaved.tolist(), self.items.records(unsaved), strict=True)),
        }
        decisions: dict[int, Any] = {}
        labels: dict[tuple[int, int], Any] = {}
        for item, new in tables.get("decisions", {}).items():
            if old := self.decisions.get(item):
                labels |= {(item, place): None for place in range(len(old.labels))}
            decisions[item] = None
            if isinstance(new, Decision):
                decisions[item] = (new.status, new.origin, new.time)
                labels |= {(item, place): label for place, label in enumerate(new.labels)}
        return {
            **tables,
            **{name: {**rows, **tables.get(name, {})} for name, rows in noted.items()},
            "decisions": decisions,
            "labels": labels,
            **box_rows.as_stored(tables.get("boxes", {}), self.boxes),
            "last_ids": {name: (value,) for name, value in self._last_ids.items()},
        }

    def add_files(self, files: Sequence[File]) -> Array:
        """Returns the item that each gets."""
        keys, items = (ids(self.new_id(name) for _ in files) for name in ("files", "items"))
        self.files.write(keys, files)
        self.items.write(items, [Item(key) for key in keys.tolist()])
        self.note_items(items)
        return items

    def note_files(self, files: Array, **columns: Any) -> None:
        if len(files):
            self.files.put(files, **columns)
            self.note_items(np.flatnonzero(np.isin(self.items.file, files) & self.items.exists))

    def note_contents(self, items: Array, contents: Sequence[str]) -> None:
        self.files.put(self.items.file[items], content=contents)
        self.note_items(items)

    def note_items(self, items: Array, **columns: Any) -> None:
        self.items.put(items, unsaved=True, **columns)
        self._touched.append(items)

    @property
    def unsaved_count(self) -> int:
        return int(np.count_nonzero(self.items.unsaved))

    def flush(self, most: int | None = None) -> None:
        due = np.flatnonzero(self.items.unsaved)[:most]
        for part in chunks(len(due), _FLUSHED_AT_ONCE):
            self.write({}, due[part])

    def apply(self, edit: Edit) -> None:
        if any(edit.tables.values()):
            self.done.append(self._write_reversibly(edit))
            self.undone.clear()
            self.dropped += edit.tables.get("files", ())

    def undo(self) -> None:
        self._step(self.done, self.undone)

    def redo(self) -> None:
        self._step(self.undone, self.done)

    def _step(self, source: list[Edit], target: list[Edit]) -> None:
        if source:
            target.append(self._write_reversibly(source[-1]))
            source.pop()

    def _write_reversibly(self, edit: Edit) -> Edit:
        # Files, items and copies stay on undo: without a decision they are not shown.
        before = {
            table: {key: getattr(self, table).get(key) for key in rows}
            for table, rows in edit.tables.items()
            if table in _UNDOABLE
        }
        for key, folder in edit.tables.get("folders", {}).items():
            if isinstance(folder, Folder) and key not in self.folders:  # its files will name it
                before["folders"][key] = folder._replace(shown=False)
        self.write(edit.tables)
        return Edit(edit.name, before)

    def take_touched(self) -> Array:
        """The items whose file or decision has changed since the last call."""
        touched, self._touched = self._touched, []
        return np.unique(np.concatenate([ids(), *touched]))

    def shown_folders(self) -> dict[int, Folder]:
        return {key: folder for key, folder in sorted(self.folders.items()) if folder.shown}

    def are_listed(self, items: Array) -> Array:
        """Whether each is in one of the project's folders now."""
        files = self.items.file[items]
        shown = np.isin(self.files.folder[files], list(self.shown_folders()))
        shown &= self.has_videos | ~self.files.is_video[files]
        listed: Array = self.items.exists[items] & self.files.present[files] & shown
        return listed

    def file_of(self, item: int) -> File:
        return self.files[int(self.items.file[item])]

    def path_of(self, file: File) -> Path | None:
        """None if it has gone, or never was on disk."""
        if not file.present:
            return None
        if file.folder is None:
            return Path(file.path) if os.path.isabs(file.path) else None
        return Path(self.folders[file.folder].path, file.path)

    def region_of(self, file: File) -> Region:
        return Region.parse(self.folders[file.folder].region) if file.folder else WHOLE

    def tones_of(self, file: File) -> Tones:
        return self.tones.for_file(file.path)

    def variant_of(self, file: File) -> str:
        """What its embedding depends on, besides its content and the encoder."""
        return f"{self.region_of(file)}{self.tones_of(file).key}"

    def regions(self) -> dict[Path, Region]:
        return {
            Path(each.path): Region.parse(each.region) for each in self.shown_folders().values()
        }

    @property
    def boxed_classes(self) -> Counter[int]:
        """How many confirmed boxes each has."""
        return Counter(np.concatenate([ids(), *(e.classes for e in self.boxes.values())]).tolist())

    @property
    def picture_classes(self) -> dict[int, LabelClass]:
        """All but those that only objects have."""
        if boxed := set(self.boxed_classes):
            boxed -= {key for each in self.decisions.values() for key in each.classes}
        return {key: each for key, each in self.classes.items() if key not in boxed}

    def is_excluded(self, item: int) -> bool:
        return item in self.decisions and self.decisions[item].status is Status.EXCLUDED

    def class_named(self, name: str) -> int | None:
        return next((key for key, each in self.classes.items() if each.name == name), None)

    @property
    def background(self) -> int | None:
        return next((key for key, each in self.classes.items() if each.is_background), None)

    def surviving_class(self, key: int) -> int | None:
        """The class itself, or the one that it was merged into. None if it was deleted."""
        for _ in range(len(self.merges)):
            key = self.merges[key].into if key in self.merges else key
        return key if key in self.classes else None

    def labelled_as(self, classes: Iterable[int]) -> dict[int, Decision]:
        wanted = set(classes)
        return {
            item: each
            for item, each in self.decisions.items()
            if any(label.class_id in wanted for label in each.labels)
        }
