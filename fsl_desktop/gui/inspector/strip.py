"""A row of small pictures with their labels."""

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from fsl_desktop.gui.browser import tiles
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import theme
from fsl_desktop.gui.widgets.painting import elided
from fsl_desktop.support.arrays import ids

_FRAMES = 5


class Strip(QWidget):
    def __init__(self, controller: ProjectController, slots: int) -> None:
        super().__init__()
        self._controller, self._slots = controller, slots
        self.images: list[int] = []
        self.setFixedHeight(44 + self.fontMetrics().height())
        controller.pictures.loaded.connect(self.update)

    def show_images(self, images: list[int]) -> None:
        self.images = images
        self.update()

    def choose(self, image: int) -> None:
        self._controller.select([image])

    def slot(self, place: int) -> QRectF:
        pitch = (self.width() + 4) / self._slots
        return QRectF(place * pitch, 0, pitch - 4, 42)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.setFont(theme.sized(self.font(), 0.82))
            painter.setPen(QColor(theme.colours().muted))
            for place, image in enumerate(self.images):
                slot, text = self.slot(place), tiles.caption(self._controller, image)
                self._controller.pictures.paint(painter, image, slot, cover=True)
                painter.fillRect(
                    slot.adjusted(0, slot.height() - 1, 0, 2),
                    QColor(text.colour or theme.colours().muted),
                )
                if image == self._controller.current:
                    painter.fillRect(
                        QRectF(slot.x(), 0, slot.width(), 3), QColor(theme.colours().accent)
                    )
                elided(painter, QRectF(slot.x(), 44, slot.width(), self.height() - 44), text.text)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        for place, image in enumerate(self.images):
            if self.slot(place).contains(event.position()):
                self.choose(image)


class BurstFrames(Strip):
    """The frames about the current one. A click selects one alone, so that it can differ."""

    def __init__(self, controller: ProjectController) -> None:
        super().__init__(controller, _FRAMES)
        self.setAccessibleName("Frames of the burst")
        self.setToolTip("Click a frame to give it a label of its own")

    def show_burst(self, image: int | None) -> None:
        controller, frames = self._controller, list[int]()
        if image and controller.stack_size(image) > 1:
            found = np.sort(controller.subjects.members(ids([image])))
            times = controller.session.snapshot().times(found)
            frames = found[np.argsort(times, kind="stable")].tolist()
            start = max(0, min(frames.index(image) - _FRAMES // 2, len(frames) - _FRAMES))
            frames = frames[start : start + _FRAMES]
        self.show_images(frames)
        self.setVisible(bool(frames))

    def choose(self, image: int) -> None:
        self._controller.select([image], is_single_frame=True)
