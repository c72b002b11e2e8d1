"""Stored spot checks. They are facts, not edits: undo must not erase an attempt."""

from dataclasses import dataclass, field, fields
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from fsl_desktop.errors import ProjectError
from fsl_desktop.project.project import Project
from fsl_desktop.support.arrays import Array, ids


class State(StrEnum):
    OPEN = "open"
    FINISHED = "finished"  # its result waits to be accepted or closed
    CLOSED = "closed"
    ABANDONED = "abandoned"


@dataclass(frozen=True, eq=False)
class SpotCheck:
    time: float
    scope: str  # the class's name then, or empty for all classes
    threshold: float
    attempt: int
    allowed_errors: int  # chosen with its size, before any answer
    state: State
    folders: Array
    # The predictions, frozen:
    items: Array
    labels: Array
    confidences: Array
    sample: Array  # positions in those
    wrong: Array = field(default_factory=ids)  # positions, once finished
    others: Array = field(default_factory=ids)  # a position and a class, for each further label

    @cached_property
    def label_sets(self) -> list[list[int]]:
        sets = [[label] for label in self.labels.tolist()]
        for place, label in self.others.reshape(-1, 2).tolist():
            sets[place].append(label)
        return sets

    @property
    def has_result(self) -> bool:
        return self.state in (State.FINISHED, State.CLOSED)

    @property
    def passed(self) -> bool:
        return self.has_result and len(self.wrong) <= self.allowed_errors


_ARRAYS = {each.name: "<i8" for each in fields(SpotCheck)[6:]} | {"confidences": "<f8"}


def load(project: Project) -> dict[int, SpotCheck]:
    try:
        return {key: _from_row(*row) for key, *row in project.store.rows("spot_checks")}
    except (ValueError, TypeError) as error:
        raise ProjectError(f"{project.path} is damaged (a spot check cannot be read).") from error


def _from_row(
    time: Any, scope: Any, threshold: Any, attempt: Any, allowed: Any, state: Any, *blobs: bytes
) -> SpotCheck:
    arrays = (np.frombuffer(*each) for each in zip(blobs, _ARRAYS.values(), strict=True))
    check = SpotCheck(
        float(time), str(scope), float(threshold), int(attempt), int(allowed), State(state), *arrays
    )
    count = len(check.items)
    places = np.r_[check.sample, check.wrong, check.others.reshape(-1, 2)[:, 0]]
    if not (
        count == len(check.labels) == len(check.confidences) > 0
        and min(check.attempt, check.items.min()) > 0
        and ((places >= 0) & (places < count)).all()
    ):
        raise ValueError("its parts do not agree")
    return check


def save(project: Project, key: int, check: SpotCheck) -> None:
    row = [
        np.asarray(value, _ARRAYS[name]).tobytes() if name in _ARRAYS else value
        for name, value in ((each.name, getattr(check, each.name)) for each in fields(check))
    ]
    project.write({"spot_checks": {key: tuple(row)}}, check.items)
