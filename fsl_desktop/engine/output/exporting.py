"""Exporting from a session: what is noted on the owner's thread, and the work that follows."""

import importlib
from collections.abc import Callable, Mapping, Sized
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from fsl_desktop.embedding.combination import Combination
from fsl_desktop.engine.output import model_export, trap_export
from fsl_desktop.engine.output.object_results import ObjectResults, counts_objects, why_no_objects
from fsl_desktop.engine.output.places import check_file, check_folder
from fsl_desktop.engine.output.problems import require_folders
from fsl_desktop.engine.output.results import Results, Selection
from fsl_desktop.engine.session import Session
from fsl_desktop.errors import FslError
from fsl_desktop.exchange import splits
from fsl_desktop.exchange.camera_traps import package_writer, record_table
from fsl_desktop.exchange.camera_traps.study import Study
from fsl_desktop.exchange.camera_traps.survey import TrapSurvey
from fsl_desktop.exchange.formats import (
    DECIDED,
    Format,
    KeywordFormat,
    ModelFormat,
    ObjectFormat,
    TrapFormat,
)
from fsl_desktop.exchange.rows import ExportItem
from fsl_desktop.exchange.writers import csv_table, object_tables
from fsl_desktop.exchange.writers.copies import Copier
from fsl_desktop.media.find import is_video
from fsl_desktop.methods.label_policy import label_policy
from fsl_desktop.project import model_choice, settings
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import FirstLabel, Status
from fsl_desktop.support.formatting import counted, quoted
from fsl_desktop.support.paths import atomic_folder, writing
from fsl_desktop.support.progress import Reporter

Work = Callable[[Reporter], str]  # for any thread; returns a sentence on what it wrote
_NONE_AT_HAND = "None of the images can be read. Is their drive plugged in?"


