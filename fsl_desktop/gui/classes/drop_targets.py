"""Places to drop examples on: the base of a card, and the one for a new class."""

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QDragEnterEvent,
    QDragLeaveEvent,
    QDropEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
)
from PySide6.QtWidgets import QWidget

from fsl_desktop.gui.browser import drops
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import theme

_CENTRE = Qt.AlignmentFlag.AlignCenter


class DropTarget(QWidget):
    dropped = Signal(object)  # a Dropped

    def __init__(self, controller: ProjectController) -> None:
        super().__init__()
        self._controller = controller
        self._hovered = False
        self.setAcceptDrops(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # a click leaves the keys with the grid

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if drops.holds_examples(self._controller, event.mimeData()):
            self._hover(True)
            # A file manager deletes what it takes to have been moved.
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self._hover(False)

    def dropEvent(self, event: QDropEvent) -> None:
        self._hover(False)
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        self.dropped.emit(drops.Dropped.of(self._controller, event.mimeData()))

    def _hover(self, hovered: bool) -> None:
        self._hovered = hovered
        self.update()

    def _paint_frame(self, painter: QPainter, dashed: bool = False) -> None:
        colours, lit = theme.colours(), self._hovered or self.hasFocus()
        painter.setRenderHints(
            QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
        )
        edge = colours.accent if lit else colours.edge if dashed else colours.line
        painter.setPen(
            QPen(
                QColor(edge),
                1.5 if lit or dashed else 1,
                Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine,
            )
        )
        painter.setBrush(
            QColor(colours.hint if self._hovered else colours.panel if dashed else colours.surface)
        )
        painter.drawRoundedRect(QRectF(self.rect()).adjusted(1, 1, -1, -1), 7, 7)


class NewClassTarget(DropTarget):
    clicked = Signal()

    def __init__(self, controller: ProjectController) -> None:
        super().__init__(controller)
        self.setFixedHeight(2 * self.fontMetrics().height() + 20)
        self.setAccessibleName("New class")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip(
            theme.tip("Drop images for one class, or a folder of class folders for all.")
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._paint_frame(painter, dashed=True)
            half = self.height() // 2
            painter.setPen(QColor(theme.colours().accent))
            painter.setFont(theme.sized(self.font(), bold=True))
            painter.drawText(self.rect().adjusted(0, 8, 0, -half), _CENTRE, "+ New class")
            painter.setPen(QColor(theme.colours().muted))
            painter.setFont(theme.sized(self.font(), 0.9))
            painter.drawText(self.rect().adjusted(0, half, 0, -8), _CENTRE, "or drop images here")

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self.rect().contains(
            event.position().toPoint()
        ):
            self.clicked.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Space, Qt.Key.Key_Return):
            self.clicked.emit()
        else:
            event.ignore()
