"""When to fit the classifier, to what, and keeping every item's scores up to date."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.combination import Combination
from fsl_desktop.embedding.devices import core_count
from fsl_desktop.engine.jobs.workers import Job, Worker
from fsl_desktop.engine.learning.class_texts import ClassTexts
from fsl_desktop.engine.learning.fit import Fit
from fsl_desktop.engine.learning.tower_lesson import TOWER_SAMPLE, TowerLesson
from fsl_desktop.engine.learning.training_set import TrainingSet
from fsl_desktop.engine.library.item_table import ItemTable
from fsl_desktop.engine.subjects.subjects import Subjects
from fsl_desktop.engine.vectors.item_embeddings import ItemEmbeddings
from fsl_desktop.engine.vectors.tower_reading import TowerReading
from fsl_desktop.engine.vectors.vectors import Vectors, WordVectors
from fsl_desktop.methods import catalogue
from fsl_desktop.project import findings, model_choice
from fsl_desktop.project.project import Project
from fsl_desktop.support.arrays import Array, ids, is_among

_IDLE = 1.0  # seconds without a change before the slow adaptation runs
_ALWAYS_THOROUGH = 60  # examples; up to here adapting is as quick as not
_SCORED_WITH_FIT = 2048  # so that under quick keys, which cut scoring short, all get their turn
_SHOWN_CHUNK = 8192
_SHOWN_EVERY, _MANY = 0.75, 300_000  # seconds, and images that double them: a redraw slows scoring
_MOST_THREADS = 4
_WORTH_WAITING_FOR = 4  # new examples, that the tower is about to read

_Batch = tuple[Array, dict[str, Any]]  # items, and their columns


class Fitter:
    """Fits after each change of the labels, scores the visible items, and then the rest.

    Changes that come during a fit are taken in together by the next, and a finished fit is always
    shown. With many examples a fit is first quick, and borrows its settings from the last. A
    thorough one follows after a pause. Only that one is final: it depends on the labels alone.
    For the owner's thread.
    """

    def __init__(
        self, project: Project, table: ItemTable, worker: Worker, scored: Callable[[], None]
    ) -> None:
        self._project, self._table, self._worker, self._scored = project, table, worker, scored
        self.fit: Fit | None = None
        self.checked: Fit | None = None  # the last thorough fit, which has the left-out results
        self.frozen = False  # keep this fit, whatever changes
        self.problem = ""  # why the chosen method cannot be used, so that the default is
        self.visible = ids()
        self._training_set: TrainingSet | None = None
        self._texts = ClassTexts(project)
        self._choices: object = None
        self._begun = self.training_set
        self._count = 0
        # The model, the method, or an embedding that the fit used has changed.
        self._stale = bool(self._begun.texts)
        self._has_unscored = False
        self._changed: list[Array] = []
        self._relabelling = self._refining = False  # why the scores are being replaced
        self._tried_thorough = True
        self._thorough_at = self._shown_at = 0.0
        self._read_at_fit = 0
        self._is_waiting = False  # for the tower
        self._lesson: TowerLesson | None = None  # of the last fit that was begun

    @property
    def training_set(self) -> TrainingSet:
        classes, choice = self._project.classes, model_choice.combination(self._project)
        if not self._training_set or self._choices != (classes, choice.features):
            self._choices = classes.copy(), choice.features
            self._training_set = TrainingSet.of(self._table, self._project)
        return self._training_set

    @property
    def is_current(self) -> bool:
        """Whether the scores take in every label given so far."""
        return self.training_set.has_same_labels(self._begun) and not self._relabelling

    def is_final(self, all_read: bool) -> bool:
        """Whether the scores will stay as they are, until a label changes or more is read."""
        is_thorough = self.frozen or (self._tried_thorough and not self._outdated(all_read))
        pending = self._has_unscored or self._is_waiting or self._worker.busy()
        return is_thorough and not (self._relabelling or self._refining or (all_read and pending))

    def notice(self, embedded: Array, touched: Array | None = None) -> None:
        """The table has changed: these items have new embeddings, and those new decisions."""
        self._training_set = None
        if touched is not None:  # an excluded frame no longer speaks for its burst
            self._score_again(touched[self._table.subject_size[touched] > 1])
        if len(embedded):
            self._score_again(embedded)
            self._stale |= bool(is_among(embedded, self._begun.items).any())
        if not (self.frozen or self.training_set.has_same_labels(self._begun)):
            self._thorough_at = time.monotonic() + _IDLE
            if self._refining:
                self._worker.cancel("fit")

    def notice_tower(self, read: Array) -> None:
        self._score_again(read)
        self._stale |= bool(self._lesson and is_among(read, self._lesson.read.items).any())

    def notice_regrouped(self, items: Array) -> None:
        """These items are now of other subjects."""
        self.notice(ids())
        self._score_again(items)

    def _score_again(self, items: Array) -> None:
        """They, or their subjects, are no longer what was scored."""
        if len(items):
            self._changed.append(items)
            self._has_unscored = True

    def start_over(self) -> None:
        """The embeddings are another model's from here on, so even a frozen fit is made again."""
        self._worker.cancel("fit")
        self._worker.cancel("score")
        self.fit = self.checked = self._lesson = None
        self._stale = True

    def fit_again(self) -> None:
        self._stale = True

    def hurry(self) -> None:
        self._thorough_at = 0

    def _outdated(self, all_read: bool) -> bool:
        if self._stale or not self.training_set.has_same_labels(self._begun):
            return True
        grown = np.count_nonzero(self._table.embedded) >= 1.5 * self._read_at_fit + 20
        same_sample = np.array_equal(self.training_set.folder, self._begun.folder)
        return bool(all_read or grown) and not same_sample

    def step(
        self,
        embeddings: ItemEmbeddings,
        tower: TowerReading | None,
        all_read: bool,
        interactive: bool,
    ) -> None:
        if self._worker.busy("fit") or not (interactive or all_read):
            return
        if self._worker.busy("score") and not self._outdated(all_read):
            return  # what follows would take a fifth of a core from it
        vectors = replace(embeddings.vectors, tower=tower.vectors if tower else None)
        lesson = None
        if tower and not (self.frozen and self.fit):
            lesson = TowerLesson.of(self.training_set, vectors, tower)
            self._is_waiting = self._waits_for(tower, interactive)
            if self._is_waiting:
                return
            if lesson and lesson.unread and not (self._lesson or self.training_set.texts):
                lesson = None  # the backbone alone knows more of the folder
            elif tower.is_preparing and not self._texts.has_all(self.training_set.texts):
                lesson = None
            last = self._lesson
            self._stale |= lesson.improves_on(last) if lesson and last else lesson is not last
        words = tower.words if tower else None
        start = partial(self._start, embeddings.backbone, vectors, lesson, words)
        if not (self.frozen and self.fit) and self._outdated(all_read):
            self._relabelling, self._refining = True, False
            is_few = len(self.training_set.examples) <= _ALWAYS_THOROUGH
            # Detectors are slow even on a few.
            is_slow = self.fit is not None and self.fit.classifier.has_heat_maps
            start(not interactive or (is_few and not is_slow))
        elif self._worker.busy("score"):
            return
        elif self._has_unscored and self.fit:
            # Only now, or a job under way could mark its scores of the old embeddings as new.
            self._table.put(np.concatenate([ids(), *self._changed]), scored_by=0)
            self._has_unscored, self._changed = False, []
            self._worker.submit(
                "score",
                partial(self._score, self.fit, vectors, self._table.snapshot()),
                self._all_scored,
                gives_way=False,
            )
        elif not (self.frozen or self._tried_thorough) and time.monotonic() > self._thorough_at:
            self._refining = True
            start(True)
        else:
            self._has_unscored, self._changed = False, []
            self._relabelling = self._refining = False

    def _waits_for(self, tower: TowerReading, interactive: bool) -> bool:
        """A command waits for all of it. The window waits only to keep its answers steady."""
        wanted = self.training_set
        if not interactive:
            unread = tower.awaited(np.r_[wanted.labelled, wanted.folder[:TOWER_SAMPLE]])
            return tower.is_preparing or len(unread) > 0
        if tower.is_preparing and not (tower.embeddings and tower.embeddings.reader.failure):
            is_reopened = not tower.vectors and not self.fit and self._used_tower
            needs_words = model_choice.combination(self._project).needs_words
            return is_reopened or (needs_words and not self._texts.has_all(wanted.texts))
        is_reading = bool(tower.embeddings and not tower.embeddings.reader.failure)
        unread_labels = len(tower.awaited(wanted.labelled)) * is_reading
        return bool(self._lesson) and 0 < unread_labels <= _WORTH_WAITING_FOR

    @property
    def _used_tower(self) -> bool:
        return findings.of(self._project).used_tower == findings.YES

    def _start(
        self,
        backbone: Backbone,
        vectors: Vectors,
        lesson: TowerLesson | None,
        words: WordVectors | None,
        thorough: bool,
    ) -> None:
        self._begun, self._lesson = self.training_set, lesson
        training_set = lesson.read if lesson else self._begun.without_texts()
        vectors = vectors if lesson else replace(vectors, tower=None)
        self._worker.cancel("score")
        self._stale, self._tried_thorough = False, thorough or not len(training_set.classes)
        self._read_at_fit, self.problem = int(np.count_nonzero(self._table.embedded)), ""
        if not len(training_set.classes):
            self.fit = self.checked = None
            self._table.set(np.flatnonzero(self._table.guess), guess=0)
            self._scored()
            return
        combination = self._combination(backbone, training_set, has_tower=bool(lesson))
        learner = combination.learner()
        task_later = training_set.task_later(self._project, backbone, vectors)
        last, table = None if thorough else self.fit, self._table.snapshot()
        previous = last.classifier if last else None
        number = self._count = self._count + 1

        def work(job: Job) -> None:
            examples, task = task_later()
            if combination.has_words:
                texts = self._texts.embeddings(training_set, words and words.encoder, job.check)
                job.post(self._texts.keep, training_set, texts)
                task = replace(task, texts=texts)
            classifier = learner.fit(task, job.check) if thorough else learner.refit(task, previous)
            fit = Fit.of(
                number, combination, classifier, training_set, examples, task, job.check, last
            )
            visible = self.visible[self.visible < len(table)]
            shown = list(_score_batches(fit, vectors, table, visible[table.embedded[visible]], job))
            job.post(self._show, fit, shown)
            oldest = table.scored_by[table.embedded].min(initial=number)
            items = np.flatnonzero(table.embedded & (table.scored_by == oldest))[:_SCORED_WITH_FIT]
            for batch in _score_batches(fit, vectors, table, items, job):
                job.post(self._record, fit, batch)

        self._worker.submit("fit", work)

    def _combination(
        self, backbone: Backbone, training_set: TrainingSet, has_tower: bool
    ) -> Combination:
        chosen = replace(
            model_choice.combination(self._project),
            backbone=backbone,
            examples=len(training_set.examples),
            classes=len(training_set.classes),
        )
        chosen = chosen if has_tower else chosen.alone()
        self.problem = chosen.why_not() if chosen.method != catalogue.DEFAULT else ""
        return replace(chosen, method=catalogue.DEFAULT) if self.problem else chosen

    def _score(self, fit: Fit, vectors: Vectors, table: ItemTable, job: Job) -> None:
        """On the worker."""
        items = np.flatnonzero(table.embedded & (table.scored_by != fit.number))
        for batch in _score_batches(fit, vectors, table, items, job):
            job.post(self._record, fit, batch)

    def _show(self, fit: Fit, batches: list[_Batch]) -> None:
        self.fit, self._has_unscored = fit, True
        if fit.left_out:
            self.checked = fit
        for batch in batches:
            self._record(fit, batch)
        self._announce()

    def _record(self, fit: Fit, batch: _Batch) -> None:
        items, columns = batch
        self._table.put(items, scored_by=fit.number)
        own = ~self._table.is_improved[items]
        self._table.set(items[own], **{name: values[own] for name, values in columns.items()})
        if time.monotonic() > self._shown_at + _SHOWN_EVERY * (1 + len(self._table) / _MANY):
            self._announce()

    def _announce(self) -> None:
        self._shown_at = time.monotonic()
        self._scored()

    def _all_scored(self, _: None) -> None:
        self._announce()
        self._relabelling = self._refining = False


def _score_batches(
    fit: Fit, vectors: Vectors, table: ItemTable, items: Array, job: Job
) -> Iterator[_Batch]:
    """The whole of each item's subject."""
    with ThreadPoolExecutor(min(core_count(), _MOST_THREADS), "fsl-score") as pool:
        yield from pool.map(
            lambda some: (some, fit.of_items(table, vectors, some, job.check)[1]),
            Subjects(table).batches(items, _SHOWN_CHUNK),
        )
