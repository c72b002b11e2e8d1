"""The first screen."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QWidget

from fsl_desktop.gui import preferences
from fsl_desktop.gui.widgets import theme
from fsl_desktop.support.paths import data_folder, resource

_WIDTH = 620


class Welcome(QWidget):
    def __init__(
        self, choices: dict[str, Callable[[], object]], open_project: Callable[[Path], object]
    ) -> None:
        super().__init__()
        self._open_project = open_project
        icon = theme.label()
        icon.setPixmap(QIcon(str(resource("icon.svg"))).pixmap(56, 56))
        self.buttons = {
            text: theme.button(text, chosen, "" if place else "primary")
            for place, (text, chosen) in enumerate(choices.items())
        }
        for button in self.buttons.values():
            button.setProperty("large", True)
            button.setAutoDefault(True)
        self._recent_heading = theme.label("Recent projects", "heading")
        self._recent = theme.column(spacing=0)
        pitch = (
            "Show it three to five examples of each class, and it labels the rest of your folder. "
            "Your pictures stay on this computer, and are never changed."
        )
        middle = QWidget()
        middle.setFixedWidth(_WIDTH)
        middle.setLayout(
            theme.column(
                theme.row(icon, theme.label("fsl-desktop", "title"), None, spacing=14),
                theme.label(pitch, wrap=True),
                theme.row(*self.buttons.values(), None, margins=(0, 6), spacing=8),
                theme.label("Or drop a folder or a project anywhere in this window.", "muted"),
                theme.column(self._recent_heading, self._recent, margins=(0, 12)),
                spacing=12,
            )
        )
        self.setLayout(theme.column(None, theme.row(None, middle, None), None))

    def refresh(self) -> None:
        while (item := self._recent.takeAt(0)) and (old := item.widget()):
            old.deleteLater()
        recent = [path for path in preferences.recent_projects() if path.is_file()][:6]
        self._recent_heading.setVisible(bool(recent))
        for path in recent:
            place = "" if path.is_relative_to(data_folder()) else f"   –   {path.parent}"
            text = self.fontMetrics().elidedText(
                path.stem + place, Qt.TextElideMode.ElideMiddle, _WIDTH - 40
            )
            button = theme.button(text, partial(self._open_project, path), "row")
            button.setToolTip(theme.tip(str(path)))
            button.setAutoDefault(True)
            self._recent.addWidget(button)
