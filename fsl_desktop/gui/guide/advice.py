"""What the guide says at one moment."""

from collections.abc import Sequence
from typing import NamedTuple

from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets.banner import Choice


class Advice(NamedTuple):
    text: str
    choices: Sequence[Choice] = ()
    is_urged: bool = True  # whether the first choice is the way on, which Ctrl+Enter takes


def answer_keys(controller: ProjectController) -> str:
    if controller.project.policy.allows_several:
        return "1–9 add or remove a label, Enter confirms, and 0 says that none applies."
    return "Press Enter if the label is right. Else press the right class's number, or type a name."
