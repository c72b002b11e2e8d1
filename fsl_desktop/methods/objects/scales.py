"""The sizes at which pictures are read, so that each object spans a few patches in one of them."""

import math
from dataclasses import dataclass

import numpy as np

from fsl_desktop.support.arrays import Array

USUAL_SPAN, MOST_SPAN = 3.5, 5.2  # patches across an object
MOST_PATCHES = 400_000  # in one level
_SMALL_CLASS_SPANS = 2.5, 1.8  # the second where the first would make a picture slow to read
_MANY_PATCHES, _FEW_PATCHES, _LEAST_PATCHES = 4500, 1600, 200
_MOST_LEVELS = 4
_REFERENCE = 1000  # pixels across a picture


@dataclass(frozen=True)
class Scales:
    """A step is a patch's side, as a power of √2. Whole steps keep the cache useful."""

    step: int  # of the finest level, in a picture of the reference size
    levels: int
    growth: float  # how objects grow with their picture: 0 in a microscope, 1 in a resized photo

    @classmethod
    def of(cls, log_sizes: Array, labels: Array, picture_sizes: Array) -> "Scales":
        """Each has a row for each box."""
        widths = np.log(picture_sizes).mean(1) - math.log(_REFERENCE)
        apart = widths - widths.mean()
        growth = round(2 * np.clip((apart @ log_sizes + 0.5) / (apart @ apart + 1), 0, 1)) / 2
        sizes = np.exp(log_sizes - growth * widths)
        smallest = min(np.median(sizes[labels == label]) for label in np.unique(labels))
        across = _REFERENCE * np.exp((1 - growth) * np.median(widths))
        finest, coarser = (smallest / span for span in _SMALL_CLASS_SPANS)
        side = min(
            np.median(sizes) / USUAL_SPAN,
            np.clip(across / math.sqrt(_MANY_PATCHES), finest, coarser),
            across / math.sqrt(_LEAST_PATCHES),
        )
        step = round(2 * math.log2(side))
        halvings = math.ceil(math.log2(sizes.max() / MOST_SPAN) - step / 2)
        return cls(step, int(np.clip(1 + halvings, 2, _MOST_LEVELS)), float(growth))

    def unit(self, size: tuple[int, int]) -> float:
        """How much larger objects are in a picture of this size than in the reference."""
        return float((math.sqrt(size[0] * size[1]) / _REFERENCE) ** self.growth)

    def grids(self, size: tuple[int, int], for_teaching: bool = False) -> list[tuple[int, int]]:
        """Patches across and down, the finest first. Examples teach from the sizes between too."""
        least = math.sqrt(size[0] * size[1] / MOST_PATCHES)
        side = max(2 ** (self.step / 2) * self.unit(size), least)
        steps = range(0, 2 * self.levels, 2)
        if for_teaching:
            steps = range(-(size[0] * size[1] <= _FEW_PATCHES * side**2), 2 * self.levels)
        sides = (side * 2 ** (step / 2) for step in steps)
        return [(max(2, round(size[0] / e)), max(2, round(size[1] / e))) for e in sides]
