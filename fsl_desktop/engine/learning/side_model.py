"""Another look than the project's own, taught from only a few of the pictures."""

from collections.abc import Callable

import numpy as np

from fsl_desktop.embedding.cache.store import NO_ROW
from fsl_desktop.embedding.combination import Combination
from fsl_desktop.engine.jobs.workers import Job, Worker
from fsl_desktop.engine.learning.fit import Fit
from fsl_desktop.engine.learning.model import Model
from fsl_desktop.engine.learning.training_set import TrainingSet
from fsl_desktop.engine.library.item_table import ItemTable
from fsl_desktop.engine.vectors.item_embeddings import ItemEmbeddings
from fsl_desktop.methods.folds import balanced
from fsl_desktop.project.project import Project
from fsl_desktop.support.arrays import Array, ids, is_among

_MOST_LABELS, _MOST_FOR_CLOSE_LOOK, _SAMPLE = 96, 48, 24


class SideModel:
    """Fits to some of the examples, and reads the images that are asked for.

    With the close look it gives heat maps, and shows whether looking closely would help. With the
    quick look it answers for a camera while the scene moves. For the owner's thread.
    """

    def __init__(
        self,
        project: Project,
        table: ItemTable,
        embeddings: ItemEmbeddings,
        worker: Worker,
        changed: Callable[[], None],
    ) -> None:
        self._project, self._table, self.embeddings = project, table, embeddings
        self._worker, self._changed = worker, changed
        embeddings.opens_folders = True
        self.fit: Fit | None = None
        self._asked = ids()
        self._missing_folders: set[int] = set()
        self._subset: TrainingSet | None = None
        self._is_fitted = False

    @property
    def is_idle(self) -> bool:
        is_read = not len(self.embeddings.awaited(self._asked))
        return self._is_fitted and is_read and not self._worker.busy()

    @property
    def model(self) -> Model | None:
        embedder = self.embeddings.reader.embedder
        return Model(self.fit, embedder) if self.fit and embedder else None

    def ask(self, items: Array) -> None:
        if len(new := items[~is_among(items, self._asked)]):
            self._asked = np.r_[self._asked, new]
            self.update(new)

    def update(self, touched: Array) -> None:
        own = touched[is_among(touched, self._asked)]
        self.embeddings.want(own, self._table.are_examples(own), self._missing_folders)

    def step(self, whole: TrainingSet, missing_folders: set[int]) -> None:
        self._missing_folders = missing_folders
        most = _MOST_FOR_CLOSE_LOOK if self.embeddings.backbone.is_close else _MOST_LABELS
        labels = np.sort(balanced(whole.labels, most)) if len(whole.labels) else ids()
        subset, last = whole.only(labels, whole.folder[:_SAMPLE]).without_texts(), self._subset
        if not (last and subset.has_same_labels(last)):
            self._subset, self._is_fitted = subset, False
            self.ask(subset.items)
        self.embeddings.step()
        if len(self.embeddings.take_changed()):
            self._changed()
        assert self._subset
        is_read = self.embeddings.vectors.open_store and not len(
            self.embeddings.awaited(self._subset.items)
        )
        if is_read and not self._is_fitted:
            self._is_fitted = True
            self._start(self._subset)

    def close(self) -> None:
        self._worker.close(0)
        self.embeddings.close()

    def _start(self, subset: TrainingSet) -> None:
        backbone, vectors = self.embeddings.backbone, self.embeddings.vectors
        folder = subset.folder[vectors.rows[subset.folder] != NO_ROW]
        subset = subset.only(vectors.rows[subset.labelled] != NO_ROW, folder)
        if not len(subset.classes):
            self._show(None)
            return
        combination = Combination(backbone, policy=subset.policy)
        task_later = subset.task_later(self._project, backbone, vectors)
        number = self.fit.number + 1 if self.fit else 1

        def work(job: Job) -> Fit:
            examples, task = task_later()
            classifier = combination.learner().fit(task, job.check)
            return Fit.of(number, combination, classifier, subset, examples, task, job.check)

        self._worker.submit("fit", work, self._show)

    def _show(self, fit: Fit | None) -> None:
        self.fit = fit
        self._changed()
