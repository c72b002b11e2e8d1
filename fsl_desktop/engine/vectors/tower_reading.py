"""Reading with the image tower: the examples, a sample of the folder, and the doubtful images."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import psutil

from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.checkpoints import IMAGE_TEXT
from fsl_desktop.embedding.encoder import GpuFailed, Hardware, WordEncoder
from fsl_desktop.embedding.model_files import is_at_hand
from fsl_desktop.embedding.text import TEXT_FILES
from fsl_desktop.engine.library.item_table import ItemTable
from fsl_desktop.engine.shared import Shared
from fsl_desktop.engine.vectors.item_embeddings import ItemEmbeddings
from fsl_desktop.engine.vectors.vectors import Vectors, WordVectors
from fsl_desktop.errors import CacheDamaged, DownloadNeeded, FslError, cause
from fsl_desktop.project import findings, model_choice
from fsl_desktop.support.arrays import Array, ids, least

_LEAST_MEMORY = 3.5e9  # bytes
_ORDERED, _ORDERED_EVERY = 3000, 1.0  # images, and seconds


class TowerReading:
    """Runs the tower that the project's model wants, beside whichever backbone serves.

    Where the automatic look cannot have it, the backbone answers alone. Where a person has asked
    for words, its failure stands, as the backbone's would. For the owner's thread.
    """

    def __init__(
        self,
        shared: Shared,
        table: ItemTable,
        start: Callable[[Backbone, Hardware], ItemEmbeddings],
    ) -> None:
        self._shared, self._table, self._start = shared, table, start
        self.embeddings: ItemEmbeddings | None = None
        self.download_size = 0  # of the tower, while the window has not been allowed to fetch it
        self.swaps = 0  # rises when embeddings that a fit may have used are given up
        self._chosen: object = None
        self._due: Backbone | None = None  # to be started, once the device is known
        self._is_needed = self._reads_all = False
        self._missing_folders: set[int] = set()
        self._wanted = ids()
        self.urgent = ids()  # read before all else, and even while the backbone reads
        self._ordered: tuple[object, float] = None, 0.0  # for what state, and when

    @property
    def vectors(self) -> Vectors | None:
        own = self.embeddings and self.embeddings.vectors
        return own if own and own.open_store else None

    @property
    def words(self) -> WordVectors | None:
        if (own := self.embeddings) and own.backbone.has_text and own.reader.is_ready:
            assert isinstance(own.reader.encoder, WordEncoder)
            return WordVectors(own.reader.encoder, own.vectors)
        return None

    @property
    def is_preparing(self) -> bool:
        return bool(self._due or (self.embeddings and not self.embeddings.reader.is_ready))

    @property
    def remaining(self) -> int:
        return len(self._wanted)

    def awaited(self, items: Array) -> Array:
        return self.embeddings.awaited(items) if self.embeddings else ids()

    def want(self, items: Array, missing_folders: set[int]) -> None:
        self._missing_folders = missing_folders
        if self.embeddings:
            self.embeddings.want(items, self._table.are_examples(items), missing_folders)

    def follow(self, hardware: Hardware) -> None:
        """The project's choice, as far as this computer allows."""
        project = self._shared.project
        chosen = model_choice.combination(project)
        # Only the window improves on a project that has answered without it.
        was_alone = findings.of(project).used_tower == findings.NO and not self._shared.is_window
        self._is_needed, self._reads_all = chosen.needs_words, chosen.has_words
        tower = chosen.tower if self._is_needed or (hardware.runs_tower and not was_alone) else None
        if self._chosen == (state := tower and (tower.key, chosen.has_words, hardware)):
            return
        self._chosen = state
        self.close()
        self.download_size *= not hardware.runs_tower
        if tower:
            has_text = self._is_needed or (chosen.has_words and has_text_tower(hardware))
            self._due = replace(tower, has_text=has_text)

    def step(self, hardware: Hardware, device: str) -> Hardware:
        """`device` is the backbone's, once it is known. Returns the hardware to go on with."""
        if self._due and not self._is_needed and psutil.virtual_memory().total < _LEAST_MEMORY:
            return self._without(hardware, FslError("This computer has too little memory for it."))
        if self._due and device:
            own = self._start(self._due, replace(hardware, device=device))
            self.embeddings, self._due, self._ordered = own, None, (None, 0.0)
            own.order, own.reader.loads_at_once = ids(), True
            items = self._shared.project.items.ids
            self.want(items[items < len(self._table)], self._missing_folders)
        if not self.embeddings:
            return hardware
        self.embeddings.step()
        self._wanted = self.awaited(self._wanted)
        if isinstance(failure := self.embeddings.reader.failure, GpuFailed):
            return hardware.after(failure, self._shared.notices.warn)
        if isinstance(failure, CacheDamaged):
            self._shared.notices.warn(str(failure))
            self._chosen = None
            self.follow(hardware)
            return hardware
        return self._without(hardware, failure) if failure and not self._is_needed else hardware

    def order(self, sample: Array, is_its_turn: bool) -> None:
        """First the sample that a fit needs, and then the least sure. Examples need no order."""
        table, versions, (last, when) = self._table, self._shared.versions, self._ordered
        is_its_turn |= self._is_needed
        state = versions.scores, versions.edits, is_its_turn, np.r_[self.urgent, sample].tobytes()
        is_soon = time.monotonic() < when + _ORDERED_EVERY
        if not (self.embeddings and self.vectors) or last == state or (is_soon and self.remaining):
            return
        self._ordered = state, time.monotonic()
        among = (
            table.listed & table.embedded if self._reads_all else table.open & table.awaits_tower
        )
        rest, sample = self.awaited(np.flatnonzero(among)), self.awaited(sample)
        urgent = self.awaited(self.urgent)
        order = np.r_[urgent, sample, rest[least(table.margin[rest], _ORDERED)]]
        order = order[np.sort(np.unique(order, return_index=True)[1])]
        self.embeddings.order = order if is_its_turn else urgent
        self._wanted = np.union1d(rest, sample)

    def close(self) -> None:
        if self.embeddings:
            self.swaps += bool(self.vectors)
            self.embeddings.close()
        self.embeddings, self._due, self._wanted = None, None, ids()

    def _without(self, hardware: Hardware, failure: Exception) -> Hardware:
        if isinstance(failure, DownloadNeeded):
            self.download_size = failure.size
            self._shared.versions.count_scores()
        else:
            self._shared.notices.warn(
                "The second model, SigLIP 2, cannot be used, so DINOv2 answers alone and is less "
                f"accurate. {cause(failure)}"
            )
        self.follow(alone := replace(hardware, runs_tower=False))
        return alone


def has_text_tower(hardware: Hardware) -> bool:
    return is_at_hand(IMAGE_TEXT, hardware.model_folder, *TEXT_FILES)
