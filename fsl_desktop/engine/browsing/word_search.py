"""Ranking images by how well some words fit them."""

import numpy as np

from fsl_desktop.abilities import EVERY_FEATURE, Abilities, Feature
from fsl_desktop.embedding.cache.store import NO_ROW
from fsl_desktop.engine.vectors.vectors import WordVectors
from fsl_desktop.methods.words.text_view import TEXT_VIEW, prompts
from fsl_desktop.support.arrays import Array, as_float32, chunks, ids
from fsl_desktop.support.progress import Check, Reporter, checked

SEARCH = Abilities("A search", EVERY_FEATURE, needs={Feature.WORDS})
_LEVELS = 256  # to a unit; the rounding moves a logit by about a tenth
_CHUNK = 256  # rows that stay in the processor's cache


class WordSearch:
    """Holds the image tower's embeddings in a byte a number. For one worker thread."""

    def __init__(self) -> None:
        self._store: object = None
        self._rows, self._levels = ids(), list[Array]()  # of the store, and theirs in chunks

    def prepare(self, words: WordVectors, check: Check) -> None:
        """Takes in what has been read since the last call, and loads the text tower."""
        vectors = words.vectors
        if self._store is not vectors.open_store:
            self._store, self._rows, self._levels = vectors.open_store, ids(), []
        new = np.setdiff1d(vectors.parts(np.flatnonzero(vectors.rows != NO_ROW)).rows, self._rows)
        levels = []
        try:
            for part in checked(chunks(len(new), _CHUNK), check):
                view = as_float32(vectors.store.embeddings(new[part]).view(TEXT_VIEW))
                levels.append(np.rint(_LEVELS * view).clip(-127, 127).astype(np.int8))
        finally:  # typing cancels it often, and what was done must not be lost
            self._rows = np.r_[self._rows, new[: _CHUNK * len(levels)]]
            self._levels += levels
        words.encoder.embed_texts([], Reporter(check=check))

    def ranked(self, images: Array, text: str, words: WordVectors, check: Check) -> Array:
        """Those of the images that have been read, by their best part, the best first."""
        self.prepare(words, check)
        [sought] = words.encoder.embed_texts(prompts(text)[:1], Reporter(check=check))
        images = images[images < len(words.vectors.rows)]
        parts = words.vectors.parts(images := images[words.vectors.rows[images] != NO_ROW])
        fits = [each.astype(np.float32) @ sought for each in checked(self._levels, check)]
        order = np.argsort(self._rows)
        places = order[np.searchsorted(self._rows[order], parts.rows)]
        best = parts.best(np.concatenate([[], *fits])[places])
        ranked: Array = images[np.argsort(-best, kind="stable")]
        return ranked
