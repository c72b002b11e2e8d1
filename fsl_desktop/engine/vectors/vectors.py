"""The items' embeddings at one moment, and how far reading has got."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fsl_desktop.embedding.cache.store import NO_ROW, EmbeddingStore
from fsl_desktop.embedding.embedder import ClipFrames
from fsl_desktop.embedding.encoder import WordEncoder
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.support.arrays import Array, ids, is_among, run_starts
from fsl_desktop.support.progress import Progress


class Parts(NamedTuple):
    """A picture is one part, and a clip has one for each sampled frame."""

    places: Array  # of their items among those that were asked for, ascending
    rows: Array  # in the store
    times: Array  # in a clip, or NaN

    def best(self, values: Array) -> Array:
        """For each item, the highest value of its parts."""
        return np.maximum.reduceat(values, run_starts(self.places))


@dataclass(frozen=True, eq=False)
class Vectors:
    """By item id. It costs nothing to make, never changes, and is safe on any thread.

    Where an item has one row, a clip's is that of its middle frame.
    """

    open_store: EmbeddingStore | None
    rows: Array
    has_fingerprint: Array
    clips: Mapping[int, ClipFrames]
    tower: "Vectors | None" = None  # the image tower's, which has read only some items

    @property
    def store(self) -> EmbeddingStore:
        assert self.open_store, "nothing has been read"
        return self.open_store

    def parts(self, items: Array) -> Parts:
        counts, clips = np.ones(len(items), int), np.flatnonzero(is_among(items, ids(self.clips)))
        frames = [self.clips[item] for item in items[clips].tolist()]
        counts[clips] = [len(each.rows) for each in frames]
        places = np.repeat(np.arange(len(items)), counts)
        rows, times = self.rows[items][places], np.full(len(places), np.nan)
        for end, each in zip(counts.cumsum()[clips].tolist(), frames, strict=True):
            times[end - len(each.rows) : end], rows[end - len(each.rows) : end] = each
        return Parts(places, rows, times)

    def tower_rows(self, items: Array, rows: Array) -> Array:
        """For parts, given by their items and rows: theirs in the tower's store, or NO_ROW."""
        assert self.tower
        found: Array = self.tower.rows[items]
        for place in np.flatnonzero(is_among(items, ids(self.clips))).tolist():
            item, row = items[place], rows[place]
            own, theirs = self.clips[item].rows, self.tower.clips.get(item)
            if theirs and len(theirs.rows) == len(own):
                found[place] = theirs.rows[own == row][0]
            elif row != self.rows[item]:  # a project keeps only an unlabelled clip's middle frame
                found[place] = NO_ROW
        return found

    def of_parts(self, items: Array, rows: Array) -> Embeddings:
        """With the tower's views, if there is a tower. It must then have read them."""
        own = self.store.embeddings(rows)
        if not self.tower:
            return own
        return own.beside(self.tower.store.embeddings(self.tower_rows(items, rows)))

    def at(self, item: int, time: float) -> Embeddings:
        """Of its part nearest that time."""
        _, rows, times = self.parts(ids([item]))
        return self.store.embeddings(rows[[np.abs(times - time).argmin()]])

    def __contains__(self, item: int | None) -> bool:
        return item is not None and item < len(self.rows) and bool(self.rows[item] != NO_ROW)

    def __getitem__(self, items: Array) -> Embeddings:
        """Each must have been read."""
        return self.of_parts(items, self.rows[items])

    def matrix(self, items: Array) -> Array:
        return self.store.matrix(self.rows[items])

    def fingerprints(self, items: Array) -> Array:
        return self.store.fingerprints(self.rows[items])

    def signatures(self, items: Array) -> Array:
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
