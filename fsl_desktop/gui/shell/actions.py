"""What a command is, and the actions, menus and tool bar that a set of them gives a window."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import Any, Generic, TypeVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu, QSizePolicy, QToolBar, QWidget

from fsl_desktop.gui import preferences
from fsl_desktop.gui.widgets import theme

Window = TypeVar("Window", bound=QMainWindow)


class Scope(Enum):
    ALWAYS = auto()
    PROJECT = auto()
    IMAGES = auto()  # bare keys, which work only while the grid or the viewer has the focus


@dataclass(frozen=True)
class Command(Generic[Window]):
    menu: str  # empty for none; "File/" starts a new section of that menu
    text: str
    run: Callable[[Window], object]
    keys: tuple[str | QKeySequence.StandardKey, ...] = ()
    scope: Scope = Scope.PROJECT
    button: str = ""  # its text in the tool bar, if it is there
    applies: Callable[[Window], bool] | None = None  # if not, it is hidden
    why_not: Callable[[Any], str] | None = (
        None  # from the controller: it is disabled, with this tip
    )

    def action(self, window: Window) -> QAction:
        action = QAction(self.text, window)
        action.setShortcuts([QKeySequence(key) for key in self.keys])
        action.triggered.connect(lambda: self.run(window))
        action.setIconText(self.button)
        action.setToolTip(self.tip(action))
        if self.scope is Scope.IMAGES:
            action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        else:
            window.addAction(action)
        return action

    def tip(self, action: QAction) -> str:
        keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        return self.text.replace("&", "").rstrip("…") + (f" ({keys})" if keys else "")


@dataclass(frozen=True)
class CommandSet(Generic[Window]):
    """It is passed to the window, so the commands may know the window, and not the reverse."""

    by_name: Mapping[str, Command[Window]]
    image_menu: Sequence[str]
    other_keys: Sequence[tuple[str, str]]  # those that widgets handle themselves, for the help

    def add_menus(self, window: Window, actions: Mapping[str, QAction]) -> None:
        menus: dict[str, QMenu] = {}
        for name, command in self.by_name.items():
            if title := command.menu.rstrip("/"):
                menus[title] = menus.get(title) or window.menuBar().addMenu(title)
                menus[title].setToolTipsVisible(True)
                if command.menu != title:
                    menus[title].addSeparator()
                menus[title].addAction(
                    _keyless(actions[name]) if command.scope is Scope.IMAGES else actions[name]
                )
        menus["&View"].addSeparator()
        themes, group = menus["&View"].addMenu("&Theme"), QActionGroup(window)
        for choice in ("system", "light", "dark"):
            action = group.addAction(themes.addAction(choice.title(), partial(_set_theme, choice)))
            action.setCheckable(True)
            action.setChecked(choice == preferences.recall("theme", "system"))

    def add_tool_bar(self, window: Window, actions: Mapping[str, QAction]) -> QToolBar:
        tools = window.addToolBar("Tools")
        tools.setMovable(False)
        tools.toggleViewAction().setVisible(False)
        tools.addActions([actions[name] for name, each in self.by_name.items() if each.button])
        gap = QWidget()
        gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        tools.addWidget(gap)
        return tools


def _keyless(action: QAction) -> QAction:
    """For the menu bar, where macOS would make a bare key work in every text field too."""
    keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    entry = QAction(
        f"{action.text()}{f'  ({keys})' if sys.platform == 'darwin' else chr(9) + keys}", action
    )
    entry.triggered.connect(action.trigger)
    action.enabledChanged.connect(entry.setEnabled)
    return entry


def _set_theme(choice: str) -> None:
    preferences.remember("theme", choice)
    theme.apply(choice)
