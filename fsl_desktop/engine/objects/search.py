"""The part of a session that says when to learn from the boxes, and which picture to search."""

import time
from collections.abc import Callable, Collection
from functools import cached_property, partial

import numpy as np
from PIL import Image

from fsl_desktop.embedding.cache.blobs import BlobCache
from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.engine.jobs.workers import Job
from fsl_desktop.engine.library.folders import Folders
from fsl_desktop.engine.library.item_table import ItemTable
from fsl_desktop.engine.objects import stored_model
from fsl_desktop.engine.objects.answer import Answer, answer_for, answer_for_clip
from fsl_desktop.engine.objects.answers import ObjectAnswers
from fsl_desktop.engine.objects.decoder import decoder_key
from fsl_desktop.engine.objects.learner import MOST_SAMPLED, ObjectLearner
from fsl_desktop.engine.objects.model import ObjectModel
from fsl_desktop.engine.objects.reader import ObjectPicture, ObjectReader
from fsl_desktop.engine.objects.shown import Objects, shown
from fsl_desktop.engine.objects.stored_model import Learned
from fsl_desktop.engine.objects.teaching import Sample, Teaching, picture_of, sources_of
from fsl_desktop.engine.shared import Mode, Shared
from fsl_desktop.errors import UnreadableImage, cause
from fsl_desktop.media.find import is_video
from fsl_desktop.media.framing import Region
from fsl_desktop.project import box_edits
from fsl_desktop.project.objects.records import NO_BOXES
from fsl_desktop.project.records import Status
from fsl_desktop.support.arrays import Array, ids, least
from fsl_desktop.support.progress import Progress, Reporter

_JOB = "objects"
_PAUSE = 3.0  # seconds without a correction, after which the slow fit is made


