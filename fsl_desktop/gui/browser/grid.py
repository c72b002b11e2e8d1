"""The thumbnail grid. It paints only what is on screen, and holds no object for any image."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFontMetrics,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QApplication, QFrame, QToolTip

from fsl_desktop.engine.browsing.arranging import Arrangement
from fsl_desktop.gui import preferences
from fsl_desktop.gui.browser import drops, tiles
from fsl_desktop.gui.browser.grid_geometry import GAP, GridGeometry
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import number_keys, theme
from fsl_desktop.gui.widgets.painting import elided, paint_message
from fsl_desktop.support.arrays import Array

_SMALLEST, _USUAL, _LARGEST = 72, 130, 280
_ENOUGH_SHAPES = 12
_SHIFT, _CONTROL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier


class Heading(NamedTuple):
    title: str
    actions: Mapping[str, Callable[[], object]]  # by their words, from the right


class Grid(QAbstractScrollArea):
    opened = Signal()
    typed = Signal(str)  # the start of a class name
    numbered = Signal(int)

    def __init__(self, controller: ProjectController) -> None:
        super().__init__()
        self._controller = controller
        self.arrangement = Arrangement(np.zeros(0, int))
        self.empty_text = ""
        self.caption_of: Callable[[int], tiles.Caption]  # the browser gives these two
        self.heading_of: Callable[[int], Heading]
        self._tile = int(np.clip(preferences.recall("tile", _USUAL), _SMALLEST, _LARGEST))
        self._selected = np.zeros(0, bool)  # by position
        self._aspect, self._is_fitted = 1.0, False
        self._anchor = 0
        self._offered: int | None = None  # selected by the grid itself, not by a person
        self._pressed: QPoint | None = None
        self.shape = self._measure()
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Images")
        controller.changed.connect(self.viewport().update)
        controller.pictures.loaded.connect(self.viewport().update)
        controller.pictures.loaded.connect(self._fit_tiles)
        controller.heat.changed.connect(self.viewport().update)
        controller.selected.connect(self._show_selection)

    @property
    def images(self) -> Array:
        return self.arrangement.images

    @property
    def position(self) -> int | None:
        """Of the current image, if it is in the grid."""
        found = np.flatnonzero(self.images == self._controller.current)
        if not len(found) and self._controller.is_single_frame:
            subjects = self._controller.table.subject
            found = np.flatnonzero(subjects[self.images] == subjects[self._controller.current])
        return int(found[0]) if len(found) else None

    @property
    def is_untouched(self) -> bool:
        """Whether the user has neither scrolled nor selected since it was arranged."""
        return not self._top and self._offered == self._controller.current and not self.position

    @property
    def _top(self) -> int:
        return self.verticalScrollBar().value()

    def rect_of(self, position: int) -> QRectF:
        """In the viewport."""
        return self.shape.rect(position).translated(0, -self._top)

    def arrange(self, arrangement: Arrangement, keep_place: bool) -> None:
        """Keys act on the selection, so nothing that leaves the grid stays selected."""
        controller, before = self._controller, self.images[self._selected]
        first = self.images[0] if len(self.images) else None
        self._relayout(arrangement)
        self._selected = np.isin(self.images, controller.selection)
        if controller.is_pinned:
            return
        untouched = not self._top and controller.current == first and len(controller.selection) <= 1
        if not keep_place or (untouched and (first is None or not controller.project.done)):
            self.verticalScrollBar().setValue(0)
            self._anchor = 0
            controller.select(self.images[:1])
            self._offered = controller.current
        elif self._selected.sum() < len(before):
            controller.select(self.images[self._selected])

    def _relayout(self, arrangement: Arrangement) -> None:
        """The top tile stays where it is on screen."""
        first = (
            next(self.shape.between(self._top, self._top + self.shape.pitch), None)
            if self._top
            else None
        )
        held = None if first is None else (self.images[first], self.rect_of(first).top())
        self.arrangement = arrangement
        self.shape = self._measure()
        bar = self.verticalScrollBar()
        bar.setRange(0, max(0, self.shape.height - self.viewport().height()))
        bar.setPageStep(self.viewport().height())
        bar.setSingleStep(self.shape.pitch // 4)
        if held and len(found := np.flatnonzero(self.images == held[0])):
            bar.setValue(int(self.shape.rect(int(found[0])).top() - held[1]))
        self.viewport().update()

    def _measure(self) -> GridGeometry:
        width, caption = self.viewport().width(), self.fontMetrics().height() + 8
        tile = round(self._tile / self._aspect**0.3)
        return GridGeometry(
            len(self.images), self.arrangement.sections, width, tile, caption, self._aspect
        )

    def _fit_tiles(self) -> None:
        """Once, to the shape of the first pictures, so that wide ones leave no empty bands."""
        shapes = self._controller.pictures.aspects(self.images[:_ENOUGH_SHAPES].tolist())
        if not self._is_fitted and len(shapes) == _ENOUGH_SHAPES:
            self._is_fitted, self._aspect = True, float(np.clip(np.quantile(shapes, 0.6), 0.6, 1))
            self._relayout(self.arrangement)

    def zoom(self, steps: int) -> None:
        self._tile = int(np.clip(self._tile * 1.2**steps, _SMALLEST, _LARGEST))
        preferences.remember("tile", self._tile)
        self._relayout(self.arrangement)

    def go_to(self, position: int, extend: bool = False) -> None:
        if not len(self.images):
            return
        position = int(np.clip(position, 0, len(self.images) - 1))
        self._anchor = min(self._anchor, len(self.images) - 1) if extend else position
        low, high = sorted((self._anchor, position))
        self._controller.select(self.images[low : high + 1], int(self.images[position]))

    def move_on(self) -> None:
        """To the first image after the selection."""
        if self._selected.any():
            self.go_to(int(np.flatnonzero(self._selected)[-1]) + 1)
            self._offered = self._controller.current

    def select_section(self, section: int) -> None:
        self._controller.select(self.images[self.shape.span(section)])

    def select_all(self) -> None:
        """The current group first, where there are groups; a second time, everything."""
        section = self.shape.section_of(self.position or 0)
        if self._selected[self.shape.span(section)].all():
            self._controller.select(self.images, self._controller.current)
        else:
            current = self._controller.current if self.position is not None else None
            self._controller.select(self.images[self.shape.span(section)], current)

    def _show_selection(self) -> None:
        self._offered = None
        self._selected = np.isin(self.images, self._controller.selection)
        if (position := self.position) is not None:
            rect, bar = self.shape.rect(position), self.verticalScrollBar()
            lowest = int(rect.bottom()) + GAP - self.viewport().height()
            if self._pressed is None:  # a click on a half-hidden tile must not move it
                bar.setValue(
                    min(max(self._top, lowest), int(rect.top()) - max(GAP, self.shape.header))
                )
            self.setAccessibleDescription(self._describe(position))
        self.viewport().update()

    def _describe(self, position: int) -> str:
        image = int(self.images[position])
        error = self._controller.session.reading.errors.get(image)
        name = self._controller.project.file_of(image).path
        return f"{name}\n{error or self.caption_of(image).spoken}"

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._relayout(self.arrangement)

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, area = theme.colours(), self.viewport().rect()
        with QPainter(self.viewport()) as painter:
            painter.setRenderHints(
                QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
            )
            painter.fillRect(area, QColor(colours.surface))
            if not len(self.images):
                paint_message(painter, QRectF(area), self.empty_text, 60)
                return
            painter.translate(0, -self._top)
            ends = self._top, self._top + area.height()
            for section in self.shape.sections_between(*ends) if self.shape.header else ():
                self._paint_heading(painter, section)
            painter.setFont(theme.sized(self.font(), 0.92))
            visible = list(self.shape.between(*ends))
            for position in visible:
                image, rect = int(self.images[position]), self.shape.rect(position)
                tiles.paint_cached_tile(
                    painter, self._controller, image, rect, self.caption_of(image)
                )
                if self._selected[position]:
                    painter.setPen(
                        QPen(QColor(colours.accent), 3 if image == self._controller.current else 2)
                    )
                    painter.setBrush(Qt.BrushStyle.NoBrush)
                    painter.drawRoundedRect(rect.adjusted(-2, -2, 2, 2), 4, 4)
        self._controller.session.favour(self.images[visible].tolist())

    def _paint_heading(self, painter: QPainter, section: int) -> None:
        rect, heading = self.shape.header_rect(section), self.heading_of(section)
        painter.setFont(theme.sized(self.font(), bold=True))
        painter.setPen(QColor(theme.colours().accent))
        for words, place in self.action_rects(section, heading).items():
            painter.drawText(
                place, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, words
            )
            rect.setRight(place.left())
        painter.setPen(QColor(theme.colours().text))
        elided(painter, rect, heading.title)

    def action_rects(self, section: int, heading: Heading) -> dict[str, QRectF]:
        rest, rects = self.shape.header_rect(section), {}
        for words in heading.actions:
            width = QFontMetrics(theme.sized(self.font(), bold=True)).horizontalAdvance(words) + 20
            rects[words] = rest.adjusted(rest.width() - width, 0, 0, 0)
            rest.setRight(rest.right() - width)
        return rects

    def _at(self, point: QPointF) -> int | None:
        return self.shape.at(point + QPointF(0, self._top)) if len(self.images) else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        position, controller = self._at(event.position()), self._controller
        if position is None:
            self._press_between(event.position() + QPointF(0, self._top))
            return
        image = int(self.images[position])
        self._pressed = event.position().toPoint()
        if event.modifiers() & _SHIFT:
            self.go_to(position, extend=True)
        elif event.modifiers() & _CONTROL and not self._offered:  # else it would ride along unseen
            self._anchor = position
            chosen = self.images[self._selected ^ (self.images == image)]
            controller.select(chosen, image if image in chosen else None)
        elif (
            self._offered or not self._selected[position]
        ):  # a selection stays whole until release, for dragging
            self.go_to(position)
        if event.button() != Qt.MouseButton.LeftButton:
            self._pressed = None

    def _press_between(self, point: QPointF) -> None:
        for section in self.shape.sections_between(point.y(), point.y()):
            if self.shape.header and self.shape.header_rect(section).contains(point):
                heading = self.heading_of(section)
                rects = self.action_rects(section, heading).items()
                words = next((words for words, rect in rects if rect.contains(point)), None)
                heading.actions[words]() if words else self.select_section(section)
                return
        self._controller.select([])

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        moved = self._pressed and (event.position().toPoint() - self._pressed).manhattanLength()
        if moved and moved >= QApplication.startDragDistance() and self._controller.current:
            self._pressed = None
            drops.start_drag(
                self._controller, self, self._controller.selection, self._controller.current
            )

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        position = self._at(event.position())
        if self._pressed and position is not None and not event.modifiers() & (_SHIFT | _CONTROL):
            self.go_to(position)
        self._pressed = None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self._at(event.position()) is not None and not event.modifiers():
            self.opened.emit()
        else:
            self.mousePressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & _CONTROL:
            self.zoom(int(np.sign(event.angleDelta().y())))
        else:
            super().wheelEvent(event)

    def event(self, event: QEvent) -> bool:
        return number_keys.claims(event) or super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        here, shape = self.position, self.shape
        page = max(1, self.viewport().height() // shape.pitch)
        moves: dict[int, Callable[[int], int]] = {
            Qt.Key.Key_Left: lambda at: at - 1,
            Qt.Key.Key_Right: lambda at: at + 1,
            Qt.Key.Key_Up: lambda at: shape.below(at, -1),
            Qt.Key.Key_Down: lambda at: shape.below(at, 1),
            Qt.Key.Key_PageUp: lambda at: shape.below(at, -page),
            Qt.Key.Key_PageDown: lambda at: shape.below(at, page),
            Qt.Key.Key_Home: lambda _: 0,
            Qt.Key.Key_End: lambda _: len(self.images) - 1,
        }
        if (number := number_keys.number_of(event)) is not None:
            self.numbered.emit(number)
        elif event.key() in moves:
            extend = here is not None and bool(event.modifiers() & _SHIFT)
            self.go_to(0 if here is None else moves[event.key()](here), extend)
        elif event.key() == Qt.Key.Key_Escape:
            self._controller.select([])
        elif (
            event.text().isprintable() and event.text().strip() and not event.modifiers() & _CONTROL
        ):
            self.typed.emit(event.text())
        else:
            event.ignore()

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            position = self._at(QPointF(event.pos()))
            QToolTip.showText(
                event.globalPos(),
                "" if position is None else theme.tip(self._describe(position)),
                self,
            )
            return True
        return super().viewportEvent(event)
