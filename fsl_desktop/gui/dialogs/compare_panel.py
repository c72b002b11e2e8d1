"""Ranking the methods on the project's own labels."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem, QTreeWidgetItem, QWidget

from fsl_desktop.engine.jobs.workers import Job
from fsl_desktop.engine.tuning.trials import MethodTrial
from fsl_desktop.errors import FslError
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import theme
from fsl_desktop.gui.widgets.panel import Panel, table
from fsl_desktop.methods.catalogue import METHODS
from fsl_desktop.project import model_choice
from fsl_desktop.training.compare import FOLDS, MOST_LABELS, MethodResult

_METHOD = (
    f"Mean recall over classes, on up to {MOST_LABELS} of your labels, each held out in one of "
    f"{FOLDS} turns. Where the intervals overlap widely, the order is mostly chance. Corrections "
    "count too, so the level may be lower than on the folder."
)
_JOB = "compare methods"


class ComparePanel(Panel):
    def __init__(self, controller: ProjectController, parent: QWidget) -> None:
        super().__init__(parent, "Compare methods")
        self._controller = controller
        self.results: list[MethodResult] = []
        self._names: list[str] = []
        self.ranking = table("Method", "Recall", "95% interval")
        header = self.ranking.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.ranking.setFixedWidth(410)
        self.ranking.setMinimumHeight((len(METHODS) + 1) * (self.fontMetrics().lineSpacing() + 8))
        self.confusion = QTableWidget()
        self.confusion.setAccessibleName("Confusion matrix")
        self.confusion.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.confusion.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        self.confusion.setTabKeyNavigation(False)
        self.confusion.horizontalHeader().setMinimumSectionSize(30)
        self.confusion.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.status = theme.label(wrap=True)
        self.use = theme.button("Use this method", self._use, "primary")
        self.ranking.currentItemChanged.connect(self._show_chosen)
        self.finished.connect(lambda: controller.trials.cancel(_JOB))
        controller.pumped.connect(self._watch)
        caption = theme.label("Rows: your label. Columns: the method's answer.", "muted")
        self.fill(
            theme.row(
                theme.column(theme.label("Best first", "muted"), self.ranking, spacing=4),
                theme.column(caption, self.confusion, spacing=4),
                spacing=12,
            ),
            self.status,
            theme.label(_METHOD, "muted", wrap=True),
            buttons=(self.use,),
            width=940,
        )
        self._problem = ""
        self._start()
        self._show_chosen()

    def _start(self) -> None:
        try:
            trial = MethodTrial(self._controller.session)
        except FslError as error:
            self._problem = str(error)
            return
        self._names = [self._controller.project.classes[key].name for key in trial.classes.tolist()]

        def work(job: Job) -> None:
            try:
                for result in trial.run(job.check):
                    job.post(self._add, result)
            except FslError as error:
                job.post(setattr, self, "_problem", str(error))

        self._controller.trials.submit(_JOB, work, lambda _: self._show_chosen())

    def _watch(self) -> None:
        count = len(self.results)
        if self._controller.trials.busy(_JOB):
            self.status.setText(f"Comparing: {count} of {len(METHODS)} methods…")
        elif self._problem:
            self.status.setText(self._problem)

    def _add(self, result: MethodResult) -> None:
        """Ties keep the catalogue's order, which starts with the default."""
        place = sum(not each.problem and each.recall >= result.recall for each in self.results)
        self.results.insert(place, result)
        low, high = result.interval
        figures = [f"{result.recall:.1f}%", f"{low:.0f} to {high:.0f}%"]
        item = QTreeWidgetItem([METHODS[result.method].title, *([] if result.problem else figures)])
        if result.problem:
            item.setText(2, "Cannot be used")
        self.ranking.insertTopLevelItem(place, item)
        if result.method == model_choice.of(self._controller.project).method:
            self.ranking.setCurrentItem(item)

    @property
    def _chosen(self) -> MethodResult | None:
        row = self.ranking.currentIndex().row()
        return self.results[row] if row >= 0 else None

    def _use(self) -> None:
        controller, chosen = self._controller, self._chosen
        if chosen and controller.edit(
            partial(model_choice.choose, controller.project, method=chosen.method)
        ):
            self._show_chosen()

    def _show_chosen(self) -> None:
        chosen, in_use = self._chosen, model_choice.of(self._controller.project).method
        self.use.setEnabled(bool(chosen and not chosen.problem and chosen.method != in_use))
        self.status.setText((chosen and chosen.problem) or f"In use: {METHODS[in_use].title}.")
        counts = np.zeros((0, 0)) if not chosen or chosen.confusion is None else chosen.confusion
        grid, colours = self.confusion, theme.colours()
        grid.clear()
        grid.setRowCount(len(counts))
        grid.setColumnCount(len(counts))
        for place, name in enumerate(self._names[: len(counts)]):
            short = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, 130)
            side, top = QTableWidgetItem(f"{place + 1}  {short}"), QTableWidgetItem(f"{place + 1}")
            for heading in (side, top):
                heading.setToolTip(theme.tip(name))
            grid.setVerticalHeaderItem(place, side)
            grid.setHorizontalHeaderItem(place, top)
        for row, column in np.argwhere(counts).tolist():
            cell = QTableWidgetItem(str(counts[row, column]))
            cell.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
            shade = QColor(colours.accent if row == column else "#d55e00")
            shade.setAlphaF(0.12 + 0.4 * counts[row, column] / counts[row].sum())
            cell.setBackground(shade)
            cell.setToolTip(theme.tip(f"{self._names[row]}, taken for {self._names[column]}"))
            grid.setItem(row, column, cell)