class ObjectSearch:
    """For the owner's thread. In a command it does nothing until `start` is called.

    In the window a correction gets a quick fit at once, and a full one after a pause. The open
    picture is searched first, then the tiles in view, and then the rest.
    """

    def __init__(
        self,
        shared: Shared,
        table: ItemTable,
        folders: Folders,
        answers: ObjectAnswers,
        remembered: BlobCache,
        hardware: Hardware,
        guarded: Callable[[Callable[[], None]], None],
    ) -> None:
        self._shared, self._project, self._table = shared, shared.project, table
        self._folders, self._hardware, self._guarded = folders, hardware, guarded
        self._worker = shared.worker("objects", awaited=True, failed=self._fail)
        self._is_started, self._keeps_fit = shared.is_window, False
        self._teaching, self._wanted, self._unboxed = Teaching({}), np.zeros(0, bool), 0
        self._seen: object = None
        self._learned: Learned | None = None
        self._with_outside, self._is_partial = True, False
        self._changed_at, self._looks = 0.0, 0
        self._files_seen: object = None
        self._answers, self._remembered = answers, remembered
        self._searched: dict[int, object] = {}  # by the present model, with what else counted
        self._awaiting: list[Callable[[], object]] = []
        self._due: list[int] = []  # the next one last
        self._open: list[int] = []
        self._visible: list[int] = []
        self._learning: Progress | None = None
        self.is_paused = False  # but for the pictures in view
        self.problem = ""  # why there is no model

    def start(self, keep_fit: bool = False, with_outside: bool = True) -> None:
        """With `keep_fit`, the project's model is not fitted again for other folders.

        `with_outside` is for the boxed pictures that are in no folder.
        """
        self._is_started, self._keeps_fit, self._with_outside = True, keep_fit, with_outside

    def look_again(self) -> None:
        """At the files that could not be read."""
        self._looks += 1

    def use(self, hardware: Hardware) -> None:
        self._worker.cancel(_JOB)
        self.close()
        self._hardware = hardware
        self.look_again()

    def pause(self, is_paused: bool) -> None:
        self.is_paused = is_paused
        self._worker.cancel(_JOB)

    def favour(self, visible: Collection[int]) -> None:
        self._visible = [*map(int, visible)]

    def favour_open(self, item: int | None) -> None:
        self._open = [item] if item else []

    def close(self) -> None:
        vars(self).pop("_learner", None)
        if reader := vars(self).pop("_reader", None):
            reader.close()

    @property
    def model(self) -> ObjectModel | None:
        return self._learned.model if self._learned else None

    @property
    def is_taught(self) -> bool:
        return bool(self._teaching.fingerprint)

    @property
    def is_idle(self) -> bool:
        if not (self._is_started and self._project.boxes):
            return True
        if self._seen != self._state or self._worker.busy():
            return False
        return not self.is_taught or bool(self.problem) or (self._is_full and not self._due)

    @property
    def progress(self) -> Progress | None:
        if self.is_idle or not self.is_taught:
            return None
        if not self._is_full:
            return self._learning or Progress("Learning from the boxes")
        done = len(self._searched)
        return Progress("Finding objects", done, done + len(self._due))

    @property
    def opinions_version(self) -> object:
        return id(self._learned), box_edits.strictness(self._project)

    def searching(self, frame: Image.Image, region: Region) -> Callable[[Reporter], Objects] | None:
        """Work for any thread, which searches a picture in memory. None while there is no model."""
        if not self._learned:
            return None
        model, reader, strictness = (
            self._learned.model,
            self._reader,
            box_edits.strictness(self._project),
        )

        def search(reporter: Reporter) -> Objects:
            answer = answer_for(model, reader, ObjectPicture(frame), NO_BOXES, reporter)
            return shown(answer.objects, NO_BOXES, strictness, region)

        return search

    def when_done(self, action: Callable[[], object]) -> None:
        """Once every picture has been searched."""
        self._awaiting.append(action)
        self.is_paused = False

    def is_current(self, item: int) -> bool:
        """Whether its objects follow from the boxes as they are now."""
        return self._has_model and self._searched.get(item) == self._inputs_of(item)

    def step(self, all_read: bool) -> None:
        while self._awaiting and self.is_idle:
            self._awaiting.pop(0)()
        if not (self._is_started and (self._project.boxes or self._seen)):
            return
        if self._folders.is_listing or not (all_read or self._shared.is_window):
            return
        if self._seen != self._state:
            self._notice()
        if self._worker.busy() or not self.is_taught or self.problem:
            return
        awaited = [e for e in self._open + self._visible if self._is_due(e)]
        if not self._has_model:
            self._learn(quickly=self._shared.is_window)
        elif awaited:
            self._search(awaited[0])
        elif self.is_paused:
            return
        elif not self._is_full:
            if time.monotonic() > self._changed_at + _PAUSE * self._shared.is_window:
                self._learn(quickly=False)
        else:
            while self._due and not self._is_due(self._due[-1]):
                self._due.pop()
            if self._due:
                self._search(self._due[-1])

    @cached_property
    def _reader(self) -> ObjectReader:
        return ObjectReader(self._hardware)

    @cached_property
    def _learner(self) -> ObjectLearner:
        return ObjectLearner(self._reader)

    @property
    def _state(self) -> object:
        return self._shared.versions.edits, self._files_state, self._project.tones

    @property
    def _files_state(self) -> object:
        return self._shared.versions.files, self._looks

    @property
    def _has_model(self) -> bool:
        return bool(self._learned and self._learned.fingerprint == self._teaching.fingerprint)

    @property
    def _is_full(self) -> bool:
        needed = 0 if self._keeps_fit else min(self._unboxed, MOST_SAMPLED)
        return bool(self._has_model and self._learned and self._learned.sampled >= needed)

    def _inputs_of(self, item: int) -> object:
        boxes = self._project.boxes.get(item, NO_BOXES)
        return int(self._project.items.file[item]), boxes.is_complete, boxes.is_detected and boxes

    def _is_due(self, item: int) -> bool:
        is_wanted = item < len(self._wanted) and bool(self._wanted[item])
        return is_wanted and self._searched.get(item) != self._inputs_of(item)

    def _notice(self) -> None:
        self._seen, before = self._state, self._teaching.fingerprint
        self._teaching, self._wanted = Teaching.of(self._project), self._answers.searchable
        boxed, table = ids(self._teaching.pictures), self._table
        self._wanted |= table.is_boxed & ~table.has(Status.EXCLUDED) & self._with_outside
        self._wanted &= self._shared.mode is not Mode.MODEL_ONLY
        if self._files_seen != self._files_state:
            self._files_seen = self._files_state
            for item in self._answers.errors:
                self._searched.pop(item, None)
            if self._learned and self._is_partial:
                self._learned = self._learned._replace(sampled=-1)
        self._unboxed = int((self._answers.stills & ~table.mask(boxed)).sum())
        self._due, self.problem = np.flatnonzero(self._wanted)[::-1].tolist(), ""
        if before != self._teaching.fingerprint:
            self._worker.cancel(_JOB)
            self._changed_at = time.monotonic()
            self._shared.versions.objects += 1
        if not self.is_taught:
            self._answers.clear()
            self._searched.clear()
            self._learned = None

    def _sample(self) -> Array:
        """By content, so that it is the same on every computer."""
        table, boxed = self._table, ids(self._teaching.pictures)
        free = np.flatnonzero(self._answers.stills & ~table.mask(boxed))
        keys = np.where(table.embedded[free], table.content_key[free], np.iinfo(np.int64).max)
        sample: Array = free[least(keys, MOST_SAMPLED)]
        return sample

    def _learn(self, quickly: bool) -> None:
        teaching, reader, learner = self._teaching, self._reader, self._learner
        folder = Sample.of(self._project, self._sample().tolist())
        kept = b"" if self._has_model else stored_model.stored(self._project)
        present = self._learned if self._has_model else None
        was_stored = present and present.sampled >= 0
        is_first = not self._learned and not kept

        def learn(job: Job) -> tuple[Learned, bytes | None]:
            reporter, fingerprint = self._reporter(job), teaching.fingerprint
            if learned := stored_model.unpacked(kept, fingerprint, reader):
                return learned, b""
            needed, offered = [*teaching.pictures.values(), *folder.pictures], len(folder.pictures)
            is_whole = quickly or all(each.unchanged_path for each, _ in needed)
            if present and not is_whole and was_stored:
                return present._replace(sampled=offered), None
            boxed, names_crops = teaching.boxed(reporter), teaching.has_detections
            if quickly and learner.can_amend:
                return Learned(learner.amend(boxed, reporter, names_crops), fingerprint, -1), b""
            if quickly and is_first:
                return Learned(
                    learner.learn(boxed, [], reporter, names_crops), fingerprint, -1
                ), b""
            model = learner.learn(boxed, folder.readable(), reporter, names_crops)
            packed = stored_model.packed(learned := Learned(model, fingerprint, offered))
            return learned._replace(key=stored_model.key_of(packed)), packed if is_whole else None

        self._worker.submit(_JOB, learn, self._take_model, gives_way=not quickly)

    def _take_model(self, result: tuple[Learned, bytes | None]) -> None:
        """With None to store, some pictures were away, and it is made again when files return."""
        (self._learned, packed), self._learning = result, None
        self._is_partial = packed is None
        self._shared.versions.objects += 1
        self._searched.clear()
        self._due = np.flatnonzero(self._wanted)[::-1].tolist()
        if packed:
            self._guarded(partial(stored_model.store, self._project, packed))

    def _fail(self, error: Exception) -> None:
        """It is tried again after the next edit."""
        self.problem, self._learning = f"The search for objects has stopped. {cause(error)}", None
        self._shared.versions.objects += 1
        self._shared.failed(error)

    def _search(self, item: int) -> None:
        assert self._learned
        model, reader, sources = self._learned.model, self._reader, sources_of(self._project, item)
        boxes = self._project.boxes.get(item, NO_BOXES)

        key, file = self._learned.key, sources.file
        is_kept = key and file.content and not (boxes.is_complete or boxes.is_detected)

        def search(job: Job) -> Answer | str:
            own = is_kept and f"{decoder_key()} {key} {file.content} {sources.tones.key}"
            if own and sources.unchanged_path and (packed := self._remembered.get(own)):
                return Answer.unpacked(packed)
            try:
                if is_video(file.path):
                    answer = answer_for_clip(model, reader, sources, self._reporter(job))
                else:
                    picture = picture_of(sources)
                    answer = answer_for(model, reader, picture, boxes, self._reporter(job))
            except UnreadableImage as error:
                return str(error)
            if own:
                self._remembered.put(own, answer.packed())
            return answer

        done = partial(self._take_answer, item, self._inputs_of(item))
        self._worker.submit(_JOB, search, done, gives_way=item not in self._open)

    def _take_answer(self, item: int, inputs: object, answer: Answer | str) -> None:
        self._searched[item] = inputs
        self._shared.versions.objects += 1
        self._answers.take(item, answer)

    def _reporter(self, job: Job) -> Reporter:
        report = partial(job.post, partial(setattr, self, "_learning"))
        return Reporter(report, partial(job.post, self._shared.notices.warn), job.check)
