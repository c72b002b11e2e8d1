"""Improving the answers one by one, while a better model reads the images."""

import time
from collections.abc import Callable

import numpy as np

from fsl_desktop.engine.jobs.workers import Worker
from fsl_desktop.engine.learning.fit import Fit
from fsl_desktop.engine.learning.fitter import Fitter
from fsl_desktop.engine.library.item_table import SCORES, UNDECIDED, ItemTable
from fsl_desktop.engine.vectors.item_embeddings import ItemEmbeddings
from fsl_desktop.project.project import Project
from fsl_desktop.support.arrays import Array, ids, is_among, least

_SUBJECTS = ("kind", "subject", "subject_size")
_ORDERED_EVERY = 2.0  # seconds
_ORDERED = 3000


class SecondLook:
    """Fits the staged model in a table of its own, and copies its scores over the first ones.

    The two models' embeddings are never mixed: an answer is wholly one's or the other's. It also
    says what to read next. For the owner's thread.
    """

    def __init__(
        self,
        project: Project,
        shown: ItemTable,
        embeddings: ItemEmbeddings,
        worker: Worker,
        scored: Callable[[], None],
    ) -> None:
        self._project, self._shown, self.embeddings = project, shown, embeddings
        self._worker, self._scored = worker, scored
        self._table = ItemTable()
        self._fitter = Fitter(project, self._table, worker, self._show)
        self._order_due = 0.0
        self.update(items := project.items.ids[project.items.ids < len(shown)])
        self._note_read(items)

    @property
    def fit(self) -> Fit | None:
        return self._fitter.fit

    def update(self, touched: Array) -> None:
        self._table.update(self._project, touched)
        self._fitter.notice(ids(), touched)

    def step(self, visible: Array, first_is_done: bool) -> None:
        if len(changed := self.embeddings.take_changed()):
            self._note_read(changed)
        known = np.arange(min(len(self._table), len(self._shown)))
        own, shown = (
            {n: getattr(e, n)[known] for n in _SUBJECTS} for e in (self._table, self._shown)
        )
        if (regrouped := np.any([own[name] != shown[name] for name in _SUBJECTS], 0)).any():
            self._table.put(known, **shown)
            self._fitter.notice_regrouped(known[regrouped])
        self._fitter.visible = visible
        self._fitter.step(self.embeddings, None, all_read=False, interactive=True)
        if first_is_done and time.monotonic() > self._order_due:
            self.embeddings.order = self._order()
            self._order_due = time.monotonic() + _ORDERED_EVERY

    def close(self) -> None:
        self._worker.close(0)
        self.embeddings.order = None
        self._shown.put(np.flatnonzero(self._shown.is_improved), is_improved=False, scored_by=0)

    def _note_read(self, items: Array) -> None:
        self._table.put(items, embedded=self.embeddings.are_embedded(items))
        self._fitter.notice(items)

    def _order(self) -> Array:
        """The doubtful first. Every third is of the random sample on which the last fit rests."""
        shown, unread = self._shown, self.embeddings.unread
        unread = unread[unread < len(shown)]
        margins = np.where(shown.decision[unread] == UNDECIDED, shown.margin[unread], np.inf)
        doubtful, sample = (
            unread[least(keys, _ORDERED)] for keys in (margins, shown.content_key[unread])
        )
        sample = sample[~is_among(sample, doubtful[: len(sample) // 2])]
        doubtful = doubtful[~is_among(doubtful, sample)]
        turns = np.r_[np.arange(len(doubtful)), 2 * np.arange(len(sample)) + 1.5]
        order: Array = np.r_[doubtful, sample][np.argsort(turns)]
        return order

    def _show(self) -> None:
        """Once it knows every class: until then it would rule some out."""
        own, shown, fit = self._table, self._shown, self.fit
        taught = np.flatnonzero(shown.example_counts())
        is_ready = fit is not None and is_among(taught, fit.classes).all()
        if fit and is_ready:
            is_scored = own.embedded & (own.scored_by == fit.number)
            waiting = own.subject[shown.embedded[: len(own)] & ~is_scored]
            items = np.flatnonzero(is_scored & ~own.mask(waiting)[own.subject])  # whole subjects
            shown.set(
                items, is_improved=True, **{name: getattr(own, name)[items] for name in SCORES}
            )
            self._scored()
