"""One class's card: its name, its newest examples, and a place to drop more."""

from collections.abc import Callable
from dataclasses import dataclass, field

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
)
from PySide6.QtWidgets import QApplication, QLineEdit, QToolTip

from fsl_desktop.gui.browser import drops
from fsl_desktop.gui.classes.drop_targets import DropTarget
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import theme
from fsl_desktop.gui.widgets.painting import elided
from fsl_desktop.project import actions, edits
from fsl_desktop.project.classes import MAX_NAME
from fsl_desktop.support.formatting import counted

_PAD, _THUMB, _GAP = 6, 28, 3
_CENTRE = Qt.AlignmentFlag.AlignCenter


@dataclass
class CardCounts:
    number: int = 0  # the card's place, from 1
    total: int = 0  # images in the folders with this label
    examples: int = 0
    newest: list[int] = field(default_factory=list)
    boxes: int = 0  # that a person has confirmed


class Card(DropTarget):
    add_asked = Signal()
    menu_asked = Signal(QPoint, object)  # and the example under the pointer, or None
    show_asked = Signal()
    renamed = Signal()

    def __init__(self, controller: ProjectController, label: int) -> None:
        super().__init__(controller)
        self.label = label
        self.counts = CardCounts()
        self._look: object = None
        self._line = self.fontMetrics().height()
        self._pressed: tuple[QPointF, int] | None = None
        self._fit_height()
        self.editor = QLineEdit(self, maxLength=MAX_NAME)
        self.editor.setAccessibleName("Class name")
        self.editor.setAcceptDrops(False)
        self.editor.hide()
        self.editor.editingFinished.connect(self._rename)

    def refresh(self) -> None:
        """Repaint, if anything on it has changed."""
        controller, shown = self._controller, self._shown
        current = controller.current if controller.current in shown else None
        look = (
            controller.project.classes.get(self.label),
            self.counts,
            self._remark(),
            current,
            list(map(controller.pictures.has, shown)),
        )
        if look != self._look:
            self._look = look
            self._fit_height()
            self.update()

    def _fit_height(self) -> None:
        self.setFixedHeight((1 + bool(self._remark())) * self._line + _THUMB + 2 * _PAD + 6)

    def start_renaming(self) -> None:
        self.editor.setGeometry(self._name_rect().adjusted(-4, -4, 0, 4).toRect())
        self.editor.setText(self._controller.project.classes[self.label].name)
        self.editor.selectAll()
        self.editor.show()
        self.editor.setFocus()

    def _rename(self) -> None:
        if not self.editor.isHidden():
            self.editor.hide()
            if self.label in self._controller.project.classes:
                self._controller.edit(
                    lambda: edits.rename_class(
                        self._controller.project, self.label, self.editor.text()
                    )
                )
            self.renamed.emit()

    def _name_rect(self) -> QRectF:
        left = _PAD + self._line + 8
        return QRectF(left, _PAD, self.width() - left - 30, self._line + 2)

    def _menu_rect(self) -> QRectF:
        return QRectF(self.width() - 28, 2, 26, self._line + 10)

    def slot_rect(self, place: int) -> QRectF:
        return QRectF(_PAD + 1 + place * (_THUMB + _GAP), _PAD + self._line + 6, _THUMB, _THUMB)

    def _remark_rect(self) -> QRectF:
        return QRectF(
            _PAD + 1, self.slot_rect(0).bottom() + 1, self.width() - 2 * _PAD, self._line + 2
        )

    @property
    def _shown(self) -> list[int]:
        return self.counts.newest[: max(0, (self.width() - 2 * _PAD + _GAP) // (_THUMB + _GAP) - 1)]

    def _remark(self) -> str:
        fit = self._controller.session.learning.answering_fit
        if fit and self.label in fit.named_only:
            return "By its name alone, so rough"
        if self._controller.project.background == self.label:
            return "The background"
        if fit and self.label in fit.unhelpful_names:
            return "Its name is not helping"
        return "Acts on the camera" * any(actions.of_class(self._controller.project, self.label))

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, each = theme.colours(), self._controller.project.classes.get(self.label)
        if each is None:
            return
        with QPainter(self) as painter:
            self._paint_frame(painter)
            badge = QRectF(_PAD + 1, _PAD, self._line + 2, self._line + 2)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(each.colour))
            painter.drawRoundedRect(badge, 5, 5)
            painter.setFont(theme.sized(self.font(), 0.9, bold=True))
            painter.setPen(theme.ink_on(each.colour))
            painter.drawText(
                badge, _CENTRE, str(self.counts.number) if self.counts.number <= 9 else ""
            )
            painter.setFont(self.font())
            painter.setPen(QColor(colours.muted))
            painter.drawText(self._menu_rect(), _CENTRE, "⋯")
            painter.setFont(theme.sized(self.font(), 0.85))
            elided(painter, self._remark_rect(), self._remark())
            if not self.counts.examples:
                room = self.slot_rect(1).adjusted(2, 0, self.width(), 0)
                boxes = (
                    self.counts.boxes and f"{counted(self.counts.boxes, 'box', 'boxes')} of yours"
                )
                elided(painter, room, boxes or "Drop 3 to 5 examples")
            total, name = f"{self.counts.total:,}" * bool(self.counts.total), self._name_rect()
            elided(
                painter, name, total, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
            )
            name.setRight(name.right() - painter.fontMetrics().horizontalAdvance(total) - 4)
            painter.setFont(theme.sized(self.font(), bold=True))
            painter.setPen(QColor(colours.text))
            elided(painter, name, each.name, at_end=True)
            self._paint_examples(painter)

    def _paint_examples(self, painter: QPainter) -> None:
        colours = theme.colours()
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for place, image in enumerate(self._shown):
            self._controller.pictures.paint(painter, image, self.slot_rect(place), cover=True)
            if image == self._controller.current:
                painter.setPen(QPen(QColor(colours.accent), 2))
                painter.drawRect(self.slot_rect(place))
        plus = self.slot_rect(len(self._shown))
        painter.setPen(QPen(QColor(colours.edge), 1, Qt.PenStyle.DashLine))
        painter.drawRoundedRect(plus.adjusted(0.5, 0.5, -0.5, -0.5), 4, 4)
        painter.setPen(QColor(colours.muted))
        painter.drawText(plus, _CENTRE, "+")

    def _example_at(self, point: QPointF) -> int | None:
        return next(
            (
                image
                for place, image in enumerate(self._shown)
                if self.slot_rect(place).contains(point)
            ),
            None,
        )

    def _part_at(self, point: QPointF) -> tuple[str, Callable[[], None]]:
        """What lies there: its tooltip, and what a click does."""
        name = self._controller.project.classes[self.label].name
        if self._menu_rect().contains(point):
            return "Rename, recolour, merge or delete", lambda: self._ask_menu(
                point.toPoint(), None
            )
        if self.slot_rect(len(self._shown)).contains(point):
            return "Add examples from files", self.add_asked.emit
        if (image := self._example_at(point)) is not None:
            return (
                "Drag to another class, or right-click to remove",
                lambda: self._controller.select([image]),
            )
        counts = (
            f"{counted(self.counts.total, 'image')}, {counted(self.counts.examples, 'example')}"
        )
        tip = f"{name}: {counts}\nClick to show its images, double-click to rename."
        return tip, self.show_asked.emit

    def _ask_menu(self, point: QPoint, example: int | None) -> None:
        self.menu_asked.emit(self.mapToGlobal(point), example)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._pressed = event.position(), self._example_at(event.position()) or 0

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        start, image = self._pressed or (event.position(), 0)
        if (
            image
            and (event.position() - start).manhattanLength() >= QApplication.startDragDistance()
        ):
            self._pressed = None
            drops.start_drag(self._controller, self, [image], image)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        pressed, self._pressed = self._pressed, None
        if pressed:
            self._part_at(event.position())[1]()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self._name_rect().contains(event.position()):
            self.show_asked.emit()  # takes back the first click's filter
            self.start_renaming()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self._ask_menu(event.pos(), self._example_at(QPointF(event.pos())))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and not self.editor.isHidden():
            self.editor.hide()
            self.renamed.emit()
        elif event.key() == Qt.Key.Key_F2:
            self.start_renaming()
        elif event.key() in (Qt.Key.Key_Space, Qt.Key.Key_Return) and self.hasFocus():
            self._ask_menu(self._menu_rect().bottomLeft().toPoint(), None)
        else:
            event.ignore()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            QToolTip.showText(
                event.globalPos(), theme.tip(self._part_at(QPointF(event.pos()))[0]), self
            )
            return True
        return super().event(event)
