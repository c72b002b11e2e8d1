"""A session's labels at one moment, to be listed on any thread."""

import math
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fsl_desktop.engine.browsing.split_groups import split_groups
from fsl_desktop.engine.library.item_table import ItemTable
from fsl_desktop.engine.session import Session
from fsl_desktop.exchange.formats import EVERY, Format
from fsl_desktop.exchange.rows import ExportItem, Row
from fsl_desktop.media.find import natural_order
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import File, Status
from fsl_desktop.project.sources import PictureSources
from fsl_desktop.support.arrays import Array, chunks
from fsl_desktop.support.progress import checked, sorted_order


@dataclass(frozen=True)
class Selection:
    statuses: tuple[Status, ...] = EVERY
    least_confidence: float = 0.0  # for the labels that have one
    outside: bool = False  # whether examples from outside the folders count too

    @classmethod
    def usual(cls, kind: Format, project: Project) -> "Selection":
        """A table is about the folders, if there are any. A data set wants every example."""
        return cls(kind.statuses, outside=bool(kind.module or not project.shown_folders()))

    def among(self, table: ItemTable) -> Array:
        """A mask over image ids."""
        there = table.listed | (table.has(Status.CONFIRMED) & self.outside)
        chosen: Array = there & table.has(*self.statuses)
        # As the CSV file shows it, so that 0.9000 is not under 0.9.
        return chosen & ~(table.confidence.astype(float).round(4) < self.least_confidence)


class Results:
    """Made on the owner's thread."""

    def __init__(self, session: Session, selection: Selection = Selection()) -> None:
        project = session.project
        self._state = session.snapshot()
        self._folders, self._classes = project.folders.copy(), project.classes.copy()
        table, self._tones = self._state.table, project.tones
        self._items = np.flatnonzero(selection.among(table))
        # Only the owner may read the project's copies, which stand in for files that have gone.
        examples = self._items[table.has(Status.CONFIRMED)[self._items]].tolist()
        missing, self._stand_ins = session.missing_folders, {}
        for item in examples:
            file = project.file_of(item)
            at_risk = not table.listed[item] or file.folder in missing
            if at_risk and not PictureSources(file, project.path_of(file)).unchanged_path:
                self._stand_ins[item] = project.store.value("copies", item)

    def rows(self, check: Callable[[], None] = lambda: None) -> list[Row]:
        return [row for _, _, row in self._listed(self._ordered(check), check)]

    def entries(self, with_groups: bool, check: Callable[[], None]) -> list[ExportItem]:
        items = self._ordered(check)
        groups = split_groups(self._state, items, check) if with_groups else items
        entries = []
        for (item, file, row), group in zip(
            self._listed(items, check), groups.tolist(), strict=True
        ):
            path = Path(row.folder, row.file_name) if row.folder and file.present else None
            entries.append(
                ExportItem(
                    row,
                    PictureSources(
                        file, path, self._stand_ins.get(item), self._tones.for_file(file.path)
                    ),
                    group,
                )
            )
        return entries

    def _place(self, folder: int | None, path: str) -> tuple[str, str]:
        return (self._folders[folder].path, path) if folder else os.path.split(path)

    def _ordered(self, check: Callable[[], None]) -> Array:
        files, keys = self._state.files, self._state.items.file[self._items]
        places = map(self._place, files.folder[keys].tolist(), files.path[keys])
        names = [f"{folder}\0{natural_order(name)}" for folder, name in checked(places, check)]
        return self._items[sorted_order(names, check)]

    def _listed(self, items: Array, check: Callable[[], None]) -> Iterator[tuple[int, File, Row]]:
        state, table = self._state, self._state.table
        for part in chunks(len(items), 256):
            check()
            some = items[part]
            files, records = state.files.records(state.items.file[some]), state.items.records(some)
            for item, file, record in zip(some.tolist(), files, records, strict=True):
                label, confidence = table.label[item], float(table.confidence[item])
                folder, name = self._place(file.folder, file.path)
                row = Row(
                    file_name=name,
                    label=self._classes[label].name if label else "",
                    confidence=None if math.isnan(confidence) else round(confidence, 4),
                    status=table.status_of(item),
                    folder=folder,
                    taken=record.taken,
                )
                yield item, file, row
