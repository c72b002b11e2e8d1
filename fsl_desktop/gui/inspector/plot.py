"""The embedding plot: images as dots, examples as ringed dots, prototypes as stars."""

import functools
import time
from collections import deque
from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF

from fsl_desktop.engine.browsing.query import Query

import pyqtgraph as pg  # isort: skip (it takes whichever Qt binding is imported already)

from fsl_desktop.engine.browsing.plotting import Plotting
from fsl_desktop.gui.browser import tiles
from fsl_desktop.gui.inspector.dots import Dots
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import theme
from fsl_desktop.gui.widgets.painting import elided
from fsl_desktop.project.records import Status
from fsl_desktop.support.arrays import Array

_REDRAW_EVERY = 0.25  # seconds
_REACH = 9  # pixels
_TRAIL = 12
_LASSO_GRID = 1024
_MOST_DRAWN = 20_000


# pyqtgraph draws a symbol anew for each brush and pen object that it has not seen.
_brush, _pen = functools.cache(pg.mkBrush), functools.cache(pg.mkPen)


class LassoBox(pg.ViewBox):  # type: ignore[misc]
    """The left button selects; the others pan."""

    def __init__(self, plot: "Plot") -> None:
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


class Plot(pg.GraphicsView):  # type: ignore[misc]
    def __init__(self, controller: ProjectController) -> None:
        super().__init__()
        self._controller = controller
        self.plotting = Plotting(controller.session)
        self.box = LassoBox(self)
        self.setCentralItem(self.box)
        self.dots, self.marks, self.live = Dots(), Dots(), Dots()
        self._trail: deque[Array] = deque(maxlen=_TRAIL)
        self.stars = pg.ScatterPlotItem(symbol="star", size=17)
        for item in (self.dots, self.stars, self.marks, self.live):
            self.box.addItem(item, ignoreBounds=True)
        self.dots.setCacheMode(self.dots.CacheMode.DeviceCoordinateCache)
        self.box.disableAutoRange()
        self.lasso: list[QPointF] = []
        self.hovered: int | None = None
        self._images = np.zeros(0, int)
        self._drawn: object = None
        self._drawn_at = 0.0
        self._framed: object = None
        self.setMinimumHeight(110)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)
        self.setAccessibleName("Embedding plot")
        self.scene().sigMouseMoved.connect(self._hover)
        controller.pumped.connect(self._step)
        controller.selected.connect(self._mark)
        controller.pictures.loaded.connect(self._picture_loaded)

    def _step(self) -> None:
        self.plotting.step()
        versions = self._controller.session.versions
        state = (self.plotting.version, versions.scores, versions.edits, theme.colours())
        if state != self._drawn and time.monotonic() > self._drawn_at + _REDRAW_EVERY:
            self._drawn, self._drawn_at = state, time.monotonic()
            self._draw()

    def _draw(self) -> None:
        table, classes = self._controller.table, self._controller.project.classes
        colours = theme.colours()
        positions = self.plotting.positions
        images = self._images = np.flatnonzero(self.plotting.shown & ~np.isnan(positions[:, 0]))
        taught = table.has(Status.CONFIRMED)[images]
        palette = np.full(max(classes, default=0) + 1, QColor(colours.edge).rgba(), np.uint32)
        palette[list(classes)] = [QColor(each.colour).rgba() for each in classes.values()]
        drawn = taught | (np.arange(len(images)) % (1 + len(images) // _MOST_DRAWN) == 0)
        images, taught = images[drawn], taught[drawn]
        points, tones = positions[images], palette[table.label[images]]
        self.setBackground(colours.surface)
        examples = points[taught]
        self.dots.show_layers(
            [(points, tones, 4.5), (examples, colours.text, 8), (examples, tones[taught], 5.5)]
        )
        stars = [
            (classes[label].colour, place)
            for label, place in self.plotting.prototypes
            if label in classes
        ]
        places = np.array([place for _, place in stars]).reshape(-1, 2)
        self.stars.setData(
            pos=places, brush=[_brush(colour) for colour, _ in stars], pen=_pen(colours.text)
        )
        if self._framed is not self.plotting.layout and len(images):
            self._framed = self.plotting.layout
            self.show_all()
        self._mark()

    def show_all(self) -> None:
        if len(self._images):
            points = self.plotting.positions[self._images].astype(float)
            low, high = points.min(0), points.max(0)
            low[1] -= 0.14 * (high[1] - low[1])  # room for the legend
            self.box.setRange(xRange=(low[0], high[0]), yRange=(low[1], high[1]), padding=0.08)

    def _mark(self) -> None:
        colours, positions = theme.colours(), self.plotting.positions
        selected = self._controller.selection[self._controller.selection < len(positions)]
        points = positions[selected][~np.isnan(positions[selected, 0])]
        points = points[:: 1 + len(points) // _MOST_DRAWN]
        sizes = (15, 11, 6) if len(points) == 1 else (9, 6, 0)
        tones = (colours.accent, colours.surface, colours.accent)
        self.marks.show_layers(
            [(points, tone, size) for tone, size in zip(tones, sizes, strict=True) if size]
        )

    def show_live(self, position: Array | None) -> None:
        """The camera's newest point, with a short trail; None takes it away."""
        if position is None:
            self._trail.clear()
        else:
            self._trail.append(position)
        colours, points = theme.colours(), np.array(self._trail).reshape(-1, 2)
        trail = [
            (point[None], colours.text, 2 + 4 * place / _TRAIL)
            for place, point in enumerate(points)
        ]
        head = [
            (points[-1:], tone, size)
            for tone, size in ((colours.text, 16.0), (colours.surface, 12.0), (colours.text, 7.0))
        ]
        self.live.show_layers([*trail, *head])

    def image_at(self, scene_point: QPointF) -> int | None:
        if not len(self._images):
            return None
        point = self.box.mapSceneToView(scene_point)
        distances = np.nan_to_num(
            np.hypot(*(self.plotting.positions[self._images] - point.toTuple()).T), nan=np.inf
        )
        nearest = distances.argmin()
        return (
            int(self._images[nearest])
            if distances[nearest] <= _REACH * self.box.viewPixelSize()[0]
            else None
        )

    def click(self, scene_point: QPointF, double: bool) -> None:
        if image := self.image_at(scene_point):
            self._controller.select([image])
        elif double:
            self.show_all()

    def close_lasso(self) -> None:
        corners, self.lasso = np.array([point.toTuple() for point in self.lasso]), []
        low, size = corners.min(0), np.ptp(corners, axis=0) + 1e-9
        mask = Image.new("1", (_LASSO_GRID, _LASSO_GRID))
        ImageDraw.Draw(mask).polygon(((corners - low) / size * _LASSO_GRID).ravel().tolist(), 1)
        cells = (self.plotting.positions[self._images] - low) / size * _LASSO_GRID
        near = ((cells >= 0) & (cells < _LASSO_GRID)).all(1)
        across, down = cells[near].astype(int).T
        if caught := tuple(self._images[near][np.asarray(mask)[down, across]].tolist()):
            self._controller.show_query(Query(only=caught))

    def _hover(self, scene_point: QPointF) -> None:
        hovered = None if self.lasso else self.image_at(scene_point)
        if hovered != self.hovered:
            self.hovered = hovered
            self.viewport().update()

    def _picture_loaded(self) -> None:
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
            if not len(self._images):
                painter.drawText(
                    area,
                    Qt.AlignmentFlag.AlignCenter,
                    "Images appear here as they are read.\nSimilar ones lie close together.",
                )
                return
            note = (
                "Arranging by similarity…"
                if self.plotting.working
                else "◉ example  ★ class  Drag to select"
            )
            elided(painter, QRectF(8, area.bottom() - 20, area.width() - 16, 18), note)
            painter.setPen(QPen(QColor(colours.accent), 1.5, Qt.PenStyle.DashLine))
            painter.drawPolygon(QPolygonF([self.box.mapViewToScene(point) for point in self.lasso]))
            if self.hovered and not np.isnan(self.plotting.positions[self.hovered, 0]):
                self._paint_hovered(painter, self.hovered, area)

    def _paint_hovered(self, painter: QPainter, image: int, area: QRectF) -> None:
        point = self.box.mapViewToScene(QPointF(*self.plotting.positions[image].tolist()))
        side = min(100.0, area.height() - 30)
        left = point.x() + 12 if point.x() < area.center().x() else point.x() - 12 - side
        top = float(np.clip(point.y() - side / 2, 4, area.height() - side - 24))
        tiles.paint_tile(
            painter,
            self._controller,
            image,
            QRectF(left, top, side, side + 20),
            tiles.caption(self._controller, image),
        )
