"""The number row by its place, since AZERTY and other layouts give digits only with Shift."""

import sys

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent

_MAC_KEYS = (29, 18, 19, 20, 21, 23, 22, 26, 28, 25)  # the virtual keys of 0 to 9
_FIRST_SCAN_CODE = 2 if sys.platform == "win32" else 10  # of the key 1; X11 and Wayland add 8
_MODIFIERS = (
    Qt.KeyboardModifier.ControlModifier
    | Qt.KeyboardModifier.AltModifier
    | Qt.KeyboardModifier.MetaModifier
)


def number_of(event: QKeyEvent) -> int | None:
    if event.modifiers() & _MODIFIERS:
        return None
    if Qt.Key.Key_0 <= event.key() <= Qt.Key.Key_9:
        return event.key() - Qt.Key.Key_0
    if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
        return None
    if sys.platform == "darwin":
        key = event.nativeVirtualKey()
        return _MAC_KEYS.index(key) if key in _MAC_KEYS else None
    place = event.nativeScanCode() - _FIRST_SCAN_CODE
    return (place + 1) % 10 if 0 <= place < 10 else None


def claims(event: QEvent) -> bool:
    """For a widget's `event`: take such a key before a shortcut for its sign, such as "-", does."""
    is_asked = event.type() == QEvent.Type.ShortcutOverride
    if is_claimed := is_asked and isinstance(event, QKeyEvent) and number_of(event) is not None:
        event.accept()
    return is_claimed
