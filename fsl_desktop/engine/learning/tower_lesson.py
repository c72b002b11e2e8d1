"""How much of a training set the image tower has read, and whether a fit can use that."""

from typing import NamedTuple

import numpy as np

from fsl_desktop.embedding.cache.store import NO_ROW
from fsl_desktop.engine.learning.training_set import TrainingSet
from fsl_desktop.engine.vectors.tower_reading import TowerReading
from fsl_desktop.engine.vectors.vectors import Vectors
from fsl_desktop.support.arrays import Array, ids, is_among

TOWER_SAMPLE = 500  # of the folder's images


class TowerLesson(NamedTuple):
    read: TrainingSet
    unread_labels: int
    unread: int  # that the tower will still read

    @classmethod
    def of(cls, whole: TrainingSet, vectors: Vectors, tower: TowerReading) -> "TowerLesson | None":
        """None while the tower has read no example of some class."""
        if not vectors.tower:
            return None
        sample = whole.folder[:TOWER_SAMPLE]
        sample_read = sample[vectors.tower_rows(sample, vectors.rows[sample]) != NO_ROW]
        read = whole.only(_are_read(whole.labelled, vectors), sample_read)
        if not np.array_equal(read.taught, whole.taught):
            return None
        labels = len(tower.awaited(whole.labelled))
        return cls(read, labels, labels + len(tower.awaited(sample)))

    def improves_on(self, last: "TowerLesson") -> bool:
        now, before = len(self.read.items), len(last.read.items)
        has_labels = last.unread_labels > 0 and not self.unread_labels
        return has_labels or now >= 1.5 * before + 20 or (now != before and not self.unread)


def _are_read(items: Array, vectors: Vectors) -> Array:
    """In all their parts."""
    assert vectors.tower
    found: Array = vectors.tower.rows[items] != NO_ROW
    clips = np.flatnonzero(is_among(items, ids(vectors.clips)))
    places, rows, _ = vectors.parts(items[clips])
    found[clips[places[vectors.tower_rows(items[clips][places], rows) == NO_ROW]]] = False
    return found
