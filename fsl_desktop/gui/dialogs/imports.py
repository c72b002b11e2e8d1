"""Bringing labels into the window's project."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFormLayout, QRadioButton, QWidget

from fsl_desktop.engine.jobs.workers import Job
from fsl_desktop.errors import FslError
from fsl_desktop.exchange.readers import any_source
from fsl_desktop.exchange.readers.boxes import imported as boxes
from fsl_desktop.exchange.readers.columns import USUAL_COLUMNS, ColumnChoice, ColumnsNeeded
from fsl_desktop.exchange.readers.imported import ImportedLabels, import_edit
from fsl_desktop.exchange.readers.named import Importing
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import theme
from fsl_desktop.gui.widgets.notes_panel import NotesPanel
from fsl_desktop.gui.widgets.panel import Panel
from fsl_desktop.gui.widgets.value_combo import ValueCombo
from fsl_desktop.project.project import Edit
from fsl_desktop.support.choices import Ambiguous, Choices
from fsl_desktop.support.formatting import counted
from fsl_desktop.support.progress import Reporter

_ASKING = Choices(can_ask=True)
_CLASSES_SHOWN = 8
_COMPLETENESS = {"some": "Some objects may have no box", "all": "Every object in them has a box"}
_OUTCOMES = {
    "some": "The model looks for more in those pictures too.",
    "all": "The pictures are complete, and all else in them teaches as background.",
}


def import_source(
    controller: ProjectController,
    parent: QWidget,
    source: Path,
    then: Callable[[], object] = lambda: None,
    columns: ColumnChoice = USUAL_COLUMNS,
    choices: Choices = _ASKING,
    keywords: str | None = None,
) -> None:
    project = controller.project
    folders, allowed = [*project.regions()], (project.policy.allows_several, project.has_videos)
    again = partial(import_source, controller, parent, source, then, keywords=keywords)

    def read(job: Job) -> Callable[[], None]:
        """Gives what the window does next."""
        reading = Importing(folders, job.check, columns, choices, *allowed, keywords)
        try:
            return partial(take_in, any_source.read(source, reading))
        except ColumnsNeeded as error:
            headings = error.headings
            return lambda: ColumnsPanel(parent, source.name, headings, again).show()
        except Ambiguous as error:
            cause, ways = str(error), error.ways
            outcomes = {way: _outcome(source, reading, way) for way in ways}
            return lambda: WaysPanel(
                parent, cause, ways, outcomes, lambda way: again(columns, choices.with_way(way))
            ).show()

    def take_in(imported: ImportedLabels) -> None:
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
    controller.background.submit(f"import {source}", read, lambda next_step: next_step())


def import_boxes(controller: ProjectController, parent: QWidget, source: Path) -> None:
    folders = [*controller.project.regions()]

    def read(job: Job) -> Callable[[], None]:
        reading = Importing(folders, job.check)
        pictures = boxes.read(source, reading, Reporter(check=job.check))
        take = partial(take_in, pictures, reading.problems)
        if not any(each.named for each in pictures):
            return partial(take, "some")
        cause = f"{source.name} has {boxes.summary(pictures)}."
        return lambda: WaysPanel(parent, cause, _COMPLETENESS, _OUTCOMES, take).show()

    def take_in(pictures: list[boxes.ImportedPicture], notes: list[str], way: str) -> None:
        if controller.edit(lambda: boxes.import_edit(controller.project, pictures, way == "all")):
            controller.said.emit(summary := f"Imported {boxes.summary(pictures)}")
            if notes:
                NotesPanel(parent, "Import", f"{summary}. Undo takes it back.", notes).show()

    controller.said.emit(f"Reading {source.name}…")
    controller.background.submit(f"import {source}", read, lambda next_step: next_step())


def _outcome(source: Path, reading: Importing, way: str) -> str:
    """What reading it in this way would bring in."""
    choices = replace(reading.choices.with_way(way), can_ask=False)
    try:
        labels = any_source.read(source, replace(reading, choices=choices)).labels
    except Ambiguous:
        return "Another question follows."
    except FslError:
        return "That gives no label."
    sizes = Counter(name for label in labels for name in label.names)
    listed = [f"{name[:30]} {size:,}" for name, size in sizes.most_common(_CLASSES_SHOWN)]
    listed += ["…"] * (len(sizes) > _CLASSES_SHOWN)
    classes = counted(len(sizes), "class", "classes")
    return f"{counted(len(labels), 'image')} in {classes}: {', '.join(listed)}"


class WaysPanel(Panel):
    def __init__(
        self,
        parent: QWidget,
        cause: str,
        ways: Mapping[str, str],
        outcomes: Mapping[str, str],
        chosen: Callable[[str], None],
    ) -> None:
        super().__init__(parent, "Import")
        self._chosen, options = chosen, theme.column(spacing=2)
        self.ways = {way: QRadioButton(theme.literal(text)) for way, text in ways.items()}
        self.outcomes = {way: theme.label(outcomes[way], "muted", wrap=True) for way in ways}
        for way, button in self.ways.items():
            self.outcomes[way].setContentsMargins(22, 0, 0, 8)
            options.addWidget(button)
            options.addWidget(self.outcomes[way])
        next(iter(self.ways.values())).setChecked(True)
        buttons = [theme.button("Import", self._import, "primary")]
        self.fill(theme.label(cause, "strong", wrap=True), options, buttons=buttons, width=560)

    def _import(self) -> None:
        self._chosen(next(way for way, button in self.ways.items() if button.isChecked()))
        self.close()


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
