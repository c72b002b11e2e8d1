"""A session at one moment, for a worker to read while the owner goes on changing it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fsl_desktop.embedding.combination import Combination
from fsl_desktop.engine.learning.fit import Fit
from fsl_desktop.engine.learning.training_set import folder_sample
from fsl_desktop.engine.library.item_table import ItemTable
from fsl_desktop.engine.subjects.bursts import USUAL_GAP, Bursts, bursts_of
from fsl_desktop.engine.subjects.subjects import Subjects
from fsl_desktop.engine.vectors.vectors import Vectors, WordVectors
from fsl_desktop.methods.base import Prior
from fsl_desktop.methods.space import Space
from fsl_desktop.project.clocks import ClockShift, times_of
from fsl_desktop.project.tables import FileTable, ItemRecords
from fsl_desktop.review.layout import principal_axes
from fsl_desktop.support.arrays import Array, chunks
from fsl_desktop.support.progress import Check, checked


@dataclass(frozen=True)
class Snapshot:
    """It shares the session's arrays, so it costs next to nothing to take."""

    table: ItemTable
    files: FileTable
    items: ItemRecords
    vectors: Vectors
    tower: Vectors | None  # which has read only some items
    prior: Prior  # of the model that serves
    combination: Combination
    fit: Fit | None
    checked: Fit | None
    novelty_limit: float
    files_version: int
    embeddings_version: int
    words: WordVectors | None
    clock_shifts: tuple[ClockShift, ...]
    burst_gap: float | None
    class_names: Mapping[int, str]

    @property
    def subjects(self) -> Subjects:
        return Subjects(self.table)

    def times(self, images: Array) -> Array:
        return times_of(self.files, self.items, self.clock_shifts, images)

    @cached_property
    def bursts(self) -> Bursts:
        """Found even where the project does not group them."""
        gap = USUAL_GAP if self.burst_gap is None else self.burst_gap
        return bursts_of(self.files, self.items, self.table, self.clock_shifts, gap)

    def sample(self, images: Array) -> Array:
        return self.vectors.matrix(images[folder_sample(self.table.content_key[images])])

    @cached_property
    def space(self) -> Space:
        """The classifier's, or before there is one, the learned weights about these images."""
        if self.fit:
            return self.fit.classifier.space
        centre = self.sample(np.flatnonzero(self.table.embedded)).mean(0, np.float32)
        return self.prior.space(centre)

    def points(self, images: Array) -> Array:
        return self.space.points(self.vectors.matrix(images))

    def reducer(self, images: Array) -> Callable[[Array], Array]:
        """A function from raw embeddings to the main axes along which these images differ."""
        space = self.space
        points = space.points(self.sample(images))
        axes, middle = principal_axes(points), points.mean(0)
        return lambda embeddings: (space.points(embeddings) - middle) @ axes

    def each(self, images: Array, measure: Callable[[Array], Array], check: Check) -> Array:
        """`measure` over the images' raw embeddings, a few at a time."""
        return self._measured(self.vectors.rows[images], measure, check)

    def best(self, images: Array, measure: Callable[[Array], Array], check: Check) -> Array:
        """As `each`, but an image gets the highest value of its parts."""
        parts = self.vectors.parts(images)
        return parts.best(self._measured(parts.rows, measure, check))

    def _measured(self, rows: Array, measure: Callable[[Array], Array], check: Check) -> Array:
        batches = checked(chunks(max(1, len(rows)), 256), check)
        return np.concatenate([measure(self.vectors.store.matrix(rows[each])) for each in batches])
