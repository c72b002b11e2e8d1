"""An open project at work. The window, the commands and `Labeler` all drive one of these."""

import itertools
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Self, TypeVar

from fsl_desktop.embedding.cache.blobs import BlobCache
from fsl_desktop.embedding.encoder import GpuFailed, Hardware, MakeEncoder
from fsl_desktop.embedding.image_text import encoder_for
from fsl_desktop.engine.learning.learning import Learning
from fsl_desktop.engine.learning.model import Model
from fsl_desktop.engine.learning.spot_checker import SpotChecker
from fsl_desktop.engine.library.folders import Folders
from fsl_desktop.engine.library.item_table import ItemTable
from fsl_desktop.engine.objects.answers import ObjectAnswers
from fsl_desktop.engine.objects.search import ObjectSearch
from fsl_desktop.engine.saving.autosave import Autosave
from fsl_desktop.engine.shared import Mode as Mode
from fsl_desktop.engine.shared import Shared
from fsl_desktop.engine.snapshot import Snapshot
from fsl_desktop.engine.subjects.subjects import Subjects
from fsl_desktop.engine.vectors.item_embeddings import ItemEmbeddings
from fsl_desktop.engine.vectors.reading import Reading
from fsl_desktop.errors import CacheDamaged, FslError
from fsl_desktop.project import model_choice, settings, tracking
from fsl_desktop.project.project import Edit, Project
from fsl_desktop.support.arrays import Array, ids
from fsl_desktop.support.notices import Notices
from fsl_desktop.support.progress import SILENT, Reporter

Result = TypeVar("Result")


