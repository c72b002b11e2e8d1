"""The base of the small windows beside the main one. None of them blocks it."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import (
    QAbstractItemView,
    QDialog,
    QLayout,
    QPushButton,
    QToolButton,
    QTreeWidget,
    QWidget,
)

from fsl_desktop.gui.widgets import theme


class Panel(QDialog):
    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

    def fill(
        self,
        *parts: QWidget | QLayout | None,
        buttons: Sequence[QPushButton] = (),
        width: int = 520,
    ) -> None:
        foot = theme.row(None, theme.button("Close", self.close), *buttons)
        layout = theme.column(*parts, foot, margins=(16, 14), spacing=10)
        self.setLayout(layout)
        self.resize(width, self.height())
        self.fit_height()

    def fit_height(self) -> None:
        """After parts have come or gone."""
        if layout := self.layout():
            layout.activate()
            wraps = layout.hasHeightForWidth()
            height = layout.heightForWidth(self.width()) if wraps else self.sizeHint().height()
            self.resize(self.width(), height)
            beyond = self.frameGeometry().bottom() - self.screen().availableGeometry().bottom()
            if self.isVisible() and beyond > 0:
                self.move(self.x(), max(0, self.y() - beyond))


class Collapsible(QWidget):
    """Settings that few people need, shut at first."""

    def __init__(self, title: str, content: QLayout) -> None:
        super().__init__()
        self.toggle, self._body = QToolButton(), QWidget()
        self.toggle.setText(title)
        self.toggle.setCheckable(True)
        self.toggle.setProperty("role", "fold")
        self.toggle.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toggle.toggled.connect(self._open)
        content.setContentsMargins(0, 0, 0, 0)
        self._body.setLayout(content)
        self.setLayout(theme.column(theme.row(self.toggle, None), self._body))
        self._open(False)

    def _open(self, is_open: bool) -> None:
        self.toggle.setArrowType(Qt.ArrowType.DownArrow if is_open else Qt.ArrowType.RightArrow)
        self._body.setVisible(is_open)
        if isinstance(panel := self.window(), Panel):
            QTimer.singleShot(0, panel, panel.fit_height)


def table(*headings: str) -> QTreeWidget:
    made = QTreeWidget()
    made.setHeaderLabels(headings)
    made.setRootIsDecorated(False)
    made.setTextElideMode(Qt.TextElideMode.ElideMiddle)
    made.setUniformRowHeights(True)
    made.setAccessibleName(headings[0])
    made.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
    return made
