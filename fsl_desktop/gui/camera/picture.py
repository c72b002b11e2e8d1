"""The live picture, with its region and the answer written over it."""

import numpy as np
from PySide6.QtCore import QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QImage, QPainter, QPaintEvent

from fsl_desktop.engine.objects.shown import Objects
from fsl_desktop.gui.browser.box_painting import paint_boxes
from fsl_desktop.gui.widgets import theme
from fsl_desktop.gui.widgets.painting import elided, fitted, paint_message
from fsl_desktop.gui.widgets.region_picker import RegionPicker
from fsl_desktop.media.framing import WHOLE
from fsl_desktop.project.project import Project

_DARK = "#1b2129"
_RED = "#c62828"


class CameraPicture(RegionPicker):
    def __init__(self) -> None:
        super().__init__(WHOLE)
        self.verdict = ("", "")  # text and colour
        self.badge = ""  # says that the camera is on
        self.message = ""
        self.words, self.shown = "", QImage()  # of a class's actions
        self._boxes: tuple[Project, Objects] | None = None
        self.setAccessibleName("Camera picture")
        self.setToolTip("Drag around the part to classify")

    def show_boxes(self, project: Project, objects: Objects | None) -> None:
        if objects is not (self._boxes and self._boxes[1]):
            self._boxes = objects and (project, objects)
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        area = QRectF(self.rect()) if self.image.isNull() else self.picture_rect
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.image.isNull():
                paint_message(painter, area, self.message, 40)
            elif self._boxes:
                project, objects = self._boxes
                edges = objects.edges
                if self.is_mirrored:
                    edges = np.c_[1 - edges[:, 2], edges[:, 1], 1 - edges[:, 0], edges[:, 3]]
                paint_boxes(painter, project, objects._replace(edges=edges), area, 2)
            paint_actions(painter, area, self.words, self.shown)
            if self.badge:
                pill = self._pill(painter, self.badge, 1, area)
                pill.moveTopLeft(area.adjusted(10, 10, 0, 0).topLeft())
                self._paint_pill(painter, pill, self.badge, _RED)
            text, colour = self.verdict
            if text:
                pill = self._pill(painter, text, 2.6, area)
                pill.moveCenter(area.center())
                pill.moveBottom(area.bottom() - 14)
                self._paint_pill(painter, pill, text, colour or _DARK)

    def _pill(self, painter: QPainter, text: str, scale: float, area: QRectF) -> QRectF:
        painter.setFont(theme.sized(self.font(), scale, bold=True))
        metrics = painter.fontMetrics()
        width = min(metrics.horizontalAdvance(text) + metrics.height() + 4, area.width() - 20)
        return QRectF(0, 0, width, 1.3 * metrics.height())

    def _paint_pill(self, painter: QPainter, pill: QRectF, text: str, colour: str) -> None:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour))
        painter.drawRoundedRect(pill, 8, 8)
        painter.setPen(theme.ink_on(colour))
        elided(painter, pill.adjusted(6, 0, -6, 0), text, Qt.AlignmentFlag.AlignCenter)


def paint_actions(painter: QPainter, area: QRectF, words: str, picture: QImage) -> None:
    """What a class shows: its picture over the right half, and its words along the top."""
    painter.save()
    if not picture.isNull():
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        half = area.adjusted(area.width() / 2, area.height() / 5, -12, -area.height() / 5)
        painter.drawImage(fitted(QSizeF(picture.size()), half), picture)
    if words:
        band = QRectF(area.x(), area.y(), area.width(), area.height() / 6)
        painter.fillRect(band, QColor(0, 0, 0, 170))
        paint_large(painter, band.adjusted(12, 0, -12, 0), words, QColor("white"))
    painter.restore()


def paint_large(
    painter: QPainter,
    area: QRectF,
    text: str,
    colour: QColor,
    align: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignCenter,
) -> None:
    """As large as the area allows, down to a third of that."""
    font, size = QFont(painter.font()), 0.62 * area.height()
    font.setWeight(QFont.Weight.DemiBold)
    font.setPixelSize(max(1, int(size)))
    fits = 0.94 * area.width() / (QFontMetrics(font).horizontalAdvance(text) + 8)
    font.setPixelSize(max(1, int(size * min(1, max(fits, 0.33)))))
    painter.setFont(font)
    painter.setPen(colour)
    elided(painter, area, text, align)
