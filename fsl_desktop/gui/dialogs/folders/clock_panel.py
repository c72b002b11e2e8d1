"""Correcting a camera's clock, by saying when one of its pictures was really taken."""

from pathlib import Path

import numpy as np
from PySide6.QtCore import QDateTime, Qt, QTimeZone
from PySide6.QtWidgets import QDateTimeEdit, QFormLayout, QWidget

from fsl_desktop.engine.snapshot import Snapshot
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import theme
from fsl_desktop.gui.widgets.panel import Panel
from fsl_desktop.gui.widgets.value_combo import ValueCombo
from fsl_desktop.media.find import camera_folder, natural_order
from fsl_desktop.project import settings
from fsl_desktop.project.clocks import ClockScope
from fsl_desktop.support.arrays import Array, ids
from fsl_desktop.support.formatting import counted

_FORMAT = "yyyy-MM-dd HH:mm:ss"
_MOST_SCOPES = 500


class ClockPanel(Panel):
    def __init__(self, controller: ProjectController, parent: QWidget, folder: int) -> None:
        super().__init__(parent, "Set the clock")
        self._controller, self._first = controller, 0
        self.scope, self.said = ValueCombo[ClockScope]("Pictures"), theme.label(wrap=True)
        # A camera's clock has no zone, and UTC is the one that skips no hour.
        self.time = QDateTimeEdit(displayFormat=_FORMAT, timeZone=QTimeZone.utc())
        self.time.setCalendarPopup(True)
        form = QFormLayout()
        form.addRow("&Pictures", self.scope)
        form.addRow("The first", self.said)
        form.addRow("&Was taken", self.time)
        self.shift = theme.button("Shift the times", self._shift, "primary")
        about = "Say when the first was really taken, and the others move by as much. "
        about += "The files are not changed."
        self.scope.currentIndexChanged.connect(self._show_scope)
        self.shift.setEnabled(False)
        self.fill(theme.label(about, "muted", wrap=True), form, buttons=[self.shift])
        state, name = (
            controller.session.snapshot(),
            Path(controller.project.folders[folder].path).name,
        )
        controller.background.submit("clocks", lambda _: _scopes(state, folder, name), self._offer)
        self.destroyed.connect(lambda: controller.background.cancel("clocks"))

    def _offer(self, scopes: dict[ClockScope, str]) -> None:
        self.scope.offer((text, scope, None) for scope, text in scopes.items())
        self.scope.choose(next((each for each in scopes if each.first), self.scope.value))

    def _show_scope(self) -> None:
        state = self._controller.session.snapshot()
        timed = _timed(state, self.scope.value)
        self.shift.setEnabled(bool(len(timed)))
        if not len(timed):
            self.said.setText("None of these pictures has a time.")
            return
        paths = state.files.path[state.items.file[timed]]
        self._first = min(zip(map(natural_order, paths), timed.tolist(), strict=True))[1]
        self.time.setDateTime(shown := self._shown_time())
        path = self._controller.project.file_of(self._first).path
        self.said.setText(f"{path}, now {shown.toString(_FORMAT)}")

    def _shown_time(self) -> QDateTime:
        [time] = self._controller.session.snapshot().times(ids([self._first]))
        return QDateTime.fromString(f"{time}Z", Qt.DateFormat.ISODate)

    def _shift(self) -> None:
        controller, scope = self._controller, self.scope.value
        seconds = self._shown_time().secsTo(self.time.dateTime())
        seconds += dict(controller.project.clock_shifts).get(scope, 0)
        if controller.edit(lambda: settings.shift_clock(controller.project, scope, seconds)):
            count = len(_timed(controller.session.snapshot(), scope))
            controller.said.emit(f"Shifted the times of {counted(count, 'picture')}")
            self.close()


def _timed(state: Snapshot, scope: ClockScope) -> Array:
    items = np.flatnonzero(state.table.listed)
    items = items[scope.among(state.files, state.items.file[items])]
    timed: Array = items[~np.isnat(state.times(items))]
    return timed


def _scopes(state: Snapshot, folder: int, name: str) -> dict[ClockScope, str]:
    """The folder, each camera in it, and what follows each reset. On a worker."""
    timed = _timed(state, whole := ClockScope(folder))
    paths = state.files.path[state.items.file[timed]]
    scopes = {ClockScope(folder, camera) for camera in set(map(camera_folder, paths))}
    scopes |= {each.scope for each in state.clock_shifts if each.scope.folder == folder}
    resets = paths[np.isin(timed, state.bursts.resets)]
    scopes |= {ClockScope(folder, camera_folder(path), path) for path in resets}
    ordered = sorted(scopes | {whole}, key=lambda e: natural_order(f"{e.subfolder}\0{e.first}"))
    return {
        scope: f"From {scope.first} on" if scope.first else f"All in {scope.subfolder[:-1] or name}"
        for scope in ordered[:_MOST_SCOPES]
    }
