"""The menu of the selected images."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu

from fsl_desktop.gui.widgets import file_dialogs, theme

if TYPE_CHECKING:
    from fsl_desktop.gui.shell.workspace import Workspace

_NUMBERED = 9


def image_menu(work: "Workspace", commands: Sequence[QAction]) -> QMenu:
    """The classes that have a key, then the commands."""
    controller, project, menu = work.controller, work.controller.project, QMenu(work)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    for number, label in enumerate(controller.classes[:_NUMBERED], 1):
        each = project.classes[label]
        text = f"{theme.literal(each.name)}\t{number}"
        menu.addAction(theme.swatch(each.colour), text, partial(work.labelling.assign, label))
    menu.addSeparator()
    menu.addActions(commands)
    if controller.current and (path := project.path_of(project.file_of(controller.current))):
        menu.addSeparator()
        menu.addAction("Show in file manager", partial(file_dialogs.reveal, path))
    return menu
