"""The images that were drawn at random for checking, with what the model said of them then.

They are facts, not edits. Whether the model was right follows from the item's present decision.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Decision, Origin, Setting, Status
from fsl_desktop.support.arrays import ids

_SETTING, _MOST = "random draws", 300


class Draw(NamedTuple):
    item: int
    classes: list[int]
    odds: float  # the log odds that the model gave itself
    time: float
    folder: int  # from which it was drawn; 0 for all
    item_count: int  # items from this id on had no chance to be drawn

    def was_right(self, project: Project) -> bool | None:
        """None until a person has answered for this very image."""
        if not is_answer(decision := project.decisions.get(self.item)):
            return None
        assert decision
        said = [project.surviving_class(key) or 0 for key in self.classes]
        return decision.says(Status.CONFIRMED, said)


def is_answer(decision: Decision | None) -> bool:
    return bool(decision and decision.is_example and decision.origin is not Origin.BULK)


def load(project: Project) -> list[Draw]:
    """Unreadable ones are dropped: the estimate then says that nothing has been checked."""
    with suppress(ValueError, TypeError, OverflowError):
        return [
            Draw(int(item), [*map(int, classes)], float(odds), float(time), int(folder), int(count))
            for item, classes, odds, time, folder, count in json.loads(project.setting(_SETTING))
        ]
    return []


def note(project: Project, new: Iterable[Draw]) -> None:
    """They take the place of any that have not been answered."""
    answered = (each for each in load(project) if each.was_right(project) is not None)
    draws = [*{each.item: each for each in (*answered, *new)}.values()][-_MOST:]
    project.write({"settings": {_SETTING: Setting(json.dumps(draws))}}, ids(e.item for e in draws))