class Session:
    """Keeps a project's answers in step with its folders, its labels and its model.

    It owns the project, and closes it. Each part has one job, and is asked about it directly:
    `folders` finds files, `reading` embeds them, `learning` fits and scores, `spot_checker`
    accepts, and `finding` searches for what is like the boxes. The session only passes each one's
    news to the next. The results are `table` and `objects`.

    It belongs to one thread, the owner's, which edits through `apply` and calls `pump` often, or
    `finish` to wait for everything. Workers never touch the project. They are given a `snapshot`,
    and their results arrive in a pump.
    """

    def __init__(
        self,
        project: Project,
        hardware: Hardware,
        mode: Mode,
        make_encoder: MakeEncoder = encoder_for,
        notices: Notices | None = None,
    ) -> None:
        shared = self._shared = Shared(project, mode, notices or Notices())
        table = self.table = ItemTable()
        self.project, self.versions, self.notices = project, shared.versions, shared.notices
        self.subjects, self.worker = Subjects(table), shared.worker
        self.remembered = BlobCache("predictions")  # what makes reopening quick
        self._is_closed = False
        self.folders = Folders(shared, table, self._labels_followed, self._sync)
        try:
            self._autosave = Autosave(project, table, self.worker("archive"), shared.failed)
            self.spot_checker = SpotChecker(project, table, self.apply, self.versions.count_edit)
            self.reading = Reading(shared, table, self.folders, hardware, make_encoder, self._sync)
        except FslError:
            project.close()
            raise
        self._choice = self._model_state()
        self._autosave.guarded(lambda: tracking.forget_unused(project))
        self.learning = Learning(shared, table, self.reading)
        self.objects = ObjectAnswers(project, table)
        self.finding = ObjectSearch(
            shared,
            table,
            self.folders,
            self.objects,
            self.remembered,
            hardware,
            self._autosave.guarded,
        )
        self._encoders, self._fitter = self.reading.encoders, self.learning.fitter
        self._edited()
        self.folders.ranges.trust_stored()
        is_taught = table.example_counts().any() or self.learning.training_set.texts
        if shared.is_window and is_taught:
            table.restore(self.remembered.get(self._predictions_key) or b"")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def apply(self, edit: Edit) -> None:
        self.project.apply(edit)
        self._edited()

    def undo(self) -> None:
        self.project.undo()
        self._edited()

    def redo(self) -> None:
        self.project.redo()
        self._edited()

    def look_again(self) -> None:
        self.folders.look_again()
        self.finding.look_again()
        self._encoders.working.retry(at_once=True)

    def use(self, hardware: Hardware) -> None:
        self.reading.use(hardware)
        self.finding.use(hardware)

    def open_folders(self, keep_fit: bool) -> None:
        """From MODEL_ONLY: label the folders too."""
        if self._shared.mode is Mode.MODEL_ONLY:
            self._shared.mode, self._fitter.frozen = Mode.COMMAND, keep_fit
            for embeddings in self.reading.all:
                embeddings.opens_folders = True

    def favour(self, visible: Collection[int]) -> None:
        """Read and score these before the rest."""
        self._fitter.visible = ids(visible)
        self._encoders.working.favour(self._fitter.visible)
        self.finding.favour(visible)

    def with_model(self, work: Callable[[Model], Result], reporter: Reporter) -> Result:
        """Blocks. If the GPU or the cache fails, the fit is made again and the work is repeated."""
        while True:
            try:
                self.learning.require_fit()
                assert self.learning.model
                return work(self.learning.model)
            except (GpuFailed, CacheDamaged) as failure:
                self.reading.model_failed(failure)
                self.finish(reporter)

    def snapshot(self) -> Snapshot:
        return Snapshot(
            table=self.table.snapshot(),
            files=self.project.files.snapshot(),
            items=self.project.items.snapshot(),
            vectors=self.reading.vectors,
            tower=self.reading.tower.vectors,
            prior=self.reading.backbone.prior,
            combination=self.learning.combination,
            fit=self.learning.fit,
            checked=self.learning.checked_fit,
            novelty_limit=self.learning.novelty_limit,
            files_version=self.versions.files,
            embeddings_version=self.versions.embeddings,
            words=self.reading.words,
            clock_shifts=self.project.clock_shifts,
            class_names={key: each.name for key, each in self.project.classes.items()},
            burst_gap=settings.burst_gap(self.project),
        )

    @property
    def idle(self) -> bool:
        encoders, folders = self._encoders, self.folders
        is_saving = self._saves and self._autosave.busy
        is_busy = encoders.staged or folders.is_scanning or folders.is_following or is_saving
        is_ready = self.reading.is_done and encoders.serving.reader.is_ready
        return is_ready and not is_busy and self.learning.is_idle and self.finding.is_idle

    def pump(self, wait: float = 0) -> None:
        """Take in what the workers have done, and give them more. Returns in tens of ms."""
        with suppress(CacheDamaged):
            self._step(wait)
        if self.reading.is_damaged:
            with suppress(CacheDamaged):
                self.reading.step(self._autosave.guarded)
                self._sync()

    def _step(self, wait: float) -> None:
        reading, guarded = self.reading, self._autosave.guarded
        guarded(lambda: self._shared.mailbox.deliver(0.01, wait))
        self._sync()
        reading.step(guarded)
        self._sync()
        may_measure = self._shared.mode is not Mode.MODEL_ONLY and not self._fitter.frozen
        vectors = reading.vectors
        self.folders.watch_pictures(
            reading.is_done, vectors.has_fingerprint, vectors.signatures, may_measure
        )
        all_read = reading.is_done and not self.folders.is_following
        self.learning.step(all_read, self.folders.missing)
        guarded(lambda: self.learning.note_findings(all_read))
        self._follow_model()
        self.finding.step(all_read)
        if self._saves:
            is_last = all_read and not (reading.is_improving or reading.tower.is_preparing)
            self._autosave.step(self._kept, self.learning.training_set, is_last)

    def finish(self, reporter: Reporter = SILENT) -> None:
        """Pump until nothing is left to do, and raise the first failure."""
        has_retried = False
        for turn in itertools.count():
            self.pump(wait=0.01 if turn else 0)
            for notice in self.notices.take_new():
                reporter.notify(notice.text)
            if failure := self._shared.failure or self.reading.state.failure:
                self._shared.failure = None
                raise failure
            if self.idle and (has_retried or not self.reading.errors):
                return
            if self.idle:  # once, for a file that was locked for a moment
                has_retried = True
                self._encoders.serving.retry(at_once=True)
            if progress := self.reading.progress() or self.finding.progress:
                reporter.report(progress)
            reporter.check()

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        try:
            self.learning.drop_side_models()
            for embeddings in self.reading.all:
                embeddings.close()
            if self._saves:
                self._take_news()
                self._autosave.finish(self._kept, self.learning.training_set, self._shared.mailbox)
                self._autosave.guarded(self.project.flush)
            if self._shared.is_window and self.learning.fit:
                self.remembered.put(self._predictions_key, self.table.predictions())
        finally:
            self._shared.close_workers()
            self.finding.close()
            self.reading.thumbnails.close()
            self.remembered.close()
            self.project.close()

    @property
    def _saves(self) -> bool:
        return self._shared.mode.scans and not self._fitter.frozen

    @property
    def _kept(self) -> list[ItemEmbeddings]:
        """The embeddings that a fit rests on, the backbone's first."""
        tower = self.reading.tower
        return [self._encoders.serving, *filter(None, [tower.embeddings] * bool(tower.vectors))]

    @property
    def _predictions_key(self) -> str:
        own = self._encoders.coming or self._encoders.serving
        return f"{self.project.setting('id')} {own.backbone.key}"

    def _edited(self) -> None:
        self.versions.count_edit()
        self.folders.hold_off()
        self._autosave.try_again()
        self._follow_model()
        self.table.use_rules(self.learning.novelty_limit, self.project.classes.keys())
        self._sync()
        if self.project.path:
            self._autosave.guarded(lambda: self.spot_checker.close_if_orphaned(self.notices.warn))

    def _model_state(self) -> tuple[model_choice.ModelChoice, bool, bool]:
        chosen = model_choice.combination(self.project)
        return model_choice.of(self.project), chosen.backbone.is_close, chosen.has_words

    def _follow_model(self) -> None:
        """The project's choice, and what the automatic look has added to it."""
        before, self._choice = self._choice, self._model_state()
        if before[:2] != self._choice[:2]:
            self._encoders.drop_candidate()
            self.learning.drop_side_models()
        if before != self._choice:
            self.reading.tower.follow(self.reading.hardware)
            self._fitter.fit_again()
            self.versions.count_edit()

    def _sync(self) -> None:
        if self._shared.mode.scans:
            self.folders.scan()
        self._take_news()
        self._autosave.guarded(self._follow_contents)
        self.versions.files = self.folders.version

    def _follow_contents(self) -> None:
        while self.folders.follow_contents():
            self.versions.count_edit()
            self._take_news()

    def _take_news(self) -> None:
        """From the project to the table and the encoders, and from those to the fitter."""
        if len(touched := self.folders.take_touched()):
            self._encoders.want(touched, self.folders.missing)
            self.reading.tower.want(touched, self.folders.missing)
        self._autosave.consider(touched, self._encoders.serving.take_read())
        self.learning.notice(touched)

    def _labels_followed(self, moved: Array) -> None:
        self._autosave.archiver.copy_again(moved[self.table.are_examples(moved)])
