"""Dragging out a part of a picture."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from fsl_desktop.gui.widgets import theme
from fsl_desktop.gui.widgets.painting import fitted
from fsl_desktop.media.framing import WHOLE, Region

_LEAST_SIDE = 0.04


class RegionPicker(QWidget):
    """A picture on which a rectangle is dragged out, or moved."""

    dragged = Signal(object)  # the new Region, once the button is let go

    def __init__(self, region: Region) -> None:
        super().__init__()
        self.is_mirrored = False
        self.region = region
        self.image, self.overlay = QImage(), QImage()
        self._drag: tuple[QPointF, Region] | None = None
        self.setMinimumSize(320, 240)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setAccessibleName("Region")
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_image(self, image: QImage | None) -> None:
        self.image = image or QImage()
        self.update()

    def set_region(self, region: Region) -> None:
        self.region = region
        self.update()

    def set_mirrored(self, mirrored: bool) -> None:
        """Only for show: the region is always of the picture as it came."""
        self.is_mirrored = mirrored
        self.update()

    @property
    def picture_rect(self) -> QRectF:
        return fitted(QSizeF(self.image.size()), QRectF(self.rect()))

    def paintEvent(self, event: QPaintEvent) -> None:
        picture = self.picture_rect
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.fillRect(self.rect(), QColor(theme.colours().well))
            if self.is_mirrored:
                painter.translate(self.width(), 0)
                painter.scale(-1, 1)
            painter.drawImage(picture, self.image)
            painter.drawImage(picture, self.overlay)
            if self.region != WHOLE and not self.image.isNull():
                left, top, right, bottom = self.region.box(picture.width(), picture.height())
                inside = QRectF(QPointF(left, top), QPointF(right, bottom)).translated(
                    picture.topLeft()
                )
                outside = QPainterPath()
                outside.addRect(picture)
                outside.addRect(inside)
                painter.fillPath(outside, QColor(0, 0, 0, 140))
                painter.setPen(QPen(QColor("white"), 2))
                painter.drawRect(inside)

    def _share(self, point: QPointF) -> QPointF:
        picture = self.picture_rect
        if self.is_mirrored:
            point = QPointF(self.width() - point.x(), point.y())
        offset = point - picture.topLeft()
        return QPointF(
            *np.clip([offset.x() / picture.width(), offset.y() / picture.height()], 0, 1).tolist()
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._drag = None if self.image.isNull() else (self._share(event.position()), self.region)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag, self._drag = self._drag, None
        if drag and drag[1] != self.region:
            self.dragged.emit(self.region)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self._drag:
            return
        (start, old), now = self._drag, self._share(event.position())
        small = (old.right - old.left) * (old.bottom - old.top) < 0.6
        if small and old.left < start.x() < old.right and old.top < start.y() < old.bottom:
            across = min(max(now.x() - start.x(), -old.left), 1 - old.right)
            down = min(max(now.y() - start.y(), -old.top), 1 - old.bottom)
            box = QRectF(QPointF(old.left, old.top), QPointF(old.right, old.bottom)).translated(
                across, down
            )
        else:
            box = QRectF(start, now).normalized()
        if min(box.width(), box.height()) >= _LEAST_SIDE:
            self.set_region(
                Region(*(round(e, 4) for e in (box.left(), box.top(), box.right(), box.bottom())))
            )
