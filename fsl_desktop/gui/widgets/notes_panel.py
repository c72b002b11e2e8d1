"""A summary, and notes line by line."""

from collections.abc import Sequence

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from fsl_desktop.gui.widgets import theme
from fsl_desktop.gui.widgets.panel import Panel
from fsl_desktop.support.formatting import without_flags

_MOST_SHOWN = 2000


class NotesPanel(Panel):
    def __init__(self, parent: QWidget, title: str, summary: str, notes: Sequence[str]) -> None:
        super().__init__(parent, title)
        more = [f"… and {len(notes) - _MOST_SHOWN:,} more."] * (len(notes) > _MOST_SHOWN)
        text = without_flags("\n".join([*notes[:_MOST_SHOWN], *more]))
        self.notes = QPlainTextEdit(text, readOnly=True)
        self.notes.setAccessibleName("Notes")
        self.notes.setTabChangesFocus(True)
        self.fill(theme.label(summary, "strong", wrap=True), self.notes, width=680)
