"""Accepting predictions in bulk, and the spot check that says how far to trust them."""

import functools
import time
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from fsl_desktop.engine.library import label_sets
from fsl_desktop.engine.library.item_table import ItemTable
from fsl_desktop.engine.subjects.subjects import Subjects
from fsl_desktop.errors import FslError
from fsl_desktop.project import edits
from fsl_desktop.project.checks import spot_checks
from fsl_desktop.project.checks.spot_checks import SpotCheck, State
from fsl_desktop.project.project import Edit, Project
from fsl_desktop.project.records import Origin, Status
from fsl_desktop.review import error_bound
from fsl_desktop.support.arrays import Array, ids

FrozenPrediction = tuple[tuple[int, ...], float]  # its classes and its confidence


def statement(check: SpotCheck) -> str:
    total, checked, errors = len(check.items), len(check.sample), len(check.wrong)
    most = error_bound.most_wrong(errors, checked, total, check.attempt)
    found = f"{errors} of the {checked:,} checked {'was' if errors == 1 else 'were'} wrong"
    if checked == total:
        return f"{found}, and that was all of them."
    return (
        f"{found}. With 95% confidence, at most {most:,} of these {total:,} are something else: "
        f"at least {np.floor(1000 * (total - most) / total) / 10:g}% are right."
    )


