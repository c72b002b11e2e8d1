"""Finding a class, or making one, by typing its name."""

from collections.abc import Callable

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QLineEdit, QListWidget, QListWidgetItem, QWidget

from fsl_desktop.gui.widgets import theme
from fsl_desktop.project.classes import MAX_NAME
from fsl_desktop.project.project import Project

_NAME = Qt.ItemDataRole.UserRole


class ClassFinder(QFrame):
    def __init__(
        self,
        project: Project,
        over: QWidget,
        typed: str,
        chosen: Callable[[str], object],
        expects_new: bool = False,
    ) -> None:
        """Enter takes a class whose name begins with the text or, with `expects_new`, equals it."""
        super().__init__(over, Qt.WindowType.Popup)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setProperty("role", "popup")
        self._project, self._chosen, self._expects_new = project, chosen, expects_new
        self.text = QLineEdit(typed, placeholderText="Class name", maxLength=MAX_NAME)
        self.text.setAccessibleName("Class name")
        self.matches = QListWidget()
        self.matches.setFrameShape(QFrame.Shape.NoFrame)
        self.matches.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.matches.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.matches.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setLayout(theme.column(self.text, self.matches, margins=(8, 8)))
        self.text.textChanged.connect(self._list)
        self.matches.itemClicked.connect(self._choose)
        self._list()
        self.resize(320, 230)
        room = over.size() - self.size()  # at the foot, since the selection is mostly near the top
        self.move(over.mapToGlobal(QPoint(room.width() // 2, max(0, room.height() - 16))))
        self.show()
        self.text.setFocus()

    def _list(self) -> None:
        typed = self.text.text().strip()
        sought = typed.casefold()
        found = [each for each in self._project.classes.values() if sought in each.name.casefold()]
        found.sort(
            key=lambda e: (e.name != typed, e.name.casefold().find(sought), e.name.casefold())
        )
        self.matches.clear()
        for each in found:
            QListWidgetItem(theme.swatch(each.colour), each.name, self.matches).setData(
                _NAME, each.name
            )
        if typed and self._project.class_named(typed) is None:
            QListWidgetItem(f"New class “{typed}”", self.matches).setData(_NAME, typed)
        is_new = typed and self._project.class_named(typed) is None
        is_begun = found and found[0].name.casefold().startswith(sought) and not self._expects_new
        self.matches.setCurrentRow(len(found) if is_new and not is_begun else 0)

    def _choose(self, item: QListWidgetItem | None) -> None:
        if item:
            name = item.data(_NAME)
            self.close()
            self._chosen(name)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self.matches.keyPressEvent(event)
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._choose(self.matches.currentItem())
        else:
            super().keyPressEvent(event)
