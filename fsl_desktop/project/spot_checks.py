"""Stored spot checks. They are facts, not edits: undo must not erase an attempt."""

import json
from dataclasses import dataclass, field

from fsl_desktop.errors import ProjectError
from fsl_desktop.project.project import Project


@dataclass(frozen=True)
class SpotCheck:
    time: float
    scope: str  # the class's name then, or empty for all classes
    threshold: float
    attempt: int
    # The predictions, frozen:
    images: list[int]
    labels: list[int]
    confidences: list[float]
    sample: list[int]  # positions in those lists
    state: str = "open"  # then "finished" or "abandoned"
    wrong: list[int] = field(default_factory=list)  # positions, once finished


def load(project: Project) -> dict[int, SpotCheck]:
    try:
        return {
            key: SpotCheck(**json.loads(row[0])) for key, row in project.store.rows("spot_checks")
        }
    except (ValueError, TypeError) as error:
        raise ProjectError(f"{project.path} is damaged (a spot check cannot be read).") from error


def save(project: Project, key: int, check: SpotCheck) -> None:
    project.flush()  # the images that it names
    project.write({"spot_checks": {key: (json.dumps(vars(check)),)}})
