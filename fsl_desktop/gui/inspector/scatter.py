"""A plot of things as dots, examples as ringed dots and classes as stars, with a lasso."""

import functools
import time
from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF

from fsl_desktop.gui.inspector.dots import Dots, Layer

import pyqtgraph as pg  # isort: skip (it takes whichever Qt binding is imported already)

from fsl_desktop.gui.widgets import theme
from fsl_desktop.gui.widgets.painting import elided
from fsl_desktop.project.project import Project
from fsl_desktop.support.arrays import Array

MOST_DRAWN = 20_000
_REDRAW_EVERY = 0.25  # seconds
_REACH = 9  # pixels
_LASSO_GRID = 1024

# pyqtgraph draws a symbol anew for each brush and pen object that it has not seen.
_brush, _pen = functools.cache(pg.mkBrush), functools.cache(pg.mkPen)


class LassoBox(pg.ViewBox):  # type: ignore[misc]
    """The left button selects; the others pan."""

    def __init__(self, plot: "Scatter") -> None:
        super().__init__(lockAspect=True, enableMenu=False)
        self._plot = plot

    def mouseDragEvent(self, event: Any, axis: Any = None) -> None:
        event.accept()
        if event.button() != Qt.MouseButton.LeftButton:
            self.translateBy(self.mapToView(event.lastPos()) - self.mapToView(event.pos()))
            return
        if event.isStart():
            self._plot.lasso = [self.mapToView(event.buttonDownPos())]
        self._plot.lasso.append(self.mapToView(event.pos()))
        self._plot.viewport().update()
        if event.isFinish():
            self._plot.close_lasso()

    def mouseClickEvent(self, event: Any) -> None:
        event.accept()
        self._plot.click(event.scenePos(), event.double())


