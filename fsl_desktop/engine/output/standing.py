"""How a project stands: its estimate, each folder's progress, and what to do next."""

import json
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from fsl_desktop.engine.browsing.mistakes import doubted
from fsl_desktop.engine.library.item_table import UNDECIDED
from fsl_desktop.engine.session import Session
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Setting, Status
from fsl_desktop.review.estimate import Estimate, Evidence, estimate
from fsl_desktop.support.arrays import Array, is_among

_FEW_EXAMPLES = 3
GOOD_ENOUGH = 0.95
_UNLIKE, _LEAST_JUDGED = 0.35, 10  # a share of unknown images, and among how many
_MOST_POINTS = 60


def estimate_of(session: Session, among: Array | None = None) -> Estimate | None:
    """Of the predictions that nobody has decided on. A subject counts once."""
    table, fit = session.table, session.learning.answering_fit
    if not fit or why_no_estimate(session):
        return None
    scope = table.listed if among is None else table.listed & among
    items = np.flatnonzero(scope & table.has(Status.PREDICTED, Status.UNKNOWN))
    items = session.subjects.one_each(items)
    if not len(predicted := items[table.has(Status.PREDICTED)[items]]):
        return None
    unknown_share = float((table.novelty[items] > 1).mean())
    evidence = Evidence(
        fit.agreement,
        len(fit.examples) / len(fit.classes),
        *_random_answers(session, scope),
    )
    found = estimate(
        table.confidence[predicted], unknown_share, evidence, fit.policy.allows_several
    )
    # One or two examples can teach a place or a light instead of the class, and nothing shows it.
    is_thin = session.subjects.example_counts()[table.label[predicted]] < _FEW_EXAMPLES
    return found._replace(is_rough=bool(is_thin.mean() > 1 - GOOD_ENOUGH))


def why_no_estimate(session: Session) -> str:
    table, fit = session.table, session.learning.answering_fit
    if not (fit and fit.has_probabilities):
        return "it takes two classes"
    if not (table.listed & table.has(Status.PREDICTED)).any():
        return "there is no prediction for an unlabeled image"
    return ""


def _random_answers(session: Session, scope: Array) -> tuple[Array, Array]:
    """Those of the last spot check. The model has since learned from them, so they err low."""
    checks = [check for check in session.spot_checker.checks.values() if check.has_result]
    if not checks:
        return Evidence()[2:]
    check = checks[-1]
    sample = check.sample[is_among(check.items[check.sample], np.flatnonzero(scope))]
    return check.confidences[sample], ~np.isin(sample, check.wrong)


class FolderStanding(NamedTuple):
    images: int
    decided: int
    unknown: int
    estimate: Estimate | None

    @property
    def is_unlike(self) -> bool:
        """Whether it is unlike what was taught."""
        open_count = self.images - self.decided
        return open_count >= _LEAST_JUDGED and self.unknown >= _UNLIKE * open_count


def folder_standing(session: Session, folder: int, with_estimate: bool = True) -> FolderStanding:
    project, table = session.project, session.table
    own = table.listed & (project.files.folder[project.items.file[: len(table)]] == folder)
    counts = (own, own & (table.decision != UNDECIDED), own & table.has(Status.UNKNOWN))
    images, decided, unknown = (int(np.count_nonzero(each)) for each in counts)
    return FolderStanding(
        images, decided, unknown, estimate_of(session, own) if with_estimate else None
    )


def is_good_enough(found: Estimate | None) -> bool:
    return bool(found and found.value >= GOOD_ENOUGH and not found.is_rough)


class Step(Enum):
    ADD_FOLDER = auto()
    TEACH = auto()
    ADD_EXAMPLES = auto()
    CHECK_NEXT = auto()
    SEE_UNKNOWN = auto()
    SEE_MISTAKES = auto()
    SPOT_CHECK = auto()
    ANSWER_SPOT_CHECK = auto()
    HAND_OVER = auto()


def next_step(session: Session, found: Estimate | None) -> tuple[Step, int | None]:
    """And the class that it is about, if any."""
    project, table, fit = session.project, session.table, session.learning.answering_fit
    counts, is_good = session.subjects.example_counts(), is_good_enough(found)
    predicted, unknown = (
        int((table.listed & table.has(s)).sum()) for s in (Status.PREDICTED, Status.UNKNOWN)
    )
    if not project.shown_folders():
        return Step.ADD_FOLDER, None
    fewest = min(project.classes, key=counts.__getitem__, default=None)
    if not fit:
        return (Step.ADD_EXAMPLES, fewest) if fewest else (Step.TEACH, None)
    if session.spot_checker.open:
        return Step.ANSWER_SPOT_CHECK, None
    if not (predicted or unknown):
        has_mistakes = project.first_labels and doubted(session.snapshot())
        return Step.SEE_MISTAKES if has_mistakes else Step.HAND_OVER, None
    if fewest and counts[fewest] < _FEW_EXAMPLES and not (is_good and counts[fewest]):
        return Step.ADD_EXAMPLES, fewest
    if not predicted or unknown > _UNLIKE * (predicted + unknown) or not fit.has_probabilities:
        return Step.SEE_UNKNOWN, None
    return Step.SPOT_CHECK if is_good else Step.CHECK_NEXT, None


def course(project: Project) -> list[tuple[int, float]]:
    """The estimate as it has been, by the number of examples."""
    with suppress(ValueError, TypeError, OverflowError):
        return [
            (int(count), float(value)) for count, value in json.loads(project.setting("course"))
        ]
    return []


def note_course(session: Session, found: Estimate) -> None:
    """A fact, not an edit."""
    examples, before = len(session.learning.training_set.labelled), course(session.project)
    points = [
        *(point for point in before if point[0] < examples),
        (examples, round(found.value, 2)),
    ]
    if len(points) > _MOST_POINTS:
        points = [*points[:-1:2], points[-1]]
    if points != before:
        session.project.write({"settings": {"course": Setting(json.dumps(points))}})
