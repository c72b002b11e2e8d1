"""Choosing the part of a folder's pictures that the model looks at."""

import numpy as np
from PySide6.QtWidgets import QWidget

from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import theme
from fsl_desktop.gui.widgets.panel import Panel
from fsl_desktop.gui.widgets.region_picker import RegionPicker
from fsl_desktop.media.framing import WHOLE, Region
from fsl_desktop.project import edits


class RegionPanel(Panel):
    def __init__(self, controller: ProjectController, parent: QWidget, folder: int) -> None:
        super().__init__(parent, "Region")
        self._controller, self._folder = controller, folder
        project = controller.project
        self.picker = RegionPicker(Region.parse(project.folders[folder].region))
        self.picker.setMinimumHeight(360)
        text = (
            "Drag around the part that matters, to leave out a camera's banner or to look at one "
            "place. It applies to every picture in this folder."
        )
        whole = theme.button("Whole picture", lambda: self.picker.set_region(WHOLE))
        self.apply = theme.button("Use this region", self._apply, "primary")
        self.fill(theme.label(text, wrap=True), self.picker, buttons=(whole, self.apply), width=640)
        candidates = [
            *([controller.current] if controller.current else []),
            *np.flatnonzero(controller.table.listed & ~controller.table.unreadable).tolist(),
        ]
        if image := next(
            (key for key in candidates if project.file_of(key).folder == folder), None
        ):
            controller.pictures.large("region", image, 700, self.picker.show_image)
        self.finished.connect(lambda: controller.pictures.cancel("region"))

    def _apply(self) -> None:
        if self._controller.edit(
            lambda: edits.set_region(self._controller.project, self._folder, self.picker.region)
        ):
            self.close()
