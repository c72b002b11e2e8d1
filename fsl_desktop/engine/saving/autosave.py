"""When to save what can be found out again. What a person decides is saved at once, elsewhere."""

import time
from collections.abc import Callable

import numpy as np

from fsl_desktop.engine.jobs.workers import Mailbox, Worker
from fsl_desktop.engine.learning.training_set import TrainingSet
from fsl_desktop.engine.library.item_table import ItemTable
from fsl_desktop.engine.saving.example_archiver import ExampleArchiver
from fsl_desktop.engine.saving.signature_archiver import SignatureArchiver
from fsl_desktop.engine.vectors.item_embeddings import ItemEmbeddings
from fsl_desktop.errors import CacheDamaged, ProjectError
from fsl_desktop.media.tones import can_be_deep
from fsl_desktop.project.project import Project
from fsl_desktop.support.arrays import Array, ids

_EVERY = 2.0
_REST_AFTER_FAILURE = 30.0
_ROWS_A_STEP = 2000


class Autosave:
    """For the owner's thread."""

    def __init__(
        self,
        project: Project,
        table: ItemTable,
        worker: Worker,
        failed: Callable[[Exception], None],
    ) -> None:
        self._project, self._failed = project, failed
        self._table, self._tones = table, project.tones
        self.archiver = ExampleArchiver(project, worker)
        self.signatures = SignatureArchiver(project)
        self._due = self._resting_until = 0.0
        self._kept: object = None

    @property
    def _resting(self) -> bool:
        return time.monotonic() < self._resting_until

    @property
    def busy(self) -> bool:
        return (self.archiver.busy or self.signatures.busy) and not self._resting

    def consider(self, touched: Array, read: Array) -> None:
        """These items have new files or decisions, and those have just been read."""
        project, table = self._project, self._table
        if len(items := np.concatenate([touched, read])):
            self.archiver.consider(touched[table.are_examples(touched)])
            self.signatures.consider(items[table.worked_on[items]])
        if self._tones != project.tones:
            self._tones = project.tones
            deep = ids(
                item for item in project.worked_on if can_be_deep(project.file_of(item).path)
            )
            self.archiver.copy_again(deep[table.are_examples(deep)])
            self.signatures.consider(deep, again=True)

    def try_again(self) -> None:
        """An edit was saved, so the disk takes writes."""
        self._resting_until = 0.0

    def guarded(self, work: Callable[[], None]) -> None:
        """Background saving may fail, as on a full disk, without stopping anything else."""
        try:
            work()
        except CacheDamaged:
            pass  # it is saved once it has been read again
        except ProjectError as error:
            if not self._resting:
                self._failed(error)
            self._resting_until = time.monotonic() + _REST_AFTER_FAILURE

    def step(
        self, embeddings: list[ItemEmbeddings], training_set: TrainingSet, all_read: bool
    ) -> None:
        if not self._resting:
            self.guarded(lambda: self._save(embeddings, training_set, all_read))

    def finish(
        self, embeddings: list[ItemEmbeddings], training_set: TrainingSet, mailbox: Mailbox
    ) -> None:
        """At closing. An example's file may be on a card that is about to be wiped."""
        self.guarded(lambda: self.archiver.keep(embeddings, training_set.items, only=False))
        deadline = time.monotonic() + 10
        while self.busy and time.monotonic() < deadline:
            self.guarded(self.archiver.step)
            self.guarded(lambda: self.signatures.step(embeddings[0].vectors))
            self.guarded(lambda: mailbox.deliver(0.05, wait=0.002))

    def _save(
        self, embeddings: list[ItemEmbeddings], training_set: TrainingSet, all_read: bool
    ) -> None:
        due = time.monotonic() >= self._due
        # While the folder is being read its sample keeps changing, so only examples are kept.
        if (due or all_read) and self._kept != (training_set, all_read):
            self._kept = (training_set, all_read)
            self.archiver.keep(
                embeddings, training_set.items if all_read else training_set.labelled, only=all_read
            )
        self.archiver.step()
        if self.signatures.busy:
            self.signatures.step(embeddings[0].vectors)
        if due or self._project.unsaved_count >= (1 if all_read else _ROWS_A_STEP):
            self._project.flush(_ROWS_A_STEP)
            self._due = time.monotonic() + _EVERY
