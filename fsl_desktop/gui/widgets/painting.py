"""What the widgets that paint themselves share."""

from PySide6.QtCore import QRectF, QSizeF, Qt
from PySide6.QtGui import QPainter

_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


def elided(painter: QPainter, rect: QRectF, text: str, align: Qt.AlignmentFlag = _LEFT) -> None:
    shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, int(rect.width()))
    painter.drawText(rect, align | Qt.TextFlag.TextSingleLine, shown)


def fitted(size: QSizeF, into: QRectF, cover: bool = False) -> QRectF:
    mode = (
        Qt.AspectRatioMode.KeepAspectRatioByExpanding
        if cover
        else Qt.AspectRatioMode.KeepAspectRatio
    )
    rect = QRectF(into.topLeft(), size.scaled(into.size(), mode))
    rect.moveCenter(into.center())
    return rect
