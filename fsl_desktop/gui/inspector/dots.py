"""Many dots in a pyqtgraph view. Its ScatterPlotItem takes a second to take in 100,000."""

from typing import Any

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen

import pyqtgraph as pg  # isort: skip (it takes whichever Qt binding is imported already)

from fsl_desktop.support.arrays import Array

_ROUND_UP_TO = 1500  # beyond this many, round dots take too long to draw
Layer = tuple[Array, Array | str, float]  # positions, one colour or an ARGB each, size in pixels


class Dots(pg.GraphicsObject):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.layers: list[tuple[Array, Array, float]] = []

    def show_layers(self, layers: list[Layer]) -> None:
        self.prepareGeometryChange()
        self.layers = [
            (points, np.full(len(points), QColor(c).rgba()) if isinstance(c, str) else c, size)
            for points, c, size in layers
            if len(points)
        ]
        self.update()

    def boundingRect(self) -> QRectF:
        return QRectF(self.viewRect() or QRectF())

    def viewTransformChanged(self) -> None:
        super().viewTransformChanged()
        self.prepareGeometryChange()

    def paint(self, painter: QPainter, *_: Any) -> None:
        matrix = painter.transform()
        painter.resetTransform()
        scale, shift = (matrix.m11(), matrix.m22()), (matrix.dx(), matrix.dy())
        layers = [(points * scale + shift, colours, size) for points, colours, size in self.layers]
        if sum(len(points) for points, _, _ in layers) > _ROUND_UP_TO:
            area = painter.viewport()
            painter.drawImage(0, 0, _squares(layers, area.width(), area.height()))
            return
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for points, colours, size in layers:
            for colour in np.unique(colours).tolist():
                painter.setPen(QPen(QColor.fromRgba(colour), size, c=Qt.PenCapStyle.RoundCap))
                painter.drawPointsNp(*np.ascontiguousarray(points[colours == colour].T))


def _squares(layers: list[tuple[Array, Array, float]], width: int, height: int) -> QImage:
    pixels = np.zeros(width * height, np.uint32)
    for points, colours, size in layers:
        side = int(size // 2)
        xs, ys = points[:, 0] - side // 2, points[:, 1] - side // 2
        inside = (xs >= 0) & (ys >= 0) & (xs <= width - side) & (ys <= height - side)
        corners = ys[inside].astype(int) * width + xs[inside].astype(int)
        square = (np.arange(side)[:, None] * width + np.arange(side)).ravel()
        pixels[corners[:, None] + square] = colours[inside, None]
    return QImage(pixels.data, width, height, QImage.Format.Format_ARGB32_Premultiplied).copy()
