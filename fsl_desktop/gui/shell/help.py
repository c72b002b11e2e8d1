"""The list of shortcuts, and the version."""

from importlib import metadata

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QGridLayout, QWidget

from fsl_desktop.gui.shell.actions import CommandSet, Scope, Window
from fsl_desktop.gui.widgets import theme
from fsl_desktop.gui.widgets.panel import Panel
from fsl_desktop.support.paths import cache_folder, data_folder, log_file


def shortcuts(parent: Window, commands: CommandSet[Window], actions: dict[str, QAction]) -> Panel:
    on_images, anywhere = list(commands.other_keys), list[tuple[str, str]]()
    for name, command in commands.by_name.items():
        if command.keys and name != "saved":
            keys = actions[name].shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            text = command.text.replace("&", "").rstrip("…")
            (on_images if command.scope is Scope.IMAGES else anywhere).append((keys, text))
    grid = QGridLayout()
    grid.setHorizontalSpacing(16)
    grid.setVerticalSpacing(4)
    for column, heading, rows in (
        (0, "On the selected images", on_images),
        (2, "Anywhere", anywhere),
    ):
        grid.addWidget(theme.label(heading, "heading"), 0, column, 1, 2)
        for row, (keys, text) in enumerate(rows, 1):
            grid.addWidget(theme.label(keys, "strong"), row, column)
            grid.addWidget(theme.label(text), row, column + 1)
    panel = Panel(parent, "Keyboard shortcuts")
    panel.fill(grid, width=900)
    return panel


def about(parent: QWidget) -> Panel:
    places = theme.label(
        f"Projects and settings: {data_folder()}\nCache: {cache_folder()}\nLog: {log_file()}"
    )
    places.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    panel = Panel(parent, "About")
    panel.fill(theme.label(f"fsl-desktop {metadata.version('fsl-desktop')}", "strong"), places)
    return panel
