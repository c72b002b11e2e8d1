"""A session's labels at one moment, to be listed on any thread."""

import itertools
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fsl_desktop.abilities import Feature
from fsl_desktop.engine.browsing.split_groups import split_groups
from fsl_desktop.engine.library.item_table import ItemTable
from fsl_desktop.engine.session import Session
from fsl_desktop.errors import FslError
from fsl_desktop.exchange.formats import EXPORTABLE, Format
from fsl_desktop.exchange.rows import ExportItem, Row
from fsl_desktop.exchange.splits import Member, Shares, splits_of
from fsl_desktop.media.find import natural_order
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Status
from fsl_desktop.project.sources import PictureSources
from fsl_desktop.support.arrays import Array, chunks, ids
from fsl_desktop.support.progress import Check, Reporter, checked, sorted_order


@dataclass(frozen=True, eq=False)
class Selection:
    statuses: tuple[Status, ...] = EXPORTABLE
    least_confidence: float = 0.0  # for the labels that have one
    outside: bool = False  # whether examples from outside the folders count too
    within: Array | None = None  # the only items that count, if it is limited

    @classmethod
    def usual(cls, kind: Format, project: Project) -> "Selection":
        """A table is about the folders, if there are any. A data set wants every example."""
        return cls(kind.statuses, outside=kind.is_data_set or not project.shown_folders())

    def for_format(self, kind: Format, project: Project) -> "Selection":
        """Where an image may have several labels, a person's "no label" is an answer like any."""
        has_lists = Feature.SEVERAL_LABELS in kind.works_with & project.policy.features
        is_wanted = kind.is_data_set and has_lists and Status.CONFIRMED in self.statuses
        return replace(self, statuses=(*self.statuses, Status.NONE)) if is_wanted else self

    def among(self, table: ItemTable) -> Array:
        """A mask over image ids."""
        there = table.listed | (table.has(Status.CONFIRMED) & self.outside)
        chosen: Array = there & table.has(*self.statuses)
        if self.within is not None:
            chosen &= table.mask(self.within)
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
        self.allows_several = project.policy.allows_several
        # Only the owner may read the project's copies, which stand in for files that have gone.
        examples = self._items[table.has(Status.CONFIRMED)[self._items]].tolist()
        missing, self._stand_ins = session.folders.missing, {}
        for item in examples:
            file = project.file_of(item)
            at_risk = not table.listed[item] or file.folder in missing
            if at_risk and not PictureSources(file, project.path_of(file)).unchanged_path:
                self._stand_ins[item] = project.store.value("copies", item)

    def rows(self, check: Check = lambda: None, details: bool = False) -> list[Row]:
        return list(self.rows_by_item(check, details).values())

    def rows_by_item(self, check: Check, details: bool = False) -> dict[int, Row]:
        """With `details`, bursts are numbered even where the project does not group them."""
        rows = dict(self._listed(self._ordered(check), check))
        if details:
            bursts, numbers = self._state.bursts.firsts, dict[int, int]()
            for item in filter(bursts.__getitem__, rows):
                rows[item] = rows[item]._replace(
                    burst=numbers.setdefault(bursts[item], len(numbers) + 1)
                )
        return rows

    def sources(self, item: int, row: Row) -> PictureSources:
        file = self._state.files[int(self._state.items.file[item])]
        path = Path(row.folder, row.file_name) if row.folder and file.present else None
        tones = self._tones.for_file(file.path)
        return PictureSources(file, path, self._stand_ins.get(item), tones, row.time_in_video)

    def entries(self, reporter: Reporter, shares: Shares = ()) -> list[ExportItem]:
        entries = {
            item: ExportItem(row, self.sources(item, row), self.allows_several)
            for item, row in self.rows_by_item(reporter.check).items()
        }
        # Now, or a class could lose its only image of one split.
        for item, (row, sources, _) in [*entries.items()] * bool(shares):
            if not (sources.copy or (sources.path and sources.path.is_file())):
                reporter.notify(f"Left out {row.file_name}: its file has gone.")
                del entries[item]
        splits = self.splits({item: e.row.labels for item, e in entries.items()}, shares, reporter)
        return [e._replace(row=e.row._replace(split=splits[item])) for item, e in entries.items()]

    def splits(
        self, labels: Mapping[int, Sequence[str]], shares: Shares, reporter: Reporter
    ) -> dict[int, str]:
        """By item, as their labels are."""
        if not (shares and labels):
            return dict.fromkeys(labels, "")
        groups = split_groups(self._state, items := ids(labels), reporter.check).tolist()
        members = [*map(Member, labels.values(), groups, self._state.bursts.firsts[items].tolist())]
        return dict(zip(labels, splits_of(members, shares, reporter.notify), strict=True))

    def _place(self, folder: int | None, path: str) -> tuple[str, str]:
        return (self._folders[folder].path, path) if folder else os.path.split(path)

    def _ordered(self, check: Check) -> Array:
        files, keys = self._state.files, self._state.items.file[self._items]
        places = map(self._place, files.folder[keys].tolist(), files.path[keys])
        names = [f"{folder}\0{natural_order(name)}" for folder, name in checked(places, check)]
        return self._items[sorted_order(names, check)]

    def _listed(self, items: Array, check: Check) -> Iterator[tuple[int, Row]]:
        state, table = self._state, self._state.table
        for part in chunks(len(items), 256):
            check()
            some = items[part]
            files, times = state.files.records(state.items.file[some]), state.times(some).tolist()
            for item, file, taken in zip(some.tolist(), files, times, strict=True):
                confidence, moment = float(table.confidence[item]), float(table.moment[item])
                folder, name = self._place(file.folder, file.path)
                row = Row(
                    file_name=name,
                    labels=tuple(self._classes[key].name for key in sorted(table.labels_of(item))),
                    confidence=None if math.isnan(confidence) else round(confidence, 4),
                    status=table.status_of(item),
                    folder=folder,
                    taken=taken.isoformat() if taken else "",
                    time_in_video=None if math.isnan(moment) else round(moment, 2),
                )
                yield item, row


def items_under(session: Session, folder: Path) -> Array:
    """The items in one of the project's folders, or in a subfolder of one. A name will do."""
    project = session.project
    shown = {Path(each.path): key for key, each in project.shown_folders().items()}
    named = [root for root in shown if root.name == str(folder)]
    places = [
        folder.resolve(),
        *named * (len(named) == 1),
        *(root / folder for root in shown if len(shown) == 1),
    ]
    for place, (root, key) in itertools.product(places, shown.items()):
        if (
            place.is_relative_to(root)
            and ".." not in place.parts
            and (place == root or place.is_dir())
        ):
            items = np.flatnonzero(
                session.table.listed & (project.files.folder[project.items.file] == key)
            )
            start = "".join(f"{part}/" for part in place.relative_to(root).parts)
            paths = project.files.path[project.items.file[items]]
            return np.compress([path.startswith(start) for path in paths], items)
    known = ", ".join(map(str, shown)) or "none"
    raise FslError(f"{folder} is not in the project. Its folders are: {known}.")
