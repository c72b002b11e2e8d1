"""The whole screen for the picture, the answer, the bars and the counts."""

from PySide6.QtCore import QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from fsl_desktop.gui.camera.picture import CameraPicture, paint_actions, paint_large
from fsl_desktop.gui.inspector.bars import Bars
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.state.performer import Performer
from fsl_desktop.gui.widgets import theme
from fsl_desktop.gui.widgets.painting import fitted

_MOST_BARS = 6
_GROUND, _TRACK, _INK = QColor("#0e1116"), QColor("#2b323b"), QColor("white")
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class Presentation(QWidget):
    """It draws what the camera's view holds."""

    def __init__(
        self,
        controller: ProjectController,
        picture: CameraPicture,
        bars: Bars,
        performer: Performer,
    ) -> None:
        super().__init__(picture, Qt.WindowType.Window)
        self._project, self._picture, self._bars = controller.project, picture, bars
        self._performer = performer
        self.setWindowTitle("Present")
        self.setCursor(Qt.CursorShape.BlankCursor)

    def start(self) -> None:
        """On the screen that the window is on now, which may be a projector."""
        self.setGeometry(self._picture.screen().geometry())
        self.showFullScreen()

    def paintEvent(self, event: QPaintEvent) -> None:
        width, height, source = self.width(), self.height(), self._picture
        gap = height / 36
        left = QRectF(gap, gap, 0.6 * width - gap, 0.76 * height - gap)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), _GROUND)
            if not source.image.isNull():
                left = fitted(QSizeF(source.image.size()), left)
                painter.drawImage(
                    left,
                    source.image.flipped(Qt.Orientation.Horizontal)
                    if source.is_mirrored
                    else source.image,
                )
            else:
                paint_large(
                    painter,
                    QRectF(gap, height / 3, left.width(), height / 12),
                    source.message,
                    _INK,
                )
            paint_actions(painter, left, source.words, source.shown)
            text, colour = source.verdict
            band = QRectF(0, 0.79 * height, width, 0.21 * height + 1)
            painter.fillRect(band, QColor(colour or _TRACK))
            paint_large(
                painter,
                band.adjusted(gap, 0, -gap, 0),
                text,
                theme.ink_on(colour) if colour else _INK,
            )
            self._paint_bars(
                painter, QRectF(0.6 * width + gap, gap, 0.4 * width - 2 * gap, 0.72 * height - gap)
            )
            help_line = QRectF(0.6 * width, 0.745 * height, 0.4 * width - gap, height / 30)
            paint_large(
                painter, help_line, "R resets the counts · Esc leaves", QColor("#7d8794"), _RIGHT
            )

    def _paint_bars(self, painter: QPainter, area: QRectF) -> None:
        classes, tallies = self._project.classes, dict(self._performer.tallies)
        shares = [(key, share) for key, share in self._bars.shares.items() if key in classes]
        best = sorted(shares, key=lambda each: -each[1])[:_MOST_BARS]
        pitch = area.height() / max(4, len(best))
        for place, (key, share) in enumerate(each for each in shares if each in best):
            each = classes[key]
            line = QRectF(area.x(), area.y() + place * pitch, area.width(), 0.6 * pitch)
            paint_large(
                painter, line.adjusted(0, 0, -0.3 * line.width(), 0), each.name, _INK, _LEFT
            )
            if each in tallies:
                paint_large(
                    painter,
                    line.adjusted(0.7 * line.width(), 0, 0, 0),
                    f"× {tallies[each]:,}",
                    _INK,
                    _RIGHT,
                )
            for colour, length in ((_TRACK, 1.0), (QColor(each.colour), share)):
                painter.fillRect(
                    QRectF(line.x(), line.bottom(), length * line.width(), 0.24 * pitch), colour
                )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Escape, Qt.Key.Key_F11):
            self.close()
        elif event.key() == Qt.Key.Key_R:
            self._performer.counts.clear()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.close()
