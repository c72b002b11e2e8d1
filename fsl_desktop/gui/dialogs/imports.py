"""Bringing labels into the window's project."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from fsl_desktop.exchange.readers import any_source
from fsl_desktop.exchange.readers.imported import ImportedLabels, import_edit
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets.notes_panel import NotesPanel
from fsl_desktop.support.formatting import counted


def import_source(controller: ProjectController, parent: QWidget, source: Path) -> None:
    folders = list(controller.project.regions())

    def found(imported: ImportedLabels) -> None:
        edit, notes = import_edit(controller.project, imported)
        if controller.edit(lambda: edit):
            summary = f"Imported {counted(len(imported.labels), 'label')} from {source.name}"
            controller.said.emit(summary)
            if notes:
                NotesPanel(parent, "Import", f"{summary}. Undo takes it back.", notes).show()

    controller.said.emit(f"Reading {source.name}…")
    controller.background.submit(
        f"import {source}", lambda job: any_source.read(source, folders, job.check), found
    )
