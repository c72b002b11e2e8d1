"""An open project at work. The window, the commands and `Labeler` all drive one of these."""

import itertools
import weakref
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Self, TypeVar

import numpy as np

from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.cache.blobs import BlobCache
from fsl_desktop.embedding.embedder import Embedder
from fsl_desktop.embedding.encoder import GpuFailed, Hardware, MakeEncoder
from fsl_desktop.embedding.image_text import encoder_for
from fsl_desktop.engine.jobs.workers import Mailbox, Worker
from fsl_desktop.engine.learning.fit import Fit
from fsl_desktop.engine.learning.fitter import Fitter
from fsl_desktop.engine.learning.second_look import SecondLook
from fsl_desktop.engine.learning.spot_checker import SpotChecker
from fsl_desktop.engine.learning.training_set import TrainingSet
from fsl_desktop.engine.library.burst_finder import BurstFinder
from fsl_desktop.engine.library.folder_scanner import FolderScanner
from fsl_desktop.engine.library.item_table import UNDECIDED, ItemTable
from fsl_desktop.engine.library.label_follower import LabelFollower
from fsl_desktop.engine.library.library import Library
from fsl_desktop.engine.library.range_measurer import RangeMeasurer
from fsl_desktop.engine.saving.autosave import Autosave
from fsl_desktop.engine.snapshot import Snapshot
from fsl_desktop.engine.vectors.embedding_worker import EmbeddingWorker
from fsl_desktop.engine.vectors.encoders import Encoders
from fsl_desktop.engine.vectors.item_embeddings import ItemEmbeddings
from fsl_desktop.engine.vectors.vectors import ReadingState, Vectors, WordVectors
from fsl_desktop.errors import FslError, cause
from fsl_desktop.media.find import Skipped
from fsl_desktop.methods.base import novelty_limit
from fsl_desktop.project import settings, tracking
from fsl_desktop.project.project import Edit, Project
from fsl_desktop.support.arrays import Array, ids
from fsl_desktop.support.notices import Notices
from fsl_desktop.support.progress import SILENT, Progress, Reporter

Result = TypeVar("Result")


class Mode(Enum):
    WINDOW = auto()  # shows results as they come, and watches the folders
    COMMAND = auto()  # reads everything, then fits once
    LISTED = auto()  # the same, for the files that the project lists; nothing is scanned or saved
    MODEL_ONLY = auto()  # the fit as the project keeps it; no folder is scanned


@dataclass
class Versions:
    """Counters that rise with each change, by which a view knows that it is out of date."""

    edits: int = 0
    files: int = 0
    embeddings: int = 0
    scores: int = 0
    model: int = 0


