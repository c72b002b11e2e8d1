"""A picture with its boxes, which turns the mouse into what a person means."""

import numpy as np
from PySide6.QtCore import QPoint, QPointF, QRect, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter

from fsl_desktop.engine.objects.shown import NO_OBJECTS, Objects
from fsl_desktop.gui.browser.box_painting import cosmetic_pen, paint_boxes, rect_of
from fsl_desktop.gui.browser.viewer import Canvas
from fsl_desktop.gui.widgets import theme
from fsl_desktop.methods.objects.boxes import are_alike, sides
from fsl_desktop.project.objects.records import Edges
from fsl_desktop.project.project import Project
from fsl_desktop.support.arrays import Array

_GRIP, _LEAST_DRAG = 6, 5  # pixels on the screen
_Shape = Qt.CursorShape
_LEFT = Qt.MouseButton.LeftButton


def as_edges(values: Array) -> Edges:
    left, top, right, bottom = values.tolist()
    return left, top, right, bottom


class BoxCanvas(Canvas):
    """Places are in fractions of the picture. Only the selected box can be moved or resized."""

    drawn = Signal(object)  # Edges
    reshaped = Signal(object)  # the selected box's new Edges
    reselected = Signal()
    clicked = Signal(object, bool)  # the point, and whether it was with the left button

    def __init__(self, project: Project) -> None:
        super().__init__()
        self._project, self.objects = project, NO_OBJECTS
        self.selected: Edges | None = None  # it has no class yet if it is none of the objects
        self._pressed: QPoint | None = None
        self._held: Array | None = None  # which edges of the selected box follow the mouse
        self._draft: Array | None = None
        self._hovered: int | None = None
        self._has_panned = False
        self.setDragMode(Canvas.DragMode.NoDrag)
        self.setViewportUpdateMode(Canvas.ViewportUpdateMode.FullViewportUpdate)
        self.setMouseTracking(True)

    def place_at(self, point: Array) -> int | None:
        """Of the smallest object there."""
        edges = self.objects.edges
        around = np.flatnonzero(((edges[:, :2] <= point) & (point <= edges[:, 2:])).all(1))
        return int(around[sides(edges[around]).prod(1).argmin()]) if len(around) else None

    @property
    def selected_place(self) -> int | None:
        same = np.flatnonzero((self.objects.edges == (self.selected or np.nan)).all(1))
        return int(same[0]) if len(same) else None

    @property
    def middle(self) -> Array:
        return self._point(self.viewport().rect().center())

    @property
    def pixel(self) -> Array:
        """One of the screen's, across and down."""
        shown = self.transform().mapRect(self.sceneRect())
        return np.array([1 / shown.width(), 1 / shown.height()])

    def show_objects(self, objects: Objects) -> None:
        """A refit moves the model's boxes a little, and the selection goes with its object."""
        was_object, self.objects = self.selected_place is not None, objects
        if was_object and self.selected_place is None:
            same = objects.edges[are_alike(np.array(self.selected), objects.edges)]
            self.selected = as_edges(same[0]) if len(same) else None
        self.viewport().update()

    def select(self, edges: Edges | None) -> None:
        self.selected = edges
        if edges:
            self.ensureVisible(rect_of(edges, self.sceneRect()), 0, 0)
        self.viewport().update()
        self.reselected.emit()

    def _point(self, at: QPoint) -> Array:
        point, scene = self.mapToScene(at), self.sceneRect()
        return np.array([point.x() / scene.width(), point.y() / scene.height()])

    def _grip_at(self, point: Array) -> Array | None:
        """A mask of the selected box's edges: all four from inside it."""
        if not self.selected:
            return None
        edges, reach = np.array(self.selected), _GRIP * self.pixel
        if (point < edges[:2] - reach).any() or (point > edges[2:] + reach).any():
            return None
        within = np.minimum(reach, sides(edges) / 4)
        near = np.r_[point < edges[:2] + within, point > edges[2:] - within]
        return near if near.any() else np.ones(4, bool)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed, self._has_panned = event.position().toPoint(), False
        self._held = self._grip_at(self._point(self._pressed))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Its first click has acted, and a second would only undo that."""

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at = event.position().toPoint()
        Canvas.mouseMoveEvent(self, event)  # which notes the place for zooming
        if self._pressed is None:
            return self._hover(self._point(at))
        moved = at - self._pressed
        if self._draft is None and not self._has_panned and moved.manhattanLength() < _LEAST_DRAG:
            return None
        if not event.buttons() & _LEFT:
            self._pressed, self._has_panned = at, True
            return self.pan(-moved.x(), -moved.y())
        start, end = self._point(self._pressed), self._point(at)
        if self._held is None or not self.selected:
            corners = np.array([start, end])
        elif self._held.all():
            corners = np.reshape(self.selected, (2, 2))
            corners = corners + np.clip(end - start, -corners[0], 1 - corners[1])
        else:
            corners = (self.selected + self._held * np.tile(end - start, 2)).reshape(2, 2)
        self._draft = np.sort(corners.clip(0, 1), 0).ravel()
        return self.viewport().update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        pressed, draft, self._pressed, self._draft = self._pressed, self._draft, None, None
        if pressed is None or self._has_panned:
            return
        if draft is None:
            self.clicked.emit(self._point(pressed), event.button() == _LEFT)
        elif (sides(draft) > 2 * self.pixel).all():
            (self.drawn if self._held is None else self.reshaped).emit(as_edges(draft))
        self.viewport().update()

    def _hover(self, point: Array) -> None:
        grip, shape = self._grip_at(point), _Shape.CrossCursor
        if grip is not None:
            across, down = int(grip[2]) - int(grip[0]), int(grip[3]) - int(grip[1])
            shapes = {(0, 0): _Shape.SizeAllCursor, (1, 0): _Shape.SizeHorCursor}
            shapes[0, 1] = _Shape.SizeVerCursor
            corner = _Shape.SizeFDiagCursor if across == down else _Shape.SizeBDiagCursor
            shape = shapes.get((abs(across), abs(down)), corner)
        self.viewport().setCursor(shape)
        if self._hovered != (place := self.place_at(point)):
            self._hovered = place
            self.viewport().update()

    def drawForeground(self, painter: QPainter, _: QRectF | QRect) -> None:
        paint_boxes(painter, self._project, self.objects, self.sceneRect(), 2)
        if edges := self.selected if self._draft is None else as_edges(self._draft):
            rect = rect_of(edges, self.sceneRect())
            grips = [rect.topLeft(), rect.topRight(), rect.bottomLeft(), rect.bottomRight()]
            for colour, width in (("black", 3), ("white", 1)):
                painter.setPen(cosmetic_pen(colour, width))
                painter.drawRect(rect)
                painter.setPen(cosmetic_pen(colour, width + 4))
                painter.drawPoints(grips)
        for place in {self.selected_place, self._hovered}:
            if place is not None and place < len(self.objects.edges) and self._draft is None:
                self._paint_name(painter, place)

    def _paint_name(self, painter: QPainter, place: int) -> None:
        edges, key, confidence, probability = (each[place] for each in self.objects)
        own, metrics = self._project.classes.get(int(key)), self.fontMetrics()
        text = own.name[:30] if own else "No class yet"
        text += "" if np.isnan(confidence) else f"  {confidence * probability:.0%}"
        tag = QRectF(QPointF(), QSizeF(metrics.horizontalAdvance(text) + 10, metrics.height()))
        corner = self.mapFromScene(rect_of(edges, self.sceneRect()).topLeft())
        tag.moveBottomLeft(QPointF(corner.x(), max(tag.height(), corner.y() - 4)))
        painter.save()
        painter.resetTransform()
        painter.fillRect(tag, QColor(colour := own.colour if own else "white"))
        painter.setPen(theme.ink_on(colour))
        painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, text)
        painter.restore()
