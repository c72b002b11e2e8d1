"""The items' embeddings at one moment, and how far reading has got."""

from dataclasses import dataclass
from typing import NamedTuple

from fsl_desktop.embedding.cache.store import NO_ROW, EmbeddingStore
from fsl_desktop.embedding.encoder import WordEncoder
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.progress import Progress


@dataclass(frozen=True, eq=False)
class Vectors:
    """By item id. It costs nothing to make, never changes, and is safe on any thread."""

    store: EmbeddingStore | None
    rows: Array
    has_fingerprint: Array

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