@dataclass(frozen=True)
class Export:
    """From `details` on, each choice is for the formats that declare its `Option`."""

    format: Format
    path: Path  # for a format that needs no place, where to look afterwards
    selection: Selection
    overwrite: bool = False
    for_excel: bool = False
    details: bool = False
    with_heat_map: bool = False  # as the model's third output
    split: splits.Shares = ()
    minutes: float | None = None  # between independent events
    study: Study = field(default_factory=Study)

    def check(self, session: Session) -> None:
        """Refuse what cannot be written, or a place that cannot take it, before the work."""
        if problem := why_not_exported(session, self.format, self.selection):
            raise FslError(problem)
        if isinstance(self.format, TrapFormat):
            trap_export.require_places(self.format, self.study)
        if self.format.suffix:
            check_file(self.path, self.format.suffix, self.overwrite)
        elif self.format.needs_place:
            check_folder(self.path, session.project.regions() if self.format.statuses else ())

    def needs_objects(self, session: Session) -> bool:
        """Whether they must have been found before it is prepared."""
        if isinstance(self.format, ModelFormat):
            return counts_objects(session)
        is_counted = isinstance(self.format, TrapFormat) and not why_no_objects(session)
        return is_counted or isinstance(self.format, ObjectFormat)

    def prepare(self, session: Session) -> Work:
        self.check(session)
        kind, project = self.format, session.project
        if isinstance(kind, ModelFormat):
            return model_export.prepare(
                session, kind, self.path, self.overwrite, self.with_heat_map
            )
        require_folders(session, self.path)
        if isinstance(kind, ObjectFormat):
            return partial(self._objects, ObjectResults(session, self.selection, kind))
        if isinstance(kind, TrapFormat):
            make = trap_export.prepare(session, kind, self.selection, self.study, self.minutes)
            return lambda reporter: self._records(make(reporter))
        results = Results(session, self.selection.for_format(kind, project))
        if isinstance(kind, KeywordFormat):
            names = {each.name for each in project.classes.values()}
            return partial(self._keywords, kind, results, settings.keyword_parent(project), names)
        if kind.name == "changes":
            return partial(self._changes, results, changed_labels(project))
        if kind.module:
            return lambda reporter: self._copies(self._entries(results, reporter), reporter)
        return partial(self._table, results)

    @property
    def _shares(self) -> splits.Shares:
        return self.split or splits.USUAL * self.format.always_splits

    def _table(self, results: Results, reporter: Reporter) -> str:
        listed = results.rows_by_item(reporter.check, self.details)
        labels = {item: row.labels for item, row in listed.items() if row.folder and row.labels}
        split_of = results.splits(labels, self.split, reporter)
        rows = [e._replace(split=split_of.get(item, "")) for item, e in listed.items() if e.folder]
        if pictures := len(listed) - len(rows):
            reporter.notify(
                f"Left out {counted(pictures, 'example')} with no file, such as camera frames. "
                "Class folders can hold them."
            )
        if clips := sum(is_video(row.file_name) for row in rows):
            reporter.notify(
                f"Each clip is one row ({clips:,}). The details say which moment decided it."
            )
        lines = csv_table.lines_of(rows, self.details, results.allows_several, bool(self.split))
        csv_table.write(lines, self.path, self.overwrite, self.for_excel)
        return f"Wrote {counted(len(rows), 'row')} to {self.path}."

    def _changes(self, results: Results, changes: Mapping[int, str], reporter: Reporter) -> str:
        lines = [
            (
                csv_table.path_cell(row.file_name),
                csv_table.text_cell(changes[item]),
                csv_table.text_cell(csv_table.joined(row.labels) if row.status in DECIDED else ""),
                row.status if row.status in (*DECIDED, Status.NONE, Status.EXCLUDED) else "removed",
                row.folder,
            )
            for item, row in results.rows_by_item(reporter.check).items()
            if item in changes
        ]
        header = ("file_name", "was", "label", "status", "folder")
        csv_table.write([header, *lines], self.path, self.overwrite, self.for_excel)
        return f"Wrote {counted(len(lines), 'change')} to {self.path}."

    def _entries(self, results: Results, reporter: Reporter) -> list[ExportItem]:
        if not (entries := results.entries(reporter, self._shares)):
            wanted = " or ".join(self.selection.statuses)
            raise FslError(f"There is nothing to export: no image is {wanted} at that confidence.")
        return entries

    def _keywords(
        self,
        kind: KeywordFormat,
        results: Results,
        parent: str,
        names: set[str],
        reporter: Reporter,
    ) -> str:
        from fsl_desktop.exchange.keywords.writing import KeywordWriter  # which is slow to load

        writer = KeywordWriter(self._entries(results, reporter), parent, names, reporter)
        if not kind.needs_place:
            with writing(self.path):
                return f"Wrote keywords beside {counted(writer.own_sidecars(), 'picture')}."
        with writing(self.path), atomic_folder(self.path) as draft:
            if not (
                count := (writer.copies if kind.copies_pictures else writer.new_sidecars)(draft)
            ):
                raise FslError(_NONE_AT_HAND)
        return f"Wrote the keywords of {counted(count, 'picture')} to {self.path}."

    def _records(self, survey: TrapSurvey) -> str:
        if self.format.suffix:
            lines = [*record_table.lines_of(survey)]
            csv_table.write(lines, self.path, self.overwrite)
            return f"Wrote {counted(len(lines) - 1, 'record')} to {self.path}."
        with writing(self.path), atomic_folder(self.path) as draft:
            package_writer.write(survey, draft)
        pictures = counted(len({each.item for each in survey.records}), "picture")
        return f"Wrote the observations of {pictures} to {self.path}."

    def _objects(self, results: ObjectResults, reporter: Reporter) -> str:
        pictures = results.pictures(reporter, self._shares)
        count = sum(len(each.objects) for each in pictures)
        if lost := [each.item.row.file_name for each in pictures if not each.size]:
            reporter.notify(
                f"{counted(len(lost), 'picture')} could not be searched: {quoted(lost)}."
            )
        if not self.format.module:
            lines = object_tables.object_lines(pictures)
            if self.format.name == "counts":
                lines = object_tables.count_lines(pictures, results.classes)
            csv_table.write(lines, self.path, self.overwrite, self.for_excel)
            objects, among = counted(count, "object"), counted(len(pictures), "picture")
            return f"Wrote {objects} in {among} to {self.path}."
        if not count:
            raise FslError(
                "There is nothing to export. Mark some pictures complete, or add the model's boxes "
                "(--include-predicted)."
            )
        return self._copies([each for each in pictures if each.size], reporter, results.classes)

    def _copies(self, entries: Sized, reporter: Reporter, *more: object) -> str:
        writer = importlib.import_module(f"fsl_desktop.exchange.writers.{self.format.module}")
        with writing(self.path), atomic_folder(self.path) as draft:
            writer.write(entries, *more, copier := Copier(draft, len(entries), reporter))
            if not copier.written:
                raise FslError(_NONE_AT_HAND)
        if copier.reduced:
            reporter.notify(
                f"The project's reduced copy stands in for {counted(copier.reduced, 'example')} "
                "whose file has gone or changed."
            )
        if copier.clips:
            reporter.notify(
                f"Each clip ({copier.clips:,}) went out as one picture: its deciding frame."
            )
        converted = f", {copier.converted:,} of them converted" if copier.converted else ""
        return f"Wrote {counted(copier.written, 'image')} to {self.path}{converted}."


def why_not_exported(session: Session, kind: Format, selection: Selection) -> str:
    """A data set is of the labels as they are, so only the images that go out count."""
    if isinstance(kind, ObjectFormat):
        return why_no_objects(session)
    if isinstance(kind, ModelFormat):
        return model_export.why_not(session, kind)
    chosen, table = model_choice.combination(session.project), session.table
    has_several = bool(table.others[selection.among(table)].any())
    # With no method, since a project's may have been outgrown.
    return Combination(chosen.backbone, policy=label_policy(has_several)).why_not(kind.abilities)


def changed_labels(project: Project) -> dict[int, str]:
    """By item, the imported labels that no longer stand."""
    if not project.first_labels:
        raise FslError("This project has no imported labels, so there are no changes to list.")
    return {
        item: first.names
        for item, first in project.first_labels.items()
        if item not in project.decisions
        or FirstLabel.key_of(project.decisions[item].classes) != first.classes
    }
