"""Boxes over a picture. A person's are bold, and the model's are thin."""

from collections.abc import Iterable

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from fsl_desktop.engine.objects.shown import Objects
from fsl_desktop.project.project import Project

_HALO = QColor(255, 255, 255, 170)  # so that they show on a picture of any colour


def cosmetic_pen(colour: str | QColor, width: float) -> QPen:
    pen = QPen(QColor(colour), width, j=Qt.PenJoinStyle.MiterJoin)
    pen.setCosmetic(True)
    return pen


def rect_of(edges: Iterable[float], picture: QRectF) -> QRectF:
    """For a picture that begins at the origin."""
    (left, top, right, bottom), width, height = edges, picture.width(), picture.height()
    return QRectF(left * width, top * height, (right - left) * width, (bottom - top) * height)


def paint_boxes(
    painter: QPainter, project: Project, objects: Objects, picture: QRectF, width: float
) -> None:
    scaled = objects.edges * ([picture.width(), picture.height()] * 2)
    placed = np.c_[scaled[:, :2] + [picture.x(), picture.y()], scaled[:, 2:] - scaled[:, :2]]
    kinds = 2 * objects.classes + objects.are_confirmed
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for kind in np.unique(kinds).tolist():
        (key, is_confirmed), rows = divmod(kind, 2), placed[kinds == kind].tolist()
        colour = project.classes[key].colour if key in project.classes else "#333333"
        rects, own = [QRectF(*each) for each in rows], width * (1 + is_confirmed)
        for pen in (cosmetic_pen(_HALO, own + width), cosmetic_pen(colour, own)):
            painter.setPen(pen)
            painter.drawRects(rects)
    painter.restore()
