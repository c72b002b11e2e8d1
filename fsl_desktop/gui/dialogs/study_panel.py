"""Asking where and when the cameras stood, and what the classes are, for a Camtrap DP package."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import timedelta, timezone

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QFormLayout,
    QHeaderView,
    QLineEdit,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from fsl_desktop.errors import FslError
from fsl_desktop.exchange.camera_traps import deployments
from fsl_desktop.exchange.camera_traps.deployments import (
    END,
    ID,
    REQUIRED,
    START,
    Cells,
    Deployments,
)
from fsl_desktop.exchange.camera_traps.events import cameras_of
from fsl_desktop.exchange.camera_traps.study import DESIGNS, KINDS, TRIGGERS, Study, Taxon
from fsl_desktop.exchange.rows import Row
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import file_dialogs, theme
from fsl_desktop.gui.widgets.panel import Panel
from fsl_desktop.gui.widgets.value_combo import ValueCombo
from fsl_desktop.media.find import natural_order

_HEADINGS = ("Camera", "Latitude", "Longitude", "Set up", "Taken down", "Its pictures")
_ZONED = re.compile(r"(.*:\d\d)(Z|[+-]\d\d:?\d\d)")
_PART_HOURS = (-9.5, -3.5, -2.5, 3.5, 4.5, 5.5, 5.75, 6.5, 8.75, 9.5, 10.5, 12.75, 13.75)
_ZONES = [
    str(timezone(timedelta(hours=hours)))[3:] or "+00:00"
    for hours in sorted([*range(-12, 15), *_PART_HOURS])
]


class StudyPanel(Panel):
    """The project keeps what was typed, finished or not. `rows` are the pictures that go out."""

    def __init__(
        self,
        controller: ProjectController,
        parent: QWidget,
        rows: Sequence[Row],
        then: Callable[[], object],
    ) -> None:
        super().__init__(parent, "Cameras and species")
        self._controller, self._then = controller, then
        self._rows = [row for row in rows if row.taken and row.folder]
        self._study = study = Study.of(controller.project)
        self.cameras, self.species = _table(_HEADINGS), _table(("Class", "Is", "Scientific name"))
        for column in (0, len(_HEADINGS) - 1):
            self.cameras.horizontalHeader().setSectionResizeMode(
                column, QHeaderView.ResizeMode.ResizeToContents
            )
        self.zone = _choices("Time zone", {f"UTC{each}": each for each in _ZONES})
        self.title, self.people = QLineEdit(study.title), QLineEdit("; ".join(study.contributors))
        self.people.setPlaceholderText("Names, parted by semicolons")
        self.design = _choices("Sampling design", _spoken(DESIGNS), study.design)
        self.trigger = _choices("Capture method", _spoken(TRIGGERS), study.trigger)
        self.problem = theme.label(role="strong", wrap=True)
        self._typed: list[Cells] = []
        self._spans: list[tuple[str, str] | None] = []
        self._kinds: list[ValueCombo[str]] = []
        self._show_cameras(study.deployments)
        self._show_species()
        self._lay_out()
        self._shown = self._edited()
        self.finished.connect(self._keep)

    def _lay_out(self) -> None:
        form = QFormLayout()
        for text, field in (
            ("&Title", self.title),
            ("&Contributors", self.people),
            ("&Sampling design", self.design),
            ("Capture &method", self.trigger),
        ):
            form.addRow(text, field)
        hint = "Degrees such as 51.496 and -4.774, and times such as 2024-05-01 08:00."
        tools = theme.row(
            *(theme.label("The clocks were set to"), self.zone, None),
            theme.button("Use the pictures' times", self._use_pictures),
            theme.button("Read a table…", self._choose_table),
        )
        self.fill(
            *(theme.label(hint, "muted"), self.cameras, tools),
            theme.row(self.species, form, spacing=18),
            self.problem,
            buttons=[theme.button("Continue", self._go_on, "primary")],
            width=980,
        )

    def _show_cameras(self, typed: Iterable[Cells]) -> None:
        """With an empty row for each camera that has none."""
        names = cameras_of(self._rows)
        given, times = {each.get(ID, ""): each for each in typed}, defaultdict(list)
        owners = {place: deployments.id_for(*place, given) or name for place, name in names.items()}
        for row in self._rows:
            times[owners[row.folder, row.subfolder]].append(row.taken.replace("T", " "))
        order = sorted(given.keys() | times.keys(), key=natural_order)
        self._typed = [given.get(name, {ID: name}) for name in order]
        self._spans = [(min(times[e]), max(times[e])) if times[e] else None for e in order]
        zones = (_ZONED.fullmatch(each.get(START, "")) for each in self._typed)
        self.zone.choose(next((e[2] for e in zones if e and e[2] in _ZONES), self.zone.value))
        self.cameras.setRowCount(len(order))
        for line, (cells, span) in enumerate(zip(self._typed, self._spans, strict=True)):
            texts = [cells.get(name, "") for name in REQUIRED]
            texts[3:] = [e.removesuffix(self.zone.value).replace("T", " ", 1) for e in texts[3:]]
            seen = f"{span[0][:10]} to {span[1][:10]}" if span else "none"
            _fill(self.cameras, line, [*texts, seen], editable=range(1, len(REQUIRED)))

    def _show_species(self) -> None:
        self.species.setRowCount(len(self._study.taxa))
        for line, (name, taxon) in enumerate(self._study.taxa.items()):
            _fill(self.species, line, [name, "", taxon.scientific_name], editable=[2])
            self._kinds.append(kind := ValueCombo[str]("What it is"))
            kind.offer((each, each, None) for each in KINDS)
            kind.choose(taxon.kind)
            self.species.setCellWidget(line, 1, kind)

    def _use_pictures(self) -> None:
        """For the times that are missing."""
        for line, span in enumerate(self._spans):
            for column, time in zip((START, END), span or (), strict=False):
                if not _cell(self.cameras, line, place := REQUIRED.index(column)).text().strip():
                    _cell(self.cameras, line, place).setText(time)

    def _choose_table(self) -> None:
        if path := file_dialogs.file(self, "Read the deployments", file_dialogs.TABLES):
            self.problem.clear()
            try:
                read = deployments.read(path, self.problem.setText)
                folders = [*self._controller.project.regions()]
                Deployments(read).require_subfolders(self._rows, folders)
            except FslError as error:
                return self.problem.setText(str(error))
            names = [each[ID] for each in read]
            typed = self._edited().deployments
            kept = (each for each in typed if not deployments.id_for("", each[ID], names))
            self._show_cameras([*read, *kept])
        return None

    def _edited(self) -> Study:
        places = []
        for line, before in enumerate(self._typed):
            cells = {
                e: _cell(self.cameras, line, at).text().strip() for at, e in enumerate(REQUIRED)
            }
            for column, whole_day in ((START, " 00:00"), (END, " 23:59:59")):
                if cells[column] and not _ZONED.fullmatch(cells[column]):
                    cells[column] += whole_day * (":" not in cells[column]) + self.zone.value
            if any(cells[column] for column in REQUIRED[1:]):
                places.append({**before, **cells, ID: before[ID]})
        taxa = {
            name: Taxon(self._kinds[line].value, _cell(self.species, line, 2).text().strip())
            for line, name in enumerate(self._study.taxa)
        }
        people = tuple(filter(None, map(str.strip, self.people.text().split(";"))))
        return Study(
            tuple(places),
            taxa,
            self.title.text().strip(),
            people,
            self.design.value,
            self.trigger.value,
        )

    def _keep(self) -> None:
        self.setFocus()  # which ends the typing in a cell
        if (study := self._edited()) != self._shown:
            self._shown, project = study, self._controller.project
            self._controller.edit(lambda: study.edit(project.class_named, project.background))

    def _go_on(self) -> None:
        self._keep()
        try:
            times = (each[column] for each in self._shown.deployments for column in (START, END))
            if not self.zone.value and not all(map(_ZONED.fullmatch, filter(None, times))):
                raise FslError("Choose the time zone to which the cameras' clocks were set.")
            places = [*self._shown.deployments]
            begun = {each[ID] for each in places}
            blank = (e for e, span in zip(self._typed, self._spans, strict=True) if span)
            Deployments([*places, *(e for e in blank if e[ID] not in begun)]).require_for(
                self._rows
            )
        except FslError as error:
            self.problem.setText(str(error))
        else:
            self.close()
            self._then()


def _spoken(words: Iterable[str]) -> dict[str, str]:
    return {re.sub("(?=[A-Z])", " ", each).lower(): each for each in words}


def _choices(name: str, values: Mapping[str, str], chosen: str = "") -> ValueCombo[str]:
    combo = ValueCombo[str](name)
    combo.offer((text, value, None) for text, value in {"Choose…": "", **values}.items())
    combo.setMinimumContentsLength(10)
    combo.choose(chosen)
    return combo


def _table(headings: Sequence[str]) -> QTableWidget:
    table = QTableWidget(0, len(headings))
    table.setHorizontalHeaderLabels(headings)
    table.setAccessibleName(headings[0])
    table.setEditTriggers(QTableWidget.EditTrigger.AllEditTriggers)
    table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
    table.setWordWrap(False)
    table.verticalHeader().hide()
    table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
    return table


def _fill(table: QTableWidget, line: int, texts: Iterable[str], editable: Sequence[int]) -> None:
    for column, text in enumerate(texts):
        table.setItem(line, column, cell := QTableWidgetItem(text))
        if column not in editable:
            cell.setFlags(Qt.ItemFlag.ItemIsEnabled)


def _cell(table: QTableWidget, line: int, column: int) -> QTableWidgetItem:
    cell = table.item(line, column)
    assert cell
    return cell
