"""The items' embeddings at one moment, and how far reading has got."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fsl_desktop.embedding.cache.store import NO_ROW, EmbeddingStore
from fsl_desktop.embedding.embedder import ClipFrames
from fsl_desktop.embedding.encoder import WordEncoder
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.progress import Progress


@dataclass(frozen=True, eq=False)
class Vectors:
    """By item id. It costs nothing to make, never changes, and is safe on any thread."""

    store: EmbeddingStore | None
    rows: Array
    has_fingerprint: Array
    clips: Mapping[int, ClipFrames]

    def with_rows(self, items: Array, rows: Array) -> "Vectors":
        """With other frames standing for these clips."""
        if not len(items):
            return self
        changed = self.rows.copy()
        changed[items] = rows
        return replace(self, rows=changed)

    def frames(self, item: int) -> Array:
        """A clip's embeddings in order of time, or a picture's one."""
        assert self.store
        return self.store.vectors(
            self.clips[item].rows if item in self.clips else self.rows[item : item + 1]
        )

    def at(self, item: int, time: float) -> Array:
        """(1, dimensions): of a clip, the frame nearest that time."""
        place = int(np.abs(self.clips[item].times - time).argmin()) if item in self.clips else 0
        return self.frames(item)[place : place + 1]

    def __contains__(self, item: int | None) -> bool:
        return item is not None and item < len(self.rows) and bool(self.rows[item] != NO_ROW)

    def __getitem__(self, items: Array) -> Array:
        """(n, dimensions) float16. Each must have been read."""
        assert self.store
        return self.store.vectors(self.rows[items])

    def views(self, items: Array, dimensions: int) -> Array:
        assert self.store
        return self.store.vectors(self.rows[items], dimensions)

    def fingerprints(self, items: Array) -> Array:
        assert self.store
        return self.store.fingerprints(self.rows[items])

    def signatures(self, items: Array) -> Array:
        assert self.store
        return self.store.signatures(self.rows[items])


@dataclass(frozen=True)
class ReadingState:
    remaining: int
    rate: float  # images a second of late, not counting those from the cache; 0 until it is known
    device: str  # empty until it is known
    preparing: Progress | None  # while the model is fetched and loaded
    is_paused: bool
    failure: Exception | None
    is_new_model: bool  # another serves meanwhile


class WordVectors(NamedTuple):
    """What a search by words needs. The model may still be reading."""

    encoder: WordEncoder
    vectors: Vectors
    dimensions: int  # of the views, the last of which is the image tower's
