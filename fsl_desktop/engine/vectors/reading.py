"""The part of a session that gives each item an embedding."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.cache.blobs import BlobCache
from fsl_desktop.embedding.embedder import Embedder
from fsl_desktop.embedding.encoder import Hardware, MakeEncoder
from fsl_desktop.engine.library.folders import Folders
from fsl_desktop.engine.library.item_table import UNDECIDED, ItemTable
from fsl_desktop.engine.shared import Mode, Shared
from fsl_desktop.engine.vectors.embedding_worker import EmbeddingWorker
from fsl_desktop.engine.vectors.encoders import Encoders
from fsl_desktop.engine.vectors.item_embeddings import ItemEmbeddings
from fsl_desktop.engine.vectors.tower_reading import TowerReading
from fsl_desktop.engine.vectors.vectors import ReadingState, Vectors, WordVectors
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.progress import Progress


class Reading:
    """Which model reads the images, on what device, and how far it has got.

    For the owner's thread. `encoders`, `start` and `step` are for the session's parts alone.
    """

    def __init__(
        self,
        shared: Shared,
        table: ItemTable,
        folders: Folders,
        hardware: Hardware,
        make_encoder: MakeEncoder,
        changed: Callable[[], None],
    ) -> None:
        self._shared, self._table, self._folders = shared, table, folders
        self._make_encoder, self._changed = make_encoder, changed
        self._choose_candidate: Callable[[], None] = lambda: None
        self.thumbnails = BlobCache("thumbnails")
        self.encoders = Encoders(shared.project, table, hardware, self.start)
        self.tower = TowerReading(shared, table, self.start)
        self.tower.follow(hardware)

    @property
    def all(self) -> list[ItemEmbeddings]:
        return [*self.encoders.all, *filter(None, [self.tower.embeddings])]

    @property
    def hardware(self) -> Hardware:
        return self.encoders.hardware

    @property
    def backbone(self) -> Backbone:
        return self.encoders.serving.backbone

    @property
    def embedder(self) -> Embedder | None:
        """The one behind the fit, for pictures from elsewhere. None until the device is known."""
        return self.encoders.serving.reader.embedder

    @property
    def vectors(self) -> Vectors:
        """The backbone's."""
        return self.encoders.serving.vectors

    @property
    def words(self) -> WordVectors | None:
        return self.tower.words

    @property
    def errors(self) -> Mapping[int, str]:
        return self.encoders.serving.errors

    @property
    def blank(self) -> Array:
        """The items that came out as one flat colour."""
        return self._shown(self.encoders.serving.blank)

    @property
    def with_gaps(self) -> Array:
        """The clips that are damaged in part, and were answered from the rest."""
        return self._shown(self.encoders.serving.with_gaps)

    def _shown(self, items: Array) -> Array:
        shown: Array = items[self._table.listed[items] | self._table.are_examples(items)]
        return shown

    @property
    def is_damaged(self) -> bool:
        """Whether some of the cache was lost, and the next step will begin to read it again."""
        return any(e.reader.embedder and e.reader.embedder.store.is_damaged for e in self.all)

    @property
    def is_done(self) -> bool:
        folders = self._folders
        return not (folders.is_listing or folders.ranges.busy) and self.encoders.serving.is_done

    @property
    def is_improving(self) -> bool:
        """Whether the answers are not yet all from the project's own model."""
        return self.encoders.coming is not None or self.tower.remaining > 0

    @property
    def state(self) -> ReadingState:
        encoders, tower = self.encoders, self.tower.embeddings
        working, remaining = encoders.working, encoders.working.remaining
        failures = (each.reader.failure for each in (working, encoders.serving, tower) if each)
        embedder, is_new_model = working.reader.embedder, working is encoders.staged
        if tower and not (remaining or working.reader.preparing):
            working, remaining = tower, self.tower.remaining
            is_new_model |= remaining > 0
        return ReadingState(
            remaining=remaining,
            rate=working.reader.rate,
            device=embedder.runtime.device if embedder else "",
            preparing=working.reader.preparing,
            is_paused=working.is_paused,
            failure=next(filter(None, failures), None),
            is_new_model=is_new_model,
        )

    def progress(self) -> Progress | None:
        state, table = self.state, self._table
        if state.preparing:
            return state.preparing
        if not state.remaining:
            return Progress("Looking for images") if self._folders.is_listing else None
        known = int(np.count_nonzero(table.listed | (table.decision != UNDECIDED)))
        total = max(state.remaining, known)
        return Progress("Reading images", total - state.remaining, total)

    def pause(self) -> None:
        for embeddings in self.all:
            embeddings.pause()

    def resume(self) -> None:
        for embeddings in self.all:
            embeddings.resume()

    def use(self, hardware: Hardware) -> None:
        self.encoders.use(replace(hardware, runs_tower=True))
        self.tower.follow(self.hardware)
        self._changed()

    def allow_download(self, size: int) -> None:
        """Of so many bytes of the image-text model."""
        self.encoders.hardware = replace(self.hardware, asks_over=size, runs_tower=True)
        self.tower.follow(self.hardware)

    def model_failed(self, error: Exception) -> None:
        """For a user of `embedder`: it is dealt with as a failure of the session's own reading."""
        self.encoders.serving.reader.failure = error
        self.encoders.step(self._shared.notices.warn)

    def stage_candidate(self, backbone: Backbone, choose: Callable[[], None]) -> None:
        """Once it has read every image, `choose` is called to make the edit that chooses it."""
        self.encoders.stage_candidate(backbone)
        self._choose_candidate = choose

    @property
    def has_candidate(self) -> bool:
        return self.encoders.has_candidate

    def drop_candidate(self) -> None:
        if self.encoders.has_candidate:
            self.encoders.drop_candidate()

    def step(self, guarded: Callable[[Callable[[], None]], None]) -> None:
        """`guarded` runs what may fail to be saved."""
        encoders = self.encoders
        if encoders.has_candidate and encoders.working.is_done and not self._folders.is_listing:
            guarded(self._choose_candidate)
        encoders.step(self._shared.notices.warn)
        self._step_tower()
        if self._shared.is_window:
            encoders.consider_first_look()
            encoders.serving.retry(at_once=False)

    def _step_tower(self) -> None:
        before, embedder = self.hardware, self.embedder
        self.tower.follow(before)
        device = embedder.runtime.device if embedder else ""
        after = self.tower.step(before, "cpu" if before.device == "cpu" else device)
        if after.device != before.device:
            self.encoders.use(after)
            self.tower.follow(after)
        self.encoders.hardware = after

    def start(self, backbone: Backbone, hardware: Hardware) -> ItemEmbeddings:
        shared, encoder = self._shared, self._make_encoder(backbone, hardware)
        thumbnails = self.thumbnails if shared.is_window else None
        reader = EmbeddingWorker(encoder, shared.worker("embed"), thumbnails, shared.notices.warn)
        reader.loads_at_once = shared.mode in (Mode.WINDOW, Mode.LISTED)
        reader.announces_download = not shared.is_window
        embeddings = ItemEmbeddings(shared.project, backbone, reader, shared.worker("look up"))
        embeddings.opens_folders = shared.mode is not Mode.MODEL_ONLY
        return embeddings
