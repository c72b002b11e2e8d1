"""A probability bar for each class."""

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from fsl_desktop.gui.widgets import theme
from fsl_desktop.gui.widgets.painting import elided
from fsl_desktop.project.project import Project
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.formatting import percent


class Bars(QWidget):
    clicked = Signal(int)  # a class

    def __init__(self, project: Project) -> None:
        super().__init__()
        self._project = project
        self.shares: dict[int, float] = {}  # by class, in the order shown
        self.faint = False
        self._pitch = self.fontMetrics().height() + 5
        self.setAccessibleName("Probabilities")
        self.setToolTip("Click a bar to give the selection that class")
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def show_shares(
        self, classes: Array, probabilities: Array, faint: bool = False, ranked: bool = True
    ) -> None:
        order = np.argsort(-probabilities, kind="stable") if ranked else np.arange(len(classes))
        pairs = zip(classes[order].tolist(), probabilities[order].tolist(), strict=True)
        self.shares = {label: share for label, share in pairs if label in self._project.classes}
        self.faint = faint
        self.setFixedHeight(len(self.shares) * self._pitch)
        names = self._project.classes
        self.setAccessibleDescription(
            ", ".join(f"{names[k].name} {percent(v)}" for k, v in list(self.shares.items())[:3])
        )
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, classes = theme.colours(), self._project.classes
        metrics = self.fontMetrics()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            longest = max((len(classes[k].name) for k in self.shares if k in classes), default=0)
            names = min(0.45 * self.width(), (longest + 3) * metrics.averageCharWidth() * 1.2)
            number = metrics.horizontalAdvance("99%") + 10
            for place, (label, share) in enumerate(self.shares.items()):
                line = QRectF(0, place * self._pitch, self.width(), self._pitch)
                if label not in classes or not line.intersects(event.rect()):
                    continue
                painter.setPen(QColor(colours.muted if self.faint else colours.text))
                elided(painter, QRectF(0, line.y(), names - 6, line.height()), classes[label].name)
                painter.drawText(
                    line,
                    Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter,
                    percent(share),
                )
                track = QRectF(names, line.center().y() - 4.5, self.width() - names - number, 9)
                fill = QColor(classes[label].colour)
                fill.setAlpha(110 if self.faint else 255)
                painter.setPen(Qt.PenStyle.NoPen)
                for colour, length in ((QColor(colours.line), 1.0), (fill, share)):
                    painter.setBrush(colour)
                    painter.drawRoundedRect(
                        QRectF(track.x(), track.y(), max(3, length * track.width()), 9), 3, 3
                    )

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        place = int(event.position().y() // self._pitch)
        if event.button() == Qt.MouseButton.LeftButton and 0 <= place < len(self.shares):
            self.clicked.emit(list(self.shares)[place])
