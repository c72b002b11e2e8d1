"""Keeping the window's shortcuts alive while a text field has the focus."""

from collections.abc import Iterable

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QLineEdit, QWidget

_Key = QKeySequence.StandardKey
_FOR_EDITING = (_Key.Undo, _Key.Redo, _Key.Paste, _Key.SelectAll)


class ShortcutsOverText(QObject):
    """On Linux a text field claims Ctrl+U, K and E, which few people use to edit."""

    def __init__(self, window: QWidget, keys: Iterable[QKeySequence]) -> None:
        super().__init__(window)
        self._keys = {each.toString() for each in keys}
        QApplication.instance().focusChanged.connect(self._watch)  # type: ignore[union-attr]

    def _watch(self, _old: QWidget | None, focused: QWidget | None) -> None:
        if isinstance(focused, QLineEdit) and focused.window() is self.parent():
            focused.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.ShortcutOverride or not isinstance(event, QKeyEvent):
            return False
        keys = QKeySequence(event.keyCombination()).toString()
        is_chord = keys.startswith("Ctrl+") and not any(map(event.matches, _FOR_EDITING))
        return is_chord and keys in self._keys
