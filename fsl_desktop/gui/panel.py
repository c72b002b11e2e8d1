"""The base of the small windows beside the main one. None of them blocks it."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractItemView, QDialog, QLayout, QPushButton, QTreeWidget, QWidget

from fsl_desktop.gui import theme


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
        self.resize(
            width,
            layout.heightForWidth(width)
            if layout.hasHeightForWidth()
            else self.sizeHint().height(),
        )


def table(*headings: str) -> QTreeWidget:
    made = QTreeWidget()
    made.setHeaderLabels(headings)
    made.setRootIsDecorated(False)
    made.setUniformRowHeights(True)
    made.setAccessibleName(headings[0])
    made.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
    return made
