"""Choosing what to export, and in which format."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QCheckBox, QFormLayout, QGridLayout, QProgressBar, QWidget

from fsl_desktop.engine.jobs.workers import Job
from fsl_desktop.engine.library.item_table import Kind
from fsl_desktop.engine.output import problems
from fsl_desktop.engine.output.exporting import (
    Export,
    changed_labels,
    why_not_exported,
)
from fsl_desktop.engine.output.model_export import why_no_heat_output
from fsl_desktop.engine.output.object_results import pictures_for
from fsl_desktop.engine.output.results import Results, Selection
from fsl_desktop.engine.output.trap_export import NO_TIMES, has_times
from fsl_desktop.exchange.camera_traps.study import Study
from fsl_desktop.exchange.formats import (
    EVERY_FORMAT,
    EXPORTABLE,
    FORMATS,
    OBJECT_FORMATS,
    Format,
    ModelFormat,
    ObjectFormat,
    Option,
    TrapFormat,
)
from fsl_desktop.exchange.splits import USUAL, Shares
from fsl_desktop.gui import preferences
from fsl_desktop.gui.browser.tiles import STATUS_NAMES
from fsl_desktop.gui.dialogs.scope_combo import ScopeCombo
from fsl_desktop.gui.dialogs.study_panel import StudyPanel
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import file_dialogs, theme
from fsl_desktop.gui.widgets.event_gap import EventGap
from fsl_desktop.gui.widgets.notes_panel import NotesPanel
from fsl_desktop.gui.widgets.panel import Panel
from fsl_desktop.gui.widgets.value_combo import ValueCombo
from fsl_desktop.project.records import Status
from fsl_desktop.support.arrays import ids
from fsl_desktop.support.formatting import counted
from fsl_desktop.support.progress import Progress, Reporter

_JOB = "export"
_ROWS = (Option.SPLIT, Option.EVENTS, Option.DETAILS, Option.HEAT_MAP)
_SPLITS: dict[Shares, str] = {
    (): "None",
    USUAL: "80% train, 20% val. Copies and bursts stay together.",
    (70, 15, 15): "70% train, 15% val, 15% test. Copies and bursts stay together.",
}
_CSV_KINDS = {"CSV for spreadsheets (*.csv)": "csv", "CSV for programs (*.csv)": "csv"}


class ExportPanel(Panel):
    """Closing it cancels an export under way."""

    def __init__(self, controller: ProjectController, parent: QWidget, within: ScopeCombo) -> None:
        super().__init__(parent, "Export")
        self._controller, self._window, self.within = controller, parent, within
        self._waiting: Export | None = None  # for the final fit
        self.format = ValueCombo[Format]("Format")
        has_labels = controller.project.decisions or not controller.counts_objects
        kinds: dict[str, Format] = {**FORMATS} if has_labels else {}
        if controller.project.boxes:
            both = {n: e for n, e in FORMATS.items() if isinstance(e, TrapFormat | ModelFormat)}
            kinds |= OBJECT_FORMATS | both
        self.format.offer(
            (each.title, each, None)
            for each in kinds.values()
            if each.name != "changes" or controller.project.first_labels
        )
        self.format.separate(type)
        usual = kinds["counts" if controller.counts_objects else "csv"]
        self.format.choose(kinds.get(preferences.recall("export format", ""), usual))
        self._about = theme.label(role="muted", wrap=True)
        self.statuses = {status: QCheckBox() for status in EXPORTABLE}
        self.outside = QCheckBox("Examples from outside the folders")
        self.details = QCheckBox("Details: subfolder, burst and time in video")
        self.heat_map = QCheckBox("Give the heat map as a third output")
        self.split, self.events = ValueCombo[Shares]("Split"), EventGap()
        self.confidence, self._least = theme.slider("Least confidence", 99), theme.label()
        self._least.setMinimumWidth(self.fontMetrics().horizontalAdvance("99% or more") + 4)
        self.summary = theme.label(role="strong", wrap=True)
        self.bar = QProgressBar(textVisible=False)
        self.go = theme.button("Export…", self._begin, "primary")
        self.go.setDefault(True)
        self._form = self._lay_out()
        self.format.activated.connect(self._use_defaults)
        for box in (*self.statuses.values(), self.outside):
            box.clicked.connect(self._show)
        self.confidence.valueChanged.connect(self._show)
        within.activated.connect(self._show)
        self.finished.connect(self._cancel)
        controller.changed.connect(self._show)
        controller.pumped.connect(self._step)
        self.fill(self._form, self.summary, self.bar, buttons=(self.go,), width=560)
        self._use_defaults()

    def _lay_out(self) -> QFormLayout:
        boxes = QGridLayout()
        boxes.setVerticalSpacing(6)
        for place, box in enumerate(self.statuses.values()):
            boxes.addWidget(box, *divmod(place, 2))
        boxes.addWidget(self.outside, len(self.statuses), 0, 1, 2)
        form = QFormLayout()
        form.setVerticalSpacing(8)
        form.addRow("&Format", self.format)
        form.addRow("", self._about)
        form.addRow("&Images", self.within)
        form.addRow("Include", boxes)
        form.addRow("Confidence", theme.row(self.confidence, self._least))
        form.addRow("&Split", self.split)
        form.addRow("", self.events)
        form.addRow("", self.details)
        form.addRow("", self.heat_map)
        return form

    @property
    def _chooses(self) -> bool:
        """Whether the format lets a person choose the statuses."""
        return bool(self.format.value.statuses) and self.format.value.name != "changes"

    @property
    def _is_of_objects(self) -> bool:
        kind = self.format.value
        is_counted = isinstance(kind, TrapFormat) and self._controller.counts_objects
        return is_counted or isinstance(kind, ObjectFormat)

    def _why_not(self, is_timed: bool, kind: Format, selection: Selection | None = None) -> str:
        if isinstance(kind, TrapFormat) and not is_timed:
            return NO_TIMES
        selection = selection or replace(self._selection(), statuses=kind.statuses)
        return why_not_exported(self._controller.session, kind, selection)

    def start_as(self, name: str) -> None:
        """With its usual choices, so that only the place is asked for."""
        self.format.choose(EVERY_FORMAT[name])
        self._use_defaults()
        if self.go.isEnabled():
            self._begin()

    def _use_defaults(self) -> None:
        kind = self.format.value
        options = {*kind.options}
        if why_no_heat_output(self._controller.session.learning.fit):
            options.discard(Option.HEAT_MAP)
        for box in (self.heat_map, self.events.wanted):
            box.setChecked(False)
        self.split.offer(
            (text, e, None) for e, text in _SPLITS.items() if e or not kind.always_splits
        )
        self.split.choose(())
        shown = bool(kind.statuses), self._chooses, self._chooses, *(e in options for e in _ROWS)
        for row, is_shown in enumerate(shown, 2):
            self._form.setRowVisible(row, is_shown)
        for status, box in self.statuses.items():
            box.setChecked(status in kind.statuses)
        self.outside.setChecked(Selection.usual(kind, self._controller.project).outside)
        self._about.setText(kind.about)
        self.go.setText("Export…" if kind.needs_place else "Write the sidecars")
        self._show()

    def _selection(self) -> Selection:
        statuses = tuple(status for status, box in self.statuses.items() if box.isChecked())
        return Selection(
            statuses, self.confidence.value() / 100, self.outside.isChecked(), self.within.items
        )

    def _show(self) -> None:
        table, selection = self._controller.table, self._selection()
        least, is_model = self.confidence.value(), not self.format.value.statuses
        is_of_objects = self._is_of_objects
        for status, box in self.statuses.items():
            if is_of_objects:
                name = "Unknown" if status is Status.UNKNOWN else STATUS_NAMES[status]
                box.setText(f"{name} boxes")
                is_of_boxes = status in OBJECT_FORMATS["objects"].possible
                box.setVisible(is_of_boxes and status in self.format.value.possible)
                continue
            count = replace(selection, statuses=(status,)).among(table).sum()
            box.setText(f"{STATUS_NAMES[status]} ({count:,})")
            is_there = replace(selection, statuses=(status,), least_confidence=0).among(table).any()
            box.setVisible(
                bool(is_there) and status in self.format.value.possible and self._chooses
            )
        why_not = partial(self._why_not, has_times(self._controller.session))
        self.format.disable(why_not)
        self.outside.setVisible(
            not (is_model or isinstance(self.format.value, TrapFormat))
            and ((table.has(Status.CONFIRMED) | table.is_boxed) & ~table.listed).any().item()
        )
        self._least.setText(f"{least}% or more" if least else "Any")
        if self._is_busy:
            return
        count, text = self._describe_model() if is_model else self._describe(selection)
        problem = why_not(self.format.value, selection)
        self.summary.setText(problem or text)
        self.go.setEnabled(bool(count) and not problem)
        self.bar.hide()
        self.fit_height()

    def _describe_model(self) -> tuple[int, str]:
        if fit := self._controller.session.learning.fit:
            return 1, f"A model of {counted(len(fit.classes), 'class', 'classes')}."
        if self._controller.counts_objects:
            kinds = counted(len(self._controller.project.boxed_classes), "kind")
            return 1, f"A model that finds {kinds} of object."
        return 0, "Add examples first."

    def _describe(self, selection: Selection) -> tuple[int, str]:
        project, table = self._controller.project, self._controller.table
        if self._is_of_objects:
            kind = OBJECT_FORMATS.get(self.format.value.name, OBJECT_FORMATS["counts"])
            count = len(pictures_for(self._controller.session, selection, kind))
            return count, f"The objects of {counted(count, 'picture')} will be exported."
        chosen = selection.for_format(self.format.value, project).among(table)
        if self.format.value.name == "changes":
            count = int(chosen[ids(changed_labels(project))].sum()) if project.first_labels else 0
            return count, f"{counted(count, 'change')} will be listed."
        is_data_set = self.format.value.is_data_set
        clips = int((table.kind[chosen] == Kind.CLIP).sum()) * is_data_set
        outside = [] if is_data_set else np.flatnonzero(chosen & ~table.listed).tolist()
        fileless = sum(project.file_of(key).was_never_on_disk for key in outside)
        waiting = int((table.listed & table.has(Status.WAITING)).sum())
        count = int(chosen.sum()) - fileless
        sentences = [
            f"{counted(count, 'image')} will be exported.",
            clips and f"Each clip ({clips:,}) goes out as its deciding frame.",
            waiting and f"{waiting:,} with no label yet will not.",
            fileless and f"Only a training set can hold the {fileless:,} with no file.",
        ]
        return count, " ".join(each for each in sentences if each)

    @property
    def _is_busy(self) -> bool:
        return bool(self._waiting) or self._controller.exports.busy(_JOB)

    def _begin(self) -> None:
        if not (isinstance(kind := self.format.value, TrapFormat) and kind.needs_deployments):
            return self._choose_place()
        results = Results(
            self._controller.session, Selection(tuple(Status), within=self.within.items)
        )
        return self._controller.background.submit(
            "cameras",
            lambda job: results.rows(job.check),
            lambda rows: StudyPanel(self._controller, self, rows, self._choose_place).show(),
        )

    def _choose_place(self) -> None:
        kind, project = self.format.value, self._controller.project
        path = project.path
        name, title = path.stem if path else "labels", f"Export: {kind.title}"
        if not kind.needs_place:
            self.export_to(next(iter(project.regions()), Path.home()))
        elif kind.suffix:
            kinds = _CSV_KINDS if kind.statuses else {"ONNX model (*.onnx)": kind.suffix}
            kinds = {"CSV (*.csv)": "csv"} if isinstance(kind, TrapFormat) else kinds
            if chosen := file_dialogs.new_file(self, title, f"{name}.{kind.suffix}", kinds):
                self.export_to(chosen[0], for_excel=chosen[1] == next(iter(_CSV_KINDS)))
        elif folder := file_dialogs.new_folder(
            self, title, f"{name} {kind.name}", project.regions()
        ):
            self.export_to(folder)

    def export_to(self, path: Path, for_excel: bool = False) -> None:
        """The file dialog has asked about replacing."""
        preferences.remember("export format", self.format.value.name)
        path = problems.sparing_earlier(self._controller.session, path)
        extras = self.details.isChecked(), self.heat_map.isChecked(), self.split.value
        traps = self.events.minutes, Study.of(self._controller.project)
        job = Export(self.format.value, path, self._selection(), True, for_excel, *extras, *traps)
        self._waiting = job
        if job.needs_objects(self._controller.session):
            self._report(Progress("Waiting until every picture has been searched"))
            return self._controller.when_searched(
                self._start if self._is_of_objects else self._await_answers
            )
        return self._await_answers()

    def _await_answers(self) -> None:
        is_improving = self._controller.session.learning.may_improve
        self._report(Progress("Waiting for the final answers" if is_improving else "Exporting"))
        return self._controller.when_final(self._start, improved=True)

    def _step(self) -> None:
        if self.bar.isVisible() and not self._is_busy:  # it failed, and the window says why
            self._show()

    def _cancel(self) -> None:
        self._waiting = None
        self._controller.exports.cancel(_JOB)
        self._controller.background.cancel("cameras")
        for form in self.findChildren(StudyPanel):
            form.close()  # which keeps what was typed

    def _start(self) -> None:
        export, self._waiting = self._waiting, None
        if export is None:
            return
        work, notes = export.prepare(self._controller.session), list[str]()

        def run(job: Job) -> str:
            report: Callable[[Progress], None] = partial(job.post, self._report)
            return work(Reporter(report, notes.append, job.check))

        def done(summary: str) -> None:
            self._controller.wrote.emit(summary, export.path)
            self.close()
            if notes:
                NotesPanel(self._window, "Export", summary, notes).show()

        self._controller.exports.submit(_JOB, run, done)

    def _report(self, progress: Progress) -> None:
        counts = f": {progress.done:,} of {progress.total:,}" if progress.total else "…"
        self.summary.setText(f"{progress.activity}{counts}  Closing this cancels it.")
        self.bar.setRange(0, progress.total)
        self.bar.setValue(progress.done)
        self.bar.show()
        self.go.setEnabled(False)
