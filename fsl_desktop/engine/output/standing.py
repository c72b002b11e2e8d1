"""How a project stands: who has labelled what, and how much of it is right."""

import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from fsl_desktop.engine.library.item_table import UNDECIDED
from fsl_desktop.engine.session import Session
from fsl_desktop.project.checks import draws
from fsl_desktop.project.checks.draws import Draw
from fsl_desktop.project.records import Status
from fsl_desktop.review.coverage import Coverage
from fsl_desktop.review.estimate import Checked, Estimate, estimate
from fsl_desktop.support.arrays import Array, ids

_UNLIKE, _LEAST_JUDGED = 0.35, 10  # a share of unknown images, and among how many
_REACH_POWER = 4  # so that answers say little of a folder that has grown much since


class Standing(NamedTuple):
    """In subjects, so that a burst counts once. Excluded images do not count."""

    yours: int
    unsure: int
    suggested: Estimate | None  # of the model's labels, accepted or not

    @property
    def whole(self) -> Estimate | None:
        """A person's labels count as right, and an image with no label as not."""
        return self.suggested and self.suggested.among(self.yours, self.unsure)


def standing_of(session: Session, among: Array | None = None) -> Standing:
    scope = _scope(session, among)
    yours = len(_subjects(session, scope, Status.CONFIRMED, Status.NONE))
    unsure = len(_subjects(session, scope, Status.UNKNOWN))
    return Standing(yours, unsure, estimate_of(session, among))


def estimate_of(session: Session, among: Array | None = None) -> Estimate | None:
    """Of the labels that the model gave and nobody has reviewed, by the project's own draws."""
    scope, fit = _scope(session, among), session.learning.answering_fit
    items = _subjects(session, scope, Status.PREDICTED, Status.ACCEPTED)
    if not (fit and len(items)):
        return None
    # An accepted label from another tool may have no confidence.
    odds = fit.coverage.odds(np.nan_to_num(session.table.confidence[items], nan=0.5))
    made = [*_spot_checked(session, fit.coverage), *draws.load(session.project)]
    return estimate(odds, fit.coverage.spread, _checked(session, made, items, scope))


def estimate_by(session: Session, were_right: Mapping[int, bool]) -> Estimate | None:
    """Of the predictions, given how some fared that were drawn at random and taught nothing."""
    table, coverage = session.table, session.learning.require_fit().coverage
    if not len(items := _subjects(session, table.listed, Status.PREDICTED)):
        return None
    tested, right = ids(were_right), np.array([*were_right.values()], bool)
    rest = items[~np.isin(table.subject[items], table.subject[tested])]
    odds, tested_odds = (coverage.odds(table.confidence[each]) for each in (rest, tested))
    found = estimate(odds, coverage.spread, Checked(tested_odds, right))
    return found.among(int(right.sum()), int((~right).sum()))


def note_draws(session: Session, items: Array, folder: int | None) -> None:
    """Before they are answered, since an answer teaches and would flatter the model."""
    table, fit = session.table, session.learning.answering_fit
    if fit and len(items := items[table.has(Status.PREDICTED)[items]]):
        odds = fit.coverage.odds(table.confidence[items].astype(float)).round(2).tolist()
        new = (
            Draw(item, [*table.labels_of(item)], own, time.time(), folder or 0, len(table))
            for item, own in zip(items.tolist(), odds, strict=True)
        )
        draws.note(session.project, new)


def in_folder(session: Session, folder: int) -> Array:
    project = session.project
    own: Array = project.files.folder[project.items.file[: len(session.table)]] == folder
    return own


def _scope(session: Session, among: Array | None) -> Array:
    return session.table.listed if among is None else session.table.listed & among


def _subjects(session: Session, scope: Array, *statuses: Status) -> Array:
    return session.subjects.one_each(np.flatnonzero(scope & session.table.has(*statuses)))


def _checked(session: Session, made: list[Draw], items: Array, scope: Array) -> Checked:
    """An answer counts for less as the model learns more, and as other images come."""
    project, table = session.project, session.table
    last = {each.item: each for each in made if 0 < each.item < len(scope)}
    judged = ((each, each.was_right(project)) for each in last.values())
    answers = [(each, right) for each, right in judged if right is not None and scope[each.item]]
    taught = np.sort(table.decided_time[table.has(Status.CONFIRMED, Status.NONE)])
    learned = (1 + np.searchsorted(taught, [e.time for e, _ in answers])) / (1 + len(taught))
    folders = project.files.folder[project.items.file[items]]
    reach = {
        (folder, count): ((items < count) & ((folders == folder) | (not folder))).mean()
        for folder, count in {(each.folder, each.item_count) for each, _ in answers}
    }
    shares = np.array([reach[each.folder, each.item_count] for each, _ in answers])
    odds, right = [each.odds for each, _ in answers], [right for _, right in answers]
    return Checked(np.array(odds), np.array(right, bool), shares**_REACH_POWER * learned)


def _spot_checked(session: Session, coverage: Coverage) -> Iterator[Draw]:
    """A spot check of all classes is a random sample too."""
    for check in session.spot_checker.checks.values():
        folder, count = int(check.folders[0]) * (len(check.folders) == 1), int(check.items.max())
        for place in [] if check.scope else check.sample.tolist():
            item, odds = int(check.items[place]), float(coverage.odds(check.confidences[place]))
            yield Draw(item, check.label_sets[place], odds, check.time, folder, count + 1)


class FolderStanding(NamedTuple):
    images: int
    decided: int
    unknown: int

    @property
    def is_unlike(self) -> bool:
        """Whether it is unlike what was taught."""
        open_count = self.images - self.decided
        return open_count >= _LEAST_JUDGED and self.unknown >= _UNLIKE * open_count


def folder_standing(session: Session, folder: int) -> FolderStanding:
    table = session.table
    own = table.listed & in_folder(session, folder)
    counts = (own, own & (table.decision != UNDECIDED), own & table.has(Status.UNKNOWN))
    return FolderStanding(*(int(np.count_nonzero(each)) for each in counts))
