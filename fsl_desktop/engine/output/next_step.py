"""What a person should do next, from a new folder to the end of the job."""

from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from fsl_desktop.engine.browsing.query import Query
from fsl_desktop.engine.browsing.tab_counts import TabCounts
from fsl_desktop.engine.output.standing import Standing, estimate_of, in_folder
from fsl_desktop.engine.session import Session
from fsl_desktop.project import settings
from fsl_desktop.project.project import Project

FEW_LEFT = 24  # which are no more work to check than to measure
_USUALLY_DRAWN, _MOST_DRAWN, _PROMISING = 4, 8, 0.92  # of twelve; more where little is wrong
_ENOUGH_TO_GROUP = 400  # images that have been read
_UNTAUGHT = 0.2  # the share of a folder from which its groups come first
_MANY_UNSURE, _USUAL_UNSURE = 48, 0.15  # too many to go through, and a share that is no sign


class Step(Enum):
    ADD_FOLDER = auto()
    WAIT = auto()
    NAME_GROUPS = auto()
    ADD_EXAMPLES = auto()
    CHECK_NEXT = auto()
    SEE_UNSURE = auto()
    SEE_MISTAKES = auto()
    SEE_DUPLICATES = auto()
    ANSWER_SPOT_CHECK = auto()
    FINISH = auto()


class Next(NamedTuple):
    step: Step
    label: int | None = None  # the class that it is about
    left: int = 0  # subjects that nobody has decided on


def next_step(session: Session, standing: Standing, counts: TabCounts) -> Next:
    project, table, fit = session.project, session.table, session.learning.answering_fit
    examples = table.example_counts()
    if not project.shown_folders():
        return Next(Step.ADD_FOLDER)
    if session.spot_checker.open:
        return Next(Step.ANSWER_SPOT_CHECK)
    if not fit:
        if project.classes and not examples.any():
            return Next(Step.ADD_EXAMPLES, min(project.classes))
        has_enough = session.reading.is_done or table.embedded.sum() >= _ENOUGH_TO_GROUP
        can_group = has_enough and table.open.any() and not project.classes
        return Next(Step.NAME_GROUPS if can_group else Step.WAIT)
    left = _left(session)
    has_untaught = fit.coverage.untaught_share >= _UNTAUGHT or not fit.has_probabilities
    found, is_read = standing.suggested, session.reading.is_done
    is_good = bool(found and found.is_good)
    unsure_are_usual = _MANY_UNSURE < standing.unsure < _USUAL_UNSURE * (left + standing.yours)
    empty = next((key for key in project.picture_classes if key not in fit.classes), None)
    is_cleaned = bool(project.first_labels) and is_read
    due = {
        Step.SEE_MISTAKES: is_cleaned and counts.mistakes,
        Step.SEE_DUPLICATES: is_cleaned and counts.duplicates,
        Step.WAIT: not (left or (is_read and not table.open[table.guess == 0].any()))
        or (is_cleaned and counts.duplicates is None),
        Step.FINISH: not left,
        Step.ADD_EXAMPLES: empty,
        Step.NAME_GROUPS: has_untaught and left > FEW_LEFT and not fit.knows_only_background,
        Step.SEE_UNSURE: standing.unsure
        and (fit.knows_only_background or (is_good and not unsure_are_usual)),
        Step.CHECK_NEXT: not (is_good and is_read),
    }
    steps = (each for each, is_due in due.items() if is_due and not is_skipped(project, each))
    return Next(next(steps, Step.FINISH), empty, left)


def planned(session: Session, query: Query) -> Query:
    """Check next, with as many random images as the estimate needs, or else all that is left."""
    if _left(session) <= FEW_LEFT:
        return replace(query, count=FEW_LEFT)
    is_filtered = query.label or query.statuses or query.subfolder or query.name
    if is_filtered or not session.reading.is_done:  # such a draw would not stand for the folder
        return query
    found = estimate_of(session, in_folder(session, query.folder) if query.folder else None)
    is_promising = found and found.value >= _PROMISING and not found.is_good
    return replace(query, drawn=_MOST_DRAWN if is_promising else _USUALLY_DRAWN)


def _left(session: Session) -> int:
    return len(session.subjects.to_check(np.flatnonzero(session.table.open)))


def skip(project: Project, step: Step) -> None:
    """Until another folder is added."""
    settings.decline(project, _key(project, step))


def is_skipped(project: Project, step: Step) -> bool:
    return settings.is_declined(project, _key(project, step))


def _key(project: Project, step: Step) -> str:
    return f"{step.name.lower()} {max(project.folders, default=0)}"
