"""The right of the window for one object: its crop, and a bar for each class."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QScrollArea, QSizePolicy, QWidget

from fsl_desktop.gui.inspector.bars import Bars
from fsl_desktop.gui.objects.crops import Crops, ItemBox
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import theme
from fsl_desktop.gui.widgets.painting import paint_message, paint_picture
from fsl_desktop.support.formatting import percent


class _Preview(QWidget):
    def __init__(self, crops: Crops) -> None:
        super().__init__()
        self._crops = crops
        self.place: ItemBox | None = None
        self.setMinimumHeight(100)
        self.setMaximumHeight(240)
        crops.loaded.connect(self.update)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            paint_picture(
                painter, self.place and self._crops.picture(self.place), QRectF(self.rect())
            )
            if not self.place:
                text = "Select a box with the right button, or with Tab, to see it here."
                paint_message(painter, QRectF(self.rect()), text)


class ObjectSide(QWidget):
    def __init__(self, controller: ProjectController, crops: Crops) -> None:
        super().__init__()
        self._controller = controller
        self.preview, self.bars = _Preview(crops), Bars(controller.project)
        self.title, self.state = theme.label(role="strong"), theme.label(role="muted")
        for label in (self.title, self.state):
            label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        scroll = QScrollArea(widgetResizable=True)
        scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scroll.setWidget(self.bars)
        details = theme.column(self.title, self.state, scroll, margins=(10, 4), spacing=3)
        self.setLayout(layout := theme.column(self.preview, details, spacing=2))
        layout.setStretch(0, 1)

    def show_object(self, place: ItemBox | None) -> None:
        project, objects = self._controller.project, self._controller.session.objects
        self.preview.place, opinion = place, place and objects.opinion_of(*place)
        self.preview.update()
        self.title.setText(project.file_of(place[0]).path if place else "")
        self.state.setText(f"{percent(opinion[0])} sure that it is an object" if opinion else "")
        has_bars = opinion and len(opinion[1]) > 1
        self.bars.show_shares(
            *opinion[1:] if opinion and has_bars else (np.zeros(0, int), np.zeros(0))
        )
