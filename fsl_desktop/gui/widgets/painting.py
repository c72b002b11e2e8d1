"""What the widgets that paint themselves share."""

from PySide6.QtCore import QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QPainter, QPixmap

from fsl_desktop.gui.widgets import theme

_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


def elided(
    painter: QPainter,
    rect: QRectF,
    text: str,
    align: Qt.AlignmentFlag = _LEFT,
    at_end: bool = False,
) -> None:
    mode = Qt.TextElideMode.ElideRight if at_end else Qt.TextElideMode.ElideMiddle
    shown = painter.fontMetrics().elidedText(text, mode, int(rect.width()))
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


def paint_picture(
    painter: QPainter, pixmap: QPixmap | None, rect: QRectF, cover: bool = False
) -> None:
    painter.fillRect(rect, QColor(theme.colours().well))
    if pixmap:
        whole = QRectF(pixmap.rect())
        if cover:
            painter.drawPixmap(rect, pixmap, fitted(rect.size(), whole))
        else:
            painter.drawPixmap(fitted(whole.size(), rect), pixmap, whole)


def paint_message(painter: QPainter, area: QRectF, text: str, margin: int = 16) -> None:
    """In the middle of an empty pane."""
    painter.setPen(QColor(theme.colours().muted))
    flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
    painter.drawText(area.adjusted(margin, 0, -margin, 0), flags, text)