class Session:
    """Keeps a project's answers in step with its folders, its labels and its model.

    It owns the project, and closes it. Its parts are private, and each has one job: the library
    finds files, the follower keeps labels on edited pictures, the measurer sets deep pictures'
    range, the encoders embed, the fitter and the second look score, and autosave stores what they
    found. The session only passes each one's news to the next. The result is `table`.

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
        self.project, self._mode, self._make_encoder = project, mode, make_encoder
        self.table, self.versions, self.notices = ItemTable(), Versions(), notices or Notices()
        self.thumbnails = BlobCache("thumbnails")
        self.remembered = BlobCache("predictions")  # what makes reopening quick
        self._mailbox, self._is_closed = Mailbox(), False
        self._workers: weakref.WeakSet[Worker] = weakref.WeakSet()
        self._failure: Exception | None = None
        self._when_final: list[tuple[Callable[[], object], bool]] = []
        self._second_look: SecondLook | None = None
        self._choose_candidate: Callable[[], None] = lambda: None
        self._method = settings.method(project)
        try:
            self._autosave = Autosave(project, self.table, self.worker("archive"), self._failed)
            self.spot_checker = SpotChecker(project, self.table, self.apply, self._count_edit)
            self._encoders = Encoders(project, self.table, hardware, self._start_embeddings)
        except FslError:
            project.close()
            raise
        self._autosave.guarded(lambda: tracking.forget_unused(project))
        self._scanner = FolderScanner(project, self.worker("scan"), repeat=mode is Mode.WINDOW)
        self._library = Library(project, self.table, self._scanner)
        self._follower = LabelFollower(project, self.table, self.worker("follow"), self._followed)
        self._measurer = RangeMeasurer(project, self.table, self.worker("measure"), self._sync)
        self._bursts = BurstFinder(project, self.table)
        self._fitter = Fitter(
            project, self.table, self.worker("fit", awaited=True), self._count_scores
        )
        self._edited()
        self._measurer.trust_stored()
        is_taught = self.table.example_counts().any() or self.training_set.texts
        if mode is Mode.WINDOW and is_taught and not project.has_several_labels:
            self.table.restore(self.remembered.get(self._predictions_key) or b"")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    # Editing

    def apply(self, edit: Edit) -> None:
        self.project.apply(edit)
        self._edited()

    def undo(self) -> None:
        self.project.undo()
        self._edited()

    def redo(self) -> None:
        self.project.redo()
        self._edited()

    # The folders

    @property
    def missing_folders(self) -> set[int]:
        return self._scanner.missing

    @property
    def skipped(self) -> dict[int, Skipped]:
        return self._scanner.skipped

    @property
    def is_listing(self) -> bool:
        """Whether some folder has not been looked through yet."""
        return self._scanner.first_look

    def look_again(self) -> None:
        self._scanner.look_again()
        self._encoders.working.retry(at_once=True)

    @property
    def set_aside(self) -> dict[int, int]:
        """Each decided item whose picture has changed, and the item that is in its place."""
        return self._follower.set_aside

    @property
    def gone(self) -> Array:
        """The decided items whose files have left the folders, or changed."""
        return self._follower.strays()

    def open_folders(self, keep_fit: bool) -> None:
        """From MODEL_ONLY: label the folders too."""
        if self._mode is Mode.MODEL_ONLY:
            self._mode, self._fitter.frozen = Mode.COMMAND, keep_fit
            for embeddings in self._encoders.all:
                embeddings.opens_folders = True
            self._library.touch_all()

    # Reading

    @property
    def hardware(self) -> Hardware:
        return self._encoders.hardware

    @property
    def backbone(self) -> Backbone:
        return self._encoders.serving.backbone

    @property
    def embedder(self) -> Embedder | None:
        """The one behind the fit, for pictures from elsewhere. None until the device is known."""
        return self._encoders.serving.reader.embedder

    @property
    def vectors(self) -> Vectors:
        return self._encoders.serving.vectors

    @property
    def words(self) -> WordVectors | None:
        return self._encoders.words

    @property
    def read_errors(self) -> Mapping[int, str]:
        return self._encoders.serving.errors

    @property
    def blank(self) -> Array:
        """The items that came out as one flat colour."""
        blank = self._encoders.serving.blank
        shown: Array = blank[self.table.listed[blank] | self.table.are_examples(blank)]
        return shown

    @property
    def all_read(self) -> bool:
        return not (self.is_listing or self._measurer.busy) and self._encoders.serving.is_done

    @property
    def reading(self) -> ReadingState:
        return self._encoders.state

    def progress(self) -> Progress | None:
        reading = self.reading
        if reading.preparing or not reading.remaining:
            return reading.preparing or (
                Progress("Looking for images") if self.is_listing else None
            )
        known = int(np.count_nonzero(self.table.listed | (self.table.decision != UNDECIDED)))
        total = max(reading.remaining, known)
        return Progress("Reading images", total - reading.remaining, total)

    def favour(self, visible: Collection[int]) -> None:
        """Read and score these before the rest."""
        self._fitter.visible = ids(visible)
        self._encoders.working.favour(self._fitter.visible)

    def pause_reading(self) -> None:
        for embeddings in self._encoders.all:
            embeddings.pause()

    def resume_reading(self) -> None:
        for embeddings in self._encoders.all:
            embeddings.resume()

    def use(self, hardware: Hardware) -> None:
        self._encoders.use(hardware)
        self._sync()

    def model_failed(self, error: Exception) -> None:
        """For a user of `embedder`: it is dealt with as a failure of the session's own reading."""
        self._encoders.serving.reader.failure = error

    def with_model(
        self, work: Callable[[Embedder, Fit], Result], reporter: Reporter = SILENT
    ) -> Result:
        """Blocks. If the GPU fails, the fit is made again on the CPU, and the work is repeated."""
        while True:
            try:
                fit = self.require_fit()
                assert self.embedder
                return work(self.embedder, fit)
            except GpuFailed as failure:
                self.model_failed(failure)
                self.finish(reporter)

    # Changing to a model that the project has not chosen yet

    def stage_model(self, backbone: Backbone, choose: Callable[[], None]) -> None:
        """Once it has read every image, `choose` is called to make the edit that chooses it."""
        self._encoders.stage_candidate(backbone)
        self._choose_candidate = choose

    @property
    def has_staged_model(self) -> bool:
        return self._encoders.has_candidate

    def drop_staged_model(self) -> None:
        if self._encoders.has_candidate:
            self._encoders.drop_candidate()

    # The fit

    @property
    def fit(self) -> Fit | None:
        return self._fitter.fit

    @property
    def answering_fit(self) -> Fit | None:
        """The best that there is so far, which may be of the model that is still reading."""
        return (self._second_look and self._second_look.fit) or self.fit

    def scorer_of(self, item: int | None) -> tuple[Fit | None, Vectors]:
        """The fit and the embeddings behind an item's answer."""
        if item and (second := self._second_look) and self.table.is_improved[item]:
            return second.fit, second.embeddings.vectors
        return self.fit, self.vectors

    @property
    def is_improving(self) -> bool:
        """Whether the answers are not yet all from the project's own model."""
        return self._encoders.coming is not None

    @property
    def checked_fit(self) -> Fit | None:
        """The last thorough fit, which has the left-out results."""
        return self._fitter.checked

    @property
    def training_set(self) -> TrainingSet:
        return self._fitter.training_set

    @property
    def method_problem(self) -> str:
        """Why the chosen method cannot be used, so that the default is."""
        return self._fitter.problem

    @property
    def novelty_limit(self) -> float:
        return novelty_limit(settings.strictness(self.project))

    @property
    def is_current(self) -> bool:
        """Whether the scores take in every label given so far, if only by a quick fit."""
        return self._fitter.is_current

    def when_final(self, action: Callable[[], object], improved: bool = False) -> None:
        """Call it from a pump, once the scores are the thorough fit's, and `improved` if asked."""
        self._when_final.append((action, improved))

    def require_fit(self) -> Fit:
        if self.fit is None:
            named = ", or a name that says what it shows" * self.backbone.has_words
            raise FslError(
                f"There are no readable examples. Give at least one class an image{named}."
            )
        if self.method_problem:
            raise FslError(self.method_problem)
        return self.fit

    # Running

    def worker(self, name: str, awaited: bool = False) -> Worker:
        """`awaited` is for work that a person sits waiting for."""
        is_nice = self._mode is Mode.WINDOW and not awaited
        self._workers.add(worker := Worker(name, self._mailbox, self._failed, is_nice))
        return worker

    def snapshot(self) -> Snapshot:
        return Snapshot(
            table=self.table.snapshot(),
            files=self.project.files.snapshot(),
            items=self.project.items.snapshot(),
            vectors=self.vectors,
            prior=self.backbone.prior,
            fit=self.fit,
            checked=self.checked_fit,
            novelty_limit=self.novelty_limit,
            files_version=self.versions.files,
            embeddings_version=self.versions.embeddings,
            words=self.words,
        )

    @property
    def idle(self) -> bool:
        encoders, is_saving = self._encoders, self._saves and self._autosave.busy
        is_busy = (
            encoders.staged
            or self._scanner.looking
            or self._follower.busy
            or is_saving
            or self._when_final
        )
        is_ready = self.all_read and encoders.serving.reader.is_ready
        return is_ready and not is_busy and self._fitter.is_final(all_read=True)

    def pump(self, wait: float = 0) -> None:
        """Take in what the workers have done, and give them more. Returns in tens of ms."""
        self._autosave.guarded(lambda: self._mailbox.deliver(0.01, wait))
        self._sync()
        encoders = self._encoders
        if encoders.has_candidate and encoders.working.is_done and not self.is_listing:
            self._autosave.guarded(self._choose_candidate)
        encoders.step(self.notices.warn)
        if self._mode is Mode.WINDOW:
            encoders.consider_first_look()
        self._sync()
        if self._second_look:
            self._second_look.step(self._fitter.visible, encoders.serving.is_done)
        self._watch_pictures()
        all_read = self.all_read and not self._follower.busy
        if self._bursts.group((self.versions.files, self.versions.embeddings, all_read), all_read):
            self._fitter.notice(ids())
            self._count_scores()
        due = [each for each in self._when_final if not (each[1] and self.is_improving)]
        if due:
            self._fitter.hurry()
        self._fitter.step(encoders.serving, all_read, self._mode is Mode.WINDOW)
        if self._bursts.decide(
            (self.versions.scores, self.versions.edits, self._fitter.is_final(all_read)),
            self.novelty_limit,
        ):
            self._count_scores()
        if self._saves:
            self._autosave.step(
                encoders.serving, self.training_set, all_read and not self.is_improving
            )
        if due and self._fitter.is_final(all_read):
            self._when_final.remove(due[0])
            due[0][0]()

    def finish(self, reporter: Reporter = SILENT) -> None:
        """Pump until nothing is left to do, and raise the first failure."""
        has_retried = False
        for turn in itertools.count():
            self.pump(wait=0.01 if turn else 0)
            for notice in self.notices.take_new():
                reporter.notify(notice.text)
            if failure := self._failure or self.reading.failure:
                self._failure = None
                raise failure
            if self.idle and (has_retried or not self.read_errors):
                return
            if self.idle:  # once, for a file that was locked for a moment
                has_retried = True
                self._encoders.serving.retry(at_once=True)
            if progress := self.progress():
                reporter.report(progress)
            reporter.check()

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        try:
            for embeddings in self._encoders.all:
                embeddings.close()
            if self._saves:
                self._take_news()
                self._autosave.finish(self._encoders.serving, self.training_set, self._mailbox)
                self._autosave.guarded(self.project.flush)
            if self._mode is Mode.WINDOW and self.fit:
                self.remembered.put(self._predictions_key, self.table.predictions())
        finally:
            for worker in list(self._workers):
                worker.close()
            self.thumbnails.close()
            self.remembered.close()
            self.project.close()

    @property
    def _saves(self) -> bool:
        return self._mode in (Mode.WINDOW, Mode.COMMAND) and not self._fitter.frozen

    @property
    def _predictions_key(self) -> str:
        own = self._encoders.coming or self._encoders.serving
        return f"{self.project.setting('id')} {own.backbone.key}"

    def _start_embeddings(self, backbone: Backbone, hardware: Hardware) -> ItemEmbeddings:
        thumbnails = self.thumbnails if self._mode is Mode.WINDOW else None
        encoder = self._make_encoder(backbone, hardware)
        reader = EmbeddingWorker(encoder, self.worker("embed"), thumbnails, self.notices.warn)
        reader.loads_at_once = self._mode is Mode.WINDOW
        embeddings = ItemEmbeddings(self.project, backbone, reader, self.worker("look up"))
        embeddings.opens_folders = self._mode is not Mode.MODEL_ONLY
        return embeddings

    def _edited(self) -> None:
        self._count_edit()
        self._scanner.hold_off()
        self._autosave.try_again()
        method, self._method = self._method, settings.method(self.project)
        if self._encoders.follow_project() or method != self._method:
            self._fitter.fit_again()
        self.table.use_rules(self.novelty_limit, self.project.classes.keys())
        self._sync()
        if self.project.path:
            self._autosave.guarded(lambda: self.spot_checker.close_if_orphaned(self.notices.warn))

    def _sync(self) -> None:
        if self._mode in (Mode.WINDOW, Mode.COMMAND):
            self._scanner.step()
        self._take_news()
        self._autosave.guarded(self._follow_contents)
        self.versions.files = self._library.version

    def _watch_pictures(self) -> None:
        versions, serving = self.versions, self._encoders.serving
        if self._mode is Mode.WINDOW:
            serving.retry(at_once=False)
        if self.is_listing or (self._scanner.looking and self._mode is not Mode.WINDOW):
            return
        may_change = self._mode is not Mode.MODEL_ONLY and not self._fitter.frozen
        self._measurer.step((versions.edits, versions.files, self._mode), may_change)
        if self._mode in (Mode.WINDOW, Mode.COMMAND):
            state = versions.edits, versions.files, versions.embeddings
            vectors = self.vectors
            self._follower.step(state, self.all_read, vectors.has_fingerprint, vectors.signatures)

    def _followed(self, moved: Array) -> None:
        self._count_edit()
        self._library.note_moves(len(moved))
        self._autosave.archiver.copy_again(moved[self.table.are_examples(moved)])

    def _follow_contents(self) -> None:
        while self._library.follow_contents():
            self._count_edit()
            self._take_news()

    def _take_news(self) -> None:
        """From the project to the table and the encoders, and from those to the fitter."""
        if len(touched := self._library.take_touched()):
            self._encoders.want(touched, self.missing_folders)
        self._autosave.consider(touched, self._encoders.serving.take_read())
        self._follow_second_look(touched)
        if self.versions.model != self._encoders.swaps:
            self.versions.model = self._encoders.swaps
            self._fitter.start_over()
        changed = self._encoders.take_changed(self.notices.warn)
        self.versions.embeddings += bool(len(changed))
        if len(changed) or len(touched):
            self._fitter.notice(changed)
            self._count_scores()

    def _follow_second_look(self, touched: Array) -> None:
        second, coming = (
            self._second_look,
            self._encoders.coming if self._mode is Mode.WINDOW else None,
        )
        if second and second.embeddings is not coming:
            second.close()
            self._second_look = second = None
            self._fitter.fit_again()
        if second and len(touched):
            second.update(touched)
        elif coming and not second:
            self._second_look = SecondLook(
                self.project, self.table, coming, self.worker("second fit"), self._count_scores
            )

    def _count_edit(self) -> None:
        self.versions.edits += 1

    def _count_scores(self) -> None:
        self.versions.scores += 1

    def _failed(self, error: Exception) -> None:
        if self._mode is not Mode.WINDOW:
            self._failure = self._failure or error
        elif isinstance(error, FslError):
            self.notices.error(str(error))
        else:
            self.notices.error(f"Something went wrong in the background: {cause(error)}", error)