class Scatter(pg.GraphicsView):  # type: ignore[misc]
    """A subclass says what the dots stand for. Each has a key, which is not 0."""

    empty_text = ""

    def __init__(self, project: Project) -> None:
        super().__init__()
        self._project = project
        self.box = LassoBox(self)
        self.setCentralItem(self.box)
        self.dots, self.marks = Dots(), Dots()
        self.stars = pg.ScatterPlotItem(symbol="star", size=17)
        for item in (self.dots, self.stars, self.marks):
            self.box.addItem(item, ignoreBounds=True)
        self.dots.setCacheMode(self.dots.CacheMode.DeviceCoordinateCache)
        self.box.disableAutoRange()
        self.lasso: list[QPointF] = []
        self.hovered: int | None = None
        self._keys, self._points = np.zeros(0, int), np.zeros((0, 2))
        self._drawn: object = None
        self._drawn_at = 0.0
        self._framed: object = None
        self.setMinimumHeight(110)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)
        self.scene().sigMouseMoved.connect(self._hover)

    @property
    def is_arranging(self) -> bool:
        raise NotImplementedError

    def choose(self, key: int) -> None:
        raise NotImplementedError

    def choose_all(self, keys: Array) -> None:
        raise NotImplementedError

    def paint_tile(self, painter: QPainter, key: int, place: QRectF) -> None:
        raise NotImplementedError

    def is_due(self, *state: object) -> bool:
        """Whether to draw again now."""
        state = (*state, theme.colours())
        if is_due := state != self._drawn and time.monotonic() > self._drawn_at + _REDRAW_EVERY:
            self._drawn, self._drawn_at = state, time.monotonic()
            self.setBackground(theme.colours().surface)
        return is_due

    def show_dots(self, points: Array, labels: Array, are_taught: Array) -> None:
        classes, colours = self._project.classes, theme.colours()
        size = max(max(classes, default=0), labels.max(initial=0)) + 1
        palette = np.full(size, QColor(colours.edge).rgba(), np.uint32)
        palette[list(classes)] = [QColor(each.colour).rgba() for each in classes.values()]
        drawn = are_taught | (np.arange(len(points)) % (1 + len(points) // MOST_DRAWN) == 0)
        examples, tones = points[are_taught], palette[labels]
        rings: list[Layer] = [(examples, colours.text, 8.0), (examples, tones[are_taught], 5.5)]
        self.dots.show_layers([(points[drawn], tones[drawn], 4.5), *rings])

    def show_stars(self, prototypes: list[tuple[int, Array]]) -> None:
        classes = self._project.classes
        stars = [(classes[key].colour, place) for key, place in prototypes if key in classes]
        self.stars.setData(
            pos=np.array([place for _, place in stars]).reshape(-1, 2),
            brush=[_brush(colour) for colour, _ in stars],
            pen=_pen(theme.colours().text),
        )

    def offer(self, keys: Array, points: Array, layout: object) -> None:
        """The dots that the mouse can reach. A new layout is brought into view."""
        self._keys, self._points = keys, points
        if self._framed is not layout and len(keys):
            self._framed = layout
            self.show_all()

    def show_all(self) -> None:
        if len(points := self._points.astype(float)):
            low, high = points.min(0), points.max(0)
            low[1] -= 0.14 * (high[1] - low[1])  # room for the legend
            self.box.setRange(xRange=(low[0], high[0]), yRange=(low[1], high[1]), padding=0.08)

    def mark(self, points: Array) -> None:
        colours, points = theme.colours(), points[:: 1 + len(points) // MOST_DRAWN]
        sizes = (15, 11, 6) if len(points) == 1 else (9, 6, 0)
        tones = (colours.accent, colours.surface, colours.accent)
        self.marks.show_layers(
            [(points, tone, size) for tone, size in zip(tones, sizes, strict=True) if size]
        )

    def key_at(self, scene_point: QPointF) -> int | None:
        if not len(self._keys):
            return None
        distances = np.hypot(*(self._points - self.box.mapSceneToView(scene_point).toTuple()).T)
        is_near = distances.min() <= _REACH * self.box.viewPixelSize()[0]
        return int(self._keys[distances.argmin()]) if is_near else None

    def click(self, scene_point: QPointF, double: bool) -> None:
        if key := self.key_at(scene_point):
            self.choose(key)
        elif double:
            self.show_all()

    def close_lasso(self) -> None:
        corners, self.lasso = np.array([point.toTuple() for point in self.lasso]), []
        low, size = corners.min(0), np.ptp(corners, axis=0) + 1e-9
        mask = Image.new("1", (_LASSO_GRID, _LASSO_GRID))
        ImageDraw.Draw(mask).polygon(((corners - low) / size * _LASSO_GRID).ravel().tolist(), 1)
        cells = (self._points - low) / size * _LASSO_GRID
        near = ((cells >= 0) & (cells < _LASSO_GRID)).all(1)
        across, down = cells[near].astype(int).T
        if len(caught := self._keys[near][np.asarray(mask)[down, across]]):
            self.choose_all(caught)

    def _hover(self, scene_point: QPointF) -> None:
        hovered = None if self.lasso else self.key_at(scene_point)
        if hovered != self.hovered:
            self.hovered = hovered
            self.viewport().update()

    def picture_loaded(self) -> None:
        if self.hovered:
            self.viewport().update()

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered = None
        self.viewport().update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        colours, area = theme.colours(), QRectF(self.viewport().rect())
        with QPainter(self.viewport()) as painter:
            painter.setRenderHints(
                QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
            )
            painter.setFont(theme.sized(self.font(), 0.85))
            painter.setPen(QColor(colours.muted))
            if not len(self._keys):
                painter.drawText(area, Qt.AlignmentFlag.AlignCenter, self.empty_text)
                return
            note = (
                "Arranging by similarity…"
                if self.is_arranging
                else "◉ example  ★ class  Drag to select"
            )
            elided(painter, QRectF(8, area.bottom() - 20, area.width() - 16, 18), note)
            painter.setPen(QPen(QColor(colours.accent), 1.5, Qt.PenStyle.DashLine))
            painter.drawPolygon(QPolygonF([self.box.mapViewToScene(point) for point in self.lasso]))
            for place in self._points[self._keys == self.hovered][:1].tolist():
                point, side = self.box.mapViewToScene(QPointF(*place)), min(100, area.height() - 30)
                left = point.x() + 12 if point.x() < area.center().x() else point.x() - 12 - side
                top = float(np.clip(point.y() - side / 2, 4, area.height() - side - 24))
                self.paint_tile(painter, self.hovered or 0, QRectF(left, top, side, side + 20))
