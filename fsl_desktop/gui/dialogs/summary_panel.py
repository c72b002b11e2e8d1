"""The summary as a table whose cells open their images, and saving it."""

import time
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QCheckBox, QTableWidget, QTableWidgetItem, QWidget

from fsl_desktop.engine.browsing.query import Query
from fsl_desktop.engine.jobs.workers import Job
from fsl_desktop.engine.output import summarising
from fsl_desktop.engine.output.object_results import why_no_objects
from fsl_desktop.engine.output.problems import sparing_earlier
from fsl_desktop.engine.output.trap_export import has_times
from fsl_desktop.errors import FslError
from fsl_desktop.exchange.reports import forms
from fsl_desktop.exchange.reports.summary import GROUPINGS, NOTES, Counts, Summary
from fsl_desktop.gui import preferences
from fsl_desktop.gui.dialogs.scope_combo import ScopeCombo
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import file_dialogs, theme
from fsl_desktop.gui.widgets.event_gap import EventGap
from fsl_desktop.gui.widgets.panel import Panel
from fsl_desktop.support.progress import Reporter

_MOST_ROWS = 2000
_KINDS = {"Report (*.html)": "html", "Excel workbook (*.xlsx)": "xlsx", "CSV table (*.csv)": "csv"}
_EVERY = 1.5  # seconds


class SummaryPanel(Panel):
    def __init__(self, controller: ProjectController, parent: QWidget, within: ScopeCombo) -> None:
        super().__init__(parent, "Summary")
        self._controller, self.within = controller, within
        chosen = preferences.recall("summary by", "subfolder").split()
        self.boxes = {name: QCheckBox(name) for name in GROUPINGS}
        for name, box in self.boxes.items():
            box.setChecked(name in chosen)
            box.clicked.connect(self._count)
        self.objects = QCheckBox("Count objects")
        self.objects.setChecked(
            controller.counts_objects and bool(controller.project.boxed_classes)
        )
        self.objects.clicked.connect(self._count)
        self.events = EventGap()
        self.events.changed.connect(self._count)
        self.cells = QTableWidget()
        self.cells.setAccessibleName("Counts")
        self.cells.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.cells.setTabKeyNavigation(False)
        self.cells.setMinimumHeight(280)
        self.cells.verticalHeader().hide()
        self.cells.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.cells.horizontalHeader().setMinimumSectionSize(76)
        self.note, self.trust = theme.label(role="muted"), theme.label(wrap=True)
        self.save = theme.button("Save…", self._choose_place, "primary")
        self._queries: dict[tuple[int, int], Query] = {}
        self._counted: object = None
        self._due = 0.0
        for opened in (self.cells.cellClicked, self.cells.cellActivated):
            opened.connect(self._open_cell)
        within.activated.connect(self._count)
        controller.pumped.connect(self._keep_up)
        self.finished.connect(lambda: controller.background.cancel("summary"))
        top = theme.row(within, theme.label("by"), *self.boxes.values(), self.objects, spacing=10)
        self.fill(
            top, self.events, self.cells, self.note, self.trust, buttons=[self.save], width=760
        )
        self.events.setVisible(has_times(controller.session))
        self.objects.setVisible(bool(controller.project.boxed_classes))

    @property
    def _is_of_objects(self) -> bool:
        return self.objects.isChecked() and bool(self._controller.project.boxed_classes)

    @property
    def _by(self) -> tuple[str, ...]:
        return tuple(name for name, box in self.boxes.items() if box.isChecked())

    def _keep_up(self) -> None:
        is_due = time.monotonic() > self._due and not self._controller.background.busy("summary")
        if is_due and self.isVisible() and self._counted != self._controller.session.versions:
            self._count()

    def _count(self) -> None:
        self._counted = replace(self._controller.session.versions)
        self._due = time.monotonic() + _EVERY
        preferences.remember("summary by", " ".join(self._by))
        make = summarising.prepare(
            self._controller.session,
            self._by,
            self.within.items,
            self._is_of_objects,
            self.events.minutes,
        )

        def work(job: Job) -> tuple[Summary, Counts]:
            summary = make(job.check)
            return summary, summary.counts()

        self._controller.background.submit("summary", work, lambda made: self._show(*made))

    def _show(self, summary: Summary, counts: Counts) -> None:
        groups = list(counts.items())[:_MOST_ROWS] * bool(summary.by)
        groups.append((("All", *[""] * (len(summary.by) - 1)), summary.totals))
        headings = [*(summary.by or [""]), *summary.totals]
        self._queries = {}
        self.cells.clear()
        self.cells.setRowCount(len(groups))
        self.cells.setColumnCount(len(headings))
        self.cells.setHorizontalHeaderLabels(
            [self.fontMetrics().elidedText(e, Qt.TextElideMode.ElideMiddle, 220) for e in headings]
        )
        for row, (group, by_label) in enumerate(groups):
            for column, text in enumerate(group):
                self.cells.setItem(
                    row, column, QTableWidgetItem(text or "–" * (by_label is not summary.totals))
                )
            for column, name in enumerate(summary.totals, len(group)):
                if count := by_label.get(name):
                    figure, aside = summary.figure(count)
                    cell = QTableWidgetItem(figure + f" ({aside})" * bool(aside))
                    cell.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
                    cell.setForeground(QColor(theme.colours().accent))
                    self.cells.setItem(row, column, cell)
                    place = ", ".join(filter(None, group)) * (by_label is not summary.totals)
                    about = f"“{name}”" + f" in {place}" * bool(place)
                    self._queries[row, column] = Query(only=tuple(count.items), about=about)
        self.cells.resizeColumnsToContents()
        more = f" The first {_MOST_ROWS:,} groups are shown." * (len(counts) > _MOST_ROWS)
        self.note.setText(f"{NOTES[summary.unit]} Click one to see them.{more}")
        self.trust.setText(" ".join(summary.trust[-2:]))
        if self.height() < self.heightForWidth(self.width()):
            self.fit_height()

    def _open_cell(self, row: int, column: int) -> None:
        if query := self._queries.get((row, column)):
            self._controller.show_query(query)

    def _choose_place(self) -> None:
        path = self._controller.project.path
        name = f"{path.stem if path else 'labels'} summary"
        if chosen := file_dialogs.new_file(self, "Save the summary", name, _KINDS):
            self.save_to(chosen[0])

    def save_to(self, path: Path) -> None:
        """Once the answers are final, even if the panel is closed by then."""
        controller, by, within = self._controller, self._by, self.within.items
        path, of_objects = sparing_earlier(controller.session, path), self._is_of_objects
        minutes = self.events.minutes

        def start() -> None:
            if of_objects and (problem := why_no_objects(controller.session)):
                raise FslError(problem)
            make = summarising.prepare(controller.session, by, within, of_objects, minutes)
            controller.exports.submit(
                f"summary {path}",
                lambda job: forms.write(
                    make(job.check), path, Reporter(check=job.check), overwrite=True, for_excel=True
                ),
                lambda _: controller.wrote.emit(f"Saved the summary as {path}.", path),
            )

        controller.said.emit("Writing the summary, once the answers are final…")
        controller.when_searched(start) if of_objects else controller.when_final(
            start, improved=True
        )
