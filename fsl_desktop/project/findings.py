"""What the automatic look has settled on, so that a project answers alike wherever it is opened.

These are facts, not edits: nobody chose them, so there is nothing to undo.
"""

from typing import NamedTuple

from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Setting

YES, NO = "yes", "no"


class Findings(NamedTuple):
    """As they are stored. Each is empty until it is known."""

    used_tower: str = ""
    used_names: str = ""
    close_look_helps: str = ""
    examples_at_close_trial: str = ""


def of(project: Project) -> Findings:
    return Findings(*(project.setting(name.replace("_", " ")) for name in Findings._fields))


def note(project: Project, **found: str) -> None:
    rows = {name.replace("_", " "): Setting(value) for name, value in found.items()}
    project.write({"settings": rows})
