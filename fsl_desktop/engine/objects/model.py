"""What has been learned from a project's boxes, and finding objects with it. For any thread."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from fsl_desktop.embedding.combination import Combination
from fsl_desktop.engine.objects.reader import ObjectPicture, ObjectReader
from fsl_desktop.errors import UnreadableImage
from fsl_desktop.methods.objects.boxes import log_sizes
from fsl_desktop.methods.objects.detector import Detector
from fsl_desktop.methods.objects.levels import FEATURES, Level, Projection
from fsl_desktop.methods.objects.naming import Crops, Namer, NamingLesson, peak_confidences
from fsl_desktop.methods.objects.scales import Scales
from fsl_desktop.project.objects.records import MOST_OBJECTS
from fsl_desktop.support.arrays import Array, unit
from fsl_desktop.support.progress import Reporter

FAINTEST_PEAK = 0.5  # of the threshold; fainter ones are not objects at any setting
_PATCHES_HELD = 100_000


class Found(NamedTuple):
    """A picture's objects, with the doubtful ones."""

    boxes: Array  # in pixels
    confidences: Array  # that each is an object
    probabilities: Array  # (n, classes)


@dataclass(frozen=True, eq=False)
class Sight:
    """How pictures are read. It changes far more seldom than the boxes do."""

    scales: Scales
    projection: Projection
    _held: dict[tuple[str, tuple[int, int]], Level] = field(default_factory=dict)

    def levels(
        self,
        reader: ObjectReader,
        picture: ObjectPicture,
        reporter: Reporter,
        teaches: bool = False,
    ) -> list[Level]:
        """The last used are kept, for the pictures that a person is correcting."""
        grids, held = self.scales.grids(picture.size, teaches), self._held
        own = {grid: level for grid in grids if (level := held.pop((picture.key, grid), None))}
        for each in reader.grids(picture, [grid for grid in grids if grid not in own], reporter):
            own[each.grid] = Level(each.reduced(self.projection), picture.size)
        held |= {(picture.key, grid): level for grid, level in own.items() if picture.key}
        while sum(across * down for _, (across, down) in [*held]) > _PATCHES_HELD:
            held.pop(next(iter(held)), None)
        return [own[grid] for grid in grids]

    def crops(
        self,
        reader: ObjectReader,
        picture: ObjectPicture,
        boxes: Array,
        reporter: Reporter,
        levels: Sequence[Level] | None = None,
    ) -> Crops:
        """With no `levels`, they are read. With an empty list, the crops stand alone."""
        if levels is None:
            levels = self.levels(reader, picture, reporter) if len(boxes) else []
        in_place = sum((each.pooled(boxes) for each in levels), np.zeros((len(boxes), FEATURES)))
        sizes = log_sizes(boxes / self.scales.unit(picture.size))
        return Crops(
            reader.crops(picture, boxes, reporter), sizes, unit(in_place).astype(np.float32)
        )


@dataclass(frozen=True, eq=False)
class ObjectModel:
    classes: Array  # the class id of each column
    sight: Sight
    detector: Detector
    threshold: float  # of a peak
    lesson: NamingLesson | None = None  # None where crops add nothing: one class, none rejected
    namer: Namer | None = None

    def naming_by(self, reader: ObjectReader, lesson: NamingLesson) -> "ObjectModel":
        learner = Combination(reader.backbone.whole()).learner()
        return replace(self, lesson=lesson, namer=Namer.fit(learner, lesson))

    def find(self, reader: ObjectReader, picture: ObjectPicture, reporter: Reporter) -> Found:
        levels, scale = (
            self.sight.levels(reader, picture, reporter),
            self.sight.scales.unit(picture.size),
        )
        boxes, strengths = self.detector.proposals(levels, scale, FAINTEST_PEAK * self.threshold)
        if np.count_nonzero(strengths > self.threshold) > MOST_OBJECTS:
            raise UnreadableImage(f"it has more than {MOST_OBJECTS:,} objects")
        boxes, peaks = boxes[: 2 * MOST_OBJECTS], strengths[: 2 * MOST_OBJECTS] / self.threshold
        if not (self.namer and len(boxes)):
            return Found(boxes, peak_confidences(peaks), np.ones((len(boxes), len(self.classes))))
        crops = self.sight.crops(reader, picture, boxes, reporter, levels)
        return Found(boxes, self.namer.confidences(peaks, crops), self.namer.probabilities(crops))

    def name(
        self,
        reader: ObjectReader,
        picture: ObjectPicture,
        boxes: Array,
        scores: Array,
        reporter: Reporter,
    ) -> Found:
        """For boxes that another detector found."""
        if not (self.namer and len(boxes)):
            return Found(boxes, scores, np.ones((len(boxes), len(self.classes))))
        crops = self.sight.crops(reader, picture, boxes, reporter, levels=[])
        return Found(boxes, scores, self.namer.probabilities(crops))
