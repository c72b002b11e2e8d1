"""Gathering the new classes, files and items that one edit needs."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import numpy as np

from fsl_desktop.media.content import Source, content_hash
from fsl_desktop.media.find import main_file
from fsl_desktop.project.classes import COLOURS, class_name
from fsl_desktop.project.project import Edit, Project
from fsl_desktop.project.records import Decision, File, Item, LabelClass
from fsl_desktop.project.sources import PictureSources
from fsl_desktop.project.storage.store import Rows
from fsl_desktop.project.tables import FileIndex

Example = Source | int  # a file, an encoded picture, or an item of the project


class EditBuilder:
    """Finds the project's class for a name and its item for an example, or makes them."""

    def __init__(self, project: Project, take: int | None = None) -> None:
        """`take` is given to the items that it makes."""
        self._project, self._take = project, take
        self._ids: dict[str, int] = {each.name: key for key, each in project.classes.items()}
        self._colours = Counter(each.colour for each in project.classes.values())
        self.classes: dict[int, LabelClass] = {}
        self._files: dict[int, File] = {}
        self._items: dict[int, Item] = {}
        self._made: dict[File, int] = {}
        self._copies: dict[int, tuple[bytes]] = {}

    def edit(self, name: str, decisions: Mapping[int, Decision]) -> Edit:
        made: dict[str, Rows] = {
            "classes": self.classes,
            "files": self._files,
            "items": self._items,
        }
        return Edit(name, {**made, "copies": self._copies, "decisions": decisions})

    def class_id(self, typed: str) -> int:
        if (name := class_name(typed)) not in self._ids:
            colour = min(COLOURS, key=lambda each: self._colours[each])
            self._colours[colour] += 1
            self._ids[name] = self._project.new_id("classes")
            self.classes[self._ids[name]] = LabelClass(name, colour)
        return self._ids[name]

    def item_id(self, example: Example) -> int:
        if isinstance(example, int):
            return example
        if isinstance(example, bytes):
            if (content := content_hash(example)) not in self._pictures:
                key = self._project.new_id("files")
                item = self._add(key, File(None, f"Picture {key}", content=content))
                self._pictures[content], self._copies[item] = item, (example,)
            return self._pictures[content]
        file = self._describe(example)
        if known := int(self._item_of_file[self._index.find([file])[0]]):
            held = PictureSources(self._project.file_of(known), main_file(example))
            if held.unchanged_path or not held.file.content:
                return known
        if file not in self._made:
            self._made[file] = self.new_item(file)
        return self._made[file]

    def read_item_id(self, path: Path, content: str) -> int:
        """For a file whose content is known, by which it can be found again if it moves."""
        if (item := self.item_id(path)) in self._items:
            key = self._items[item].file
            self._files[key] = self._files[key]._replace(content=content)
        return item

    def new_item(self, file: File) -> int:
        return self._add(self._project.new_id("files"), file)

    def _add(self, key: int, file: File) -> int:
        item = self._project.new_id("items")
        self._files[key], self._items[item] = file, Item(key, take=self._take)
        return item

    @cached_property
    def _index(self) -> FileIndex:
        return FileIndex(self._project.files, self._project.files.present)

    @cached_property
    def _item_of_file(self) -> np.ndarray:
        return self._project.items.by_file(len(self._project.files))

    @cached_property
    def _pictures(self) -> dict[str, int]:
        """The decided items that never were on disk, by content."""
        project = self._project
        outside = np.flatnonzero(project.files.folder[project.items.file] == 0).tolist()
        files = ((item, project.file_of(item)) for item in outside if item in project.decisions)
        return {file.content: item for item, file in files if file.was_never_on_disk}

    def _describe(self, path: Path) -> File:
        path = main_file(path.parent.resolve() / path.name)
        for key, folder in self._project.shown_folders().items():
            if path.is_relative_to(folder.path):
                return File(key, path.relative_to(folder.path).as_posix()).as_at(path)
        return File(None, str(path)).as_at(path)