class SpotChecker:
    """Accepts predictions in bulk, and runs the spot checks that say how far to trust them.

    A check freezes some predictions, and draws a sample of them for a person to answer. It passes
    if no more are wrong than was allowed beforehand. One is under way at a time, and it outlasts
    the session. For the owner's thread.
    """

    def __init__(
        self,
        project: Project,
        table: ItemTable,
        apply: Callable[[Edit], None],
        changed: Callable[[], None],
    ) -> None:
        self._project, self._table, self._apply, self._changed = project, table, apply, changed
        self.checks = spot_checks.load(project)

    def candidates(self, threshold: float, label: int | None, within: Array | None = None) -> Array:
        """Predictions at least this confident, one for each subject.

        Unknown and decided images are never among them.
        """
        table = self._table
        sure = table.listed & table.has(Status.PREDICTED) & (table.confidence >= threshold)
        if within is not None:
            sure &= table.mask(within)
        return Subjects(table).one_each(
            np.flatnonzero(sure & table.with_label(label) if label else sure)
        )

    def accept(self, items: Array) -> None:
        table = self._table
        self._accept(items, map(table.labels_of, items.tolist()), table.confidence[items])

    def attempt(self, items: Array) -> int:
        """Every earlier check of any of these items counts, finished or not."""
        return 1 + sum(bool(np.isin(check.items, items).any()) for check in self.checks.values())

    @property
    def open(self) -> SpotCheck | None:
        return self._last(State.OPEN)

    @property
    def finished(self) -> SpotCheck | None:
        """The check whose result waits to be accepted or closed."""
        return self._last(State.FINISHED)

    def start(
        self,
        threshold: float,
        label: int | None,
        size: int,
        allowed_errors: int = 0,
        rng: np.random.Generator | None = None,
        within: Array | None = None,
    ) -> None:
        project, items = self._project, self.candidates(threshold, label, within)
        if self.open:
            raise FslError("Finish or abandon the open spot check first.")
        if not len(items):
            raise FslError("No suggestion is that confident.")
        self.close()
        check = SpotCheck(
            time=time.time(),
            scope=project.classes[label].name if label else "",
            threshold=threshold,
            attempt=self.attempt(items),
            allowed_errors=allowed_errors,
            state=State.OPEN,
            folders=np.unique(project.files.folder[project.items.file[items]]),
            items=items,
            labels=self._table.label[items],
            others=np.stack(label_sets.members(self._table.others[items]), 1).ravel(),
            confidences=self._table.confidence[items].astype(float).round(4),
            sample=(rng or np.random.default_rng()).permutation(len(items))[:size],
        )
        self._save(check, max(self.checks, default=0) + 1)

    def frozen_predictions(self) -> dict[int, FrozenPrediction]:
        """The open check's sample, in order: each item's frozen classes and confidence."""
        if not (check := self.open):
            return {}
        sets = self._label_sets(check)
        labels = (sets[place] for place in check.sample.tolist())
        frozen = zip(labels, check.confidences[check.sample].tolist(), strict=True)
        return dict(zip(check.items[check.sample].tolist(), frozen, strict=True))

    def unanswered(self) -> list[int]:
        """A label given in bulk is no answer. An item that has gone counts as wrong."""
        decisions = self._project.decisions
        return [
            item
            for item in self.frozen_predictions()
            if item in self._project.items
            and (
                item not in decisions
                or decisions[item].origin is Origin.BULK
                or decisions[item].status is Status.ACCEPTED
            )
        ]

    def finish(self) -> SpotCheck:
        check, decisions = self.open, self._project.decisions
        if check is None or self.unanswered():
            raise FslError("Answer every image of the spot check first.")
        answers = zip(check.sample.tolist(), self.frozen_predictions().items(), strict=True)
        wrong = ids(
            place
            for place, (item, (label, _)) in answers
            if not (item in decisions and decisions[item].says(Status.CONFIRMED, label))
        )
        # The bound is about the classes as they are now, even if a merge is undone later.
        labels = self._surviving(check.labels)
        return self._save(replace(check, state=State.FINISHED, labels=labels, wrong=wrong))

    def accept_finished(self) -> None:
        """Accept the labels that were frozen, since the bound is about those and no later ones."""
        if check := self.finished:
            self._accept(check.items, self._label_sets(check), check.confidences)
            self.close()

    def close(self) -> None:
        """Abandon the open check, or put the finished one's result away."""
        if check := self.open or self.finished:
            self._save(replace(check, state=State.ABANDONED if self.open else State.CLOSED))

    def close_if_orphaned(self, notify: Callable[[str], None]) -> None:
        if not (check := self.open or self.finished):
            return
        if not self._project.shown_folders().keys() >= set(check.folders.tolist()):
            gone = "folder was removed"
        elif not self._surviving(np.r_[np.unique(check.labels), check.others[1::2]]).all():
            gone = "class was deleted"
        else:
            return
        self.close()
        notify(f"The spot check was abandoned, because its {gone}. Your answers are kept.")

    def _surviving(self, labels: Array) -> Array:
        """0 for a class that was deleted."""
        kinds, kind = np.unique(labels, return_inverse=True)
        return ids(self._project.surviving_class(key) or 0 for key in kinds.tolist())[kind]

    def _label_sets(self, check: SpotCheck) -> list[tuple[int, ...]]:
        surviving = functools.cache(lambda key: self._project.surviving_class(key) or 0)
        return [tuple(dict.fromkeys(map(surviving, each))) for each in check.label_sets]

    def _accept(self, items: Array, labels: Iterable[tuple[int, ...]], confidences: Array) -> None:
        """A subject's undecided items go with the one that stands for it."""
        table, known = self._table, items[items < len(self._table)]
        predictions = list(zip(items.tolist(), labels, confidences.tolist(), strict=True))
        said = {table.subject[each[0]]: each[1:] for each in predictions if each[0] < len(table)}
        others = Subjects(table).members(known)[len(known) :]
        predictions += [(e, *said[table.subject[e]]) for e in others[table.open[others]].tolist()]
        self._apply(edits.accept(self._project, predictions))

    def _last(self, state: State) -> SpotCheck | None:
        last = self.checks.get(max(self.checks, default=0))
        return last if last and last.state is state else None

    def _save(self, check: SpotCheck, key: int = 0) -> SpotCheck:
        key = key or max(self.checks)
        spot_checks.save(self._project, key, check)
        self.checks[key] = check
        self._changed()
        return check
