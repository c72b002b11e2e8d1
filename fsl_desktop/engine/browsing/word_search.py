"""Ranking images by how well some words fit them."""

from collections.abc import Callable

import numpy as np

from fsl_desktop.abilities import EVERY_FEATURE, Abilities, Feature
from fsl_desktop.embedding.cache.store import NO_ROW
from fsl_desktop.engine.vectors.vectors import WordVectors
from fsl_desktop.methods.words.text_view import WIDTH, prompts
from fsl_desktop.support.arrays import Array, as_float32, chunks, ids
from fsl_desktop.support.progress import Reporter, checked

SEARCH = Abilities("A search", EVERY_FEATURE, needs={Feature.WORDS})
_LEVELS = 256  # to a unit; the rounding moves a logit by about a tenth
_CHUNK = 256  # rows that stay in the processor's cache


class WordSearch:
    """Holds the image tower's embeddings in a byte a number. For one worker thread."""

    def __init__(self) -> None:
        self._store: object = None
        self._rows, self._levels = ids(), np.zeros((0, WIDTH), np.int8)  # by item

    def prepare(self, words: WordVectors, check: Callable[[], None]) -> None:
        """Takes in what has been read since the last call, and loads the text tower."""
        rows = words.vectors.rows
        if self._store is not words.vectors.store or len(rows) > len(self._rows):
            kept = len(self._rows) * (self._store is words.vectors.store)
            more = len(rows) + len(rows) // 8 - kept
            self._store = words.vectors.store
            self._rows = np.pad(self._rows[:kept], (0, more), constant_values=NO_ROW)
            self._levels = np.pad(self._levels[:kept], ((0, more), (0, 0)))
        new = np.flatnonzero((rows != self._rows[: len(rows)]) & (rows != NO_ROW))
        for part in checked(chunks(len(new), _CHUNK), check):
            view = as_float32(words.vectors.views(new[part], words.dimensions)[:, -WIDTH:])
            self._levels[new[part]] = np.rint(_LEVELS * view).clip(-127, 127)
            self._rows[new[part]] = rows[new[part]]
        words.encoder.embed_texts([], Reporter(check=check))

    def ranked(
        self, images: Array, text: str, words: WordVectors, check: Callable[[], None]
    ) -> Array:
        """Those of the images that have been read, the best first."""
        self.prepare(words, check)
        [sought] = words.encoder.embed_texts(prompts(text)[:1], Reporter(check=check))
        images = images[images < len(words.vectors.rows)]
        images = images[words.vectors.rows[images] != NO_ROW]
        fits = np.empty(len(images), np.float32)
        for part in checked(chunks(len(images), _CHUNK), check):
            fits[part] = self._levels[images[part]].astype(np.float32) @ sought
        best: Array = images[np.argsort(-fits, kind="stable")]
        return best
