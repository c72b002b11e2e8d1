"""Bringing labels into the window's project."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFormLayout, QWidget

from fsl_desktop.engine.jobs.workers import Job
from fsl_desktop.exchange.readers import any_source
from fsl_desktop.exchange.readers.columns import USUAL_COLUMNS, ColumnChoice, ColumnsNeeded
from fsl_desktop.exchange.readers.imported import ImportedLabels, import_edit
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import theme
from fsl_desktop.gui.widgets.notes_panel import NotesPanel
from fsl_desktop.gui.widgets.panel import Panel
from fsl_desktop.gui.widgets.value_combo import ValueCombo
from fsl_desktop.project.project import Edit
from fsl_desktop.support.formatting import counted


def import_source(
    controller: ProjectController,
    parent: QWidget,
    source: Path,
    columns: ColumnChoice = USUAL_COLUMNS,
    then: Callable[[], object] = lambda: None,
) -> None:
    project = controller.project
    folders = [*project.regions()]
    allowed = (project.policy.allows_several, project.has_videos)

    def read(job: Job) -> ImportedLabels | list[str]:
        try:
            return any_source.read(source, folders, job.check, columns, *allowed)
        except ColumnsNeeded as error:
            return error.headings

    def found(imported: ImportedLabels | list[str]) -> None:
        if isinstance(imported, list):
            again = partial(import_source, controller, parent, source)
            ColumnsPanel(parent, source.name, imported, again).show()
            return
        notes: list[str] = []

        def build() -> Edit:
            edit, notes[:] = import_edit(controller.project, imported)
            return edit

        if controller.edit(build):
            then()
            summary = f"Imported {counted(len(imported.labels), 'label')} from {source.name}"
            controller.said.emit(summary)
            if notes:
                NotesPanel(parent, "Import", f"{summary}. Undo takes it back.", notes).show()

    controller.said.emit(f"Reading {source.name}…")
    controller.background.submit(f"import {source}", read, found)


class ColumnsPanel(Panel):
    def __init__(
        self,
        parent: QWidget,
        name: str,
        headings: list[str],
        chosen: Callable[[ColumnChoice], None],
    ) -> None:
        super().__init__(parent, "Import")
        self._chosen = chosen
        self.file, self.label = ValueCombo[str]("Image column"), ValueCombo[str]("Class column")
        for combo in (self.file, self.label):
            combo.offer((each, each, None) for each in headings)
        self.label.choose(headings[-1])
        form = QFormLayout()
        form.addRow("&Images", self.file)
        form.addRow("C&lasses", self.label)
        question = theme.label(
            f"Which columns of {name} hold the images and their classes?", wrap=True
        )
        self.fill(
            question, form, buttons=[theme.button("Import", self._import, "primary")], width=440
        )

    def _import(self) -> None:
        self._chosen(ColumnChoice(self.file.value, self.label.value))
        self.close()
