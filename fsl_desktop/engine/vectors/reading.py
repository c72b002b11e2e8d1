"""The part of a session that gives each item an embedding."""

from collections.abc import Callable, Mapping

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
from fsl_desktop.engine.vectors.vectors import ReadingState, Vectors, WordVectors
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.progress import Progress


class Reading:
    """Which model reads the images, on what device, and how far it has got.

    For the owner's thread. `encoders` and `step` are for the session alone.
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
        self.encoders = Encoders(shared.project, table, hardware, self._start)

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
        return self.encoders.serving.vectors

    @property
    def words(self) -> WordVectors | None:
        return self.encoders.words

    @property
    def errors(self) -> Mapping[int, str]:
        return self.encoders.serving.errors

    @property
    def blank(self) -> Array:
        """The items that came out as one flat colour."""
        blank = self.encoders.serving.blank
        shown: Array = blank[self._table.listed[blank] | self._table.are_examples(blank)]
        return shown

    @property
    def is_done(self) -> bool:
        folders = self._folders
        return not (folders.is_listing or folders.ranges.busy) and self.encoders.serving.is_done

    @property
    def is_improving(self) -> bool:
        """Whether the answers are not yet all from the project's own model."""
        return self.encoders.coming is not None

    @property
    def state(self) -> ReadingState:
        return self.encoders.state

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
        for embeddings in self.encoders.all:
            embeddings.pause()

    def resume(self) -> None:
        for embeddings in self.encoders.all:
            embeddings.resume()

    def use(self, hardware: Hardware) -> None:
        self.encoders.use(hardware)
        self._changed()

    def model_failed(self, error: Exception) -> None:
        """For a user of `embedder`: it is dealt with as a failure of the session's own reading."""
        self.encoders.serving.reader.failure = error

    def stage_model(self, backbone: Backbone, choose: Callable[[], None]) -> None:
        """Once it has read every image, `choose` is called to make the edit that chooses it."""
        self.encoders.stage_candidate(backbone)
        self._choose_candidate = choose

    @property
    def has_staged_model(self) -> bool:
        return self.encoders.has_candidate

    def drop_staged_model(self) -> None:
        if self.encoders.has_candidate:
            self.encoders.drop_candidate()

    def step(self, guarded: Callable[[Callable[[], None]], None]) -> None:
        """`guarded` runs what may fail to be saved."""
        encoders = self.encoders
        if encoders.has_candidate and encoders.working.is_done and not self._folders.is_listing:
            guarded(self._choose_candidate)
        encoders.step(self._shared.notices.warn)
        if self._shared.is_window:
            encoders.consider_first_look()
            encoders.serving.retry(at_once=False)

    def _start(self, backbone: Backbone, hardware: Hardware) -> ItemEmbeddings:
        shared, encoder = self._shared, self._make_encoder(backbone, hardware)
        thumbnails = self.thumbnails if shared.is_window else None
        reader = EmbeddingWorker(encoder, shared.worker("embed"), thumbnails, shared.notices.warn)
        reader.loads_at_once = shared.is_window
        embeddings = ItemEmbeddings(shared.project, backbone, reader, shared.worker("look up"))
        embeddings.opens_folders = shared.mode is not Mode.MODEL_ONLY
        return embeddings
