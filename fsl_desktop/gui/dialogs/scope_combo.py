"""Choosing the images that an action is about."""

from pathlib import Path

import numpy as np

from fsl_desktop.engine.browsing.query import Query, Tab
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets.value_combo import ValueCombo
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.formatting import counted

_SHOWN, _SELECTED = -1, -2


class ScopeCombo(ValueCombo[int]):
    """Everything, one folder, or the grid's images or the selection as they were when asked for."""

    def __init__(self, controller: ProjectController, query: Query, shown: Array) -> None:
        super().__init__("Which images")
        self._controller, self.query = controller, query
        self._items: dict[int, Array] = {}
        self._options: dict[int, str] = {}
        self.renew(query, shown)
        self.choose(_SHOWN if query.subfolder and query.tab is Tab.ALL else query.folder or 0)
        controller.edited.connect(self._list)

    def renew(self, query: Query, shown: Array) -> None:
        controller, self.query = self._controller, query
        self._items = {_SHOWN: shown, _SELECTED: controller.selection}
        if controller.stacks:
            self._items = {k: controller.subjects.members(e) for k, e in self._items.items()}
        self._options = {}
        self._list()

    def _list(self) -> None:
        folders = self._controller.project.shown_folders()
        options = {0: "All folders" if len(folders) > 1 else "The whole folder"}
        if len(folders) > 1:
            options |= {key: f"Only {Path(each.path).name}" for key, each in folders.items()}
        for key, text in ((_SHOWN, "Those in the grid"), (_SELECTED, "Those selected")):
            if 0 < len(self._items[key]) < self._controller.table.listed.sum():
                options[key] = f"{text} ({counted(len(self._items[key]), 'image')})"
        if options != self._options:
            self._options = options
            self.offer((text, key, None) for key, text in options.items())
            self.activated.emit(self.currentIndex())

    @property
    def items(self) -> Array | None:
        """None for all."""
        project = self._controller.project
        if self.value > 0:
            items = np.flatnonzero(self._controller.table.listed)
            own: Array = items[project.files.folder[project.items.file[items]] == self.value]
            return own
        return self._items.get(self.value)
