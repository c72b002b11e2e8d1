"""A session's objects at one moment, to be listed on any thread."""

import math
from dataclasses import dataclass

import numpy as np

from fsl_desktop.engine.library.item_table import ItemTable
from fsl_desktop.engine.objects.shown import Objects
from fsl_desktop.engine.output.results import Results, Selection
from fsl_desktop.engine.session import Session
from fsl_desktop.errors import FslError
from fsl_desktop.exchange.formats import ObjectFormat
from fsl_desktop.exchange.rows import BoxedItem, ExportItem, ObjectRow
from fsl_desktop.exchange.splits import Shares
from fsl_desktop.project.records import Status
from fsl_desktop.support.arrays import Array, ids
from fsl_desktop.support.progress import Reporter, checked


@dataclass(frozen=True, eq=False)
class _Pictures(Selection):
    def among(self, table: ItemTable) -> Array:
        return table.mask(ids() if self.within is None else self.within)


def counts_objects(session: Session) -> bool:
    """Whether that is all that the project does."""
    project = session.project
    if not project.boxes or any(each.classes for each in project.decisions.values()):
        return False
    return not (session.learning.combination.has_words and project.picture_classes)


def why_no_objects(session: Session) -> str:
    project = session.project
    if all(project.is_excluded(i) or not len(e.classes) for i, e in project.boxes.items()):
        return "No object has a class yet. Box a few, or import named boxes."
    return session.finding.problem


def pictures_for(session: Session, selection: Selection, kind: ObjectFormat) -> Array:
    table, boxes = session.table, session.project.boxes
    outside = table.is_boxed & selection.outside & ~table.has(Status.EXCLUDED)
    chosen = outside | (session.objects.searchable if kind.holds_clips else session.objects.stills)
    if selection.within is not None:
        chosen &= table.mask(selection.within)
    if kind.wants_whole_pictures and Status.PREDICTED not in selection.statuses:
        chosen &= table.mask(ids(item for item, each in boxes.items() if each.is_complete))
    return np.flatnonzero(chosen)


class ObjectResults:
    """Made on the owner's thread. The selection's statuses and confidence choose among objects."""

    def __init__(self, session: Session, selection: Selection, kind: ObjectFormat) -> None:
        project, objects = session.project, session.objects
        if problem := why_no_objects(session):
            raise FslError(problem)
        self._complete = {item for item, each in project.boxes.items() if each.is_complete}
        items = pictures_for(session, selection, kind)
        self._found = {
            item: (objects.objects_in(item), objects.size_of(item)) for item in items.tolist()
        }
        self._names = {key: each.name for key, each in project.classes.items()}
        self.classes = [self._names[key] for key in sorted(project.boxed_classes)]
        self._results, self._selection = Results(session, _Pictures(within=items)), selection

    def pictures(self, reporter: Reporter, shares: Shares = ()) -> list[BoxedItem]:
        return [*self.by_item(reporter, shares).values()]

    def by_item(self, reporter: Reporter, shares: Shares = ()) -> dict[int, BoxedItem]:
        found = {}
        for item, row in checked(
            self._results.rows_by_item(reporter.check).items(), reporter.check
        ):
            objects, size = self._found[item]
            status = Status.CONFIRMED if item in self._complete else Status.PREDICTED
            is_known = size or item in self._complete
            row = row._replace(status=status if is_known else Status.UNREADABLE)
            entry = ExportItem(row, self._results.sources(item, row), False)
            found[item] = BoxedItem(entry, size, self._rows(objects) if is_known else [])
        labels = {
            item: [e.label for e in each.objects] for item, each in found.items() if each.size
        }
        for item, split in self._results.splits(labels, shares, reporter).items():
            entry = found[item].item
            found[item] = found[item]._replace(
                item=entry._replace(row=entry.row._replace(split=split))
            )
        return found

    def _rows(self, objects: Objects) -> list[ObjectRow]:
        chances, wanted = (objects.confidences * objects.probabilities).tolist(), self._selection
        rows = (
            ObjectRow(
                self._names.get(key, ""), tuple(edges), None if math.isnan(chance) else chance
            )
            for key, edges, chance in zip(
                objects.classes, objects.edges.tolist(), chances, strict=True
            )
        )
        return [
            each
            for each in rows
            if each.status in wanted.statuses
            and round(each.confidence or 1, 4) >= wanted.least_confidence
        ]
