"""Why a command cannot work just now, and what would let it. Empty where it can."""

from typing import TYPE_CHECKING

from fsl_desktop.project.records import Status

if TYPE_CHECKING:
    from fsl_desktop.gui.state.controller import ProjectController


def no_model(controller: "ProjectController") -> str:
    return "" if controller.session.learning.fit else "Give a class some examples first."


def no_labels(controller: "ProjectController") -> str:
    return "" if controller.project.decisions or controller.project.boxes else no_model(controller)


def no_suggestions(controller: "ProjectController") -> str:
    has_any = (controller.table.listed & controller.table.has(Status.PREDICTED)).any()
    return no_model(controller) or "Nothing is suggested now. Add a folder for more." * (
        not has_any
    )


def no_heat_maps(controller: "ProjectController") -> str:
    return controller.heat.problem or no_model(controller)


def no_tuning(controller: "ProjectController") -> str:
    taught = (controller.table.example_counts() > 0).sum()
    return "" if taught > 1 else "Give at least two classes some examples first."
