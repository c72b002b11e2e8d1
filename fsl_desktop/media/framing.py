"""From a picture to the square that the model sees.

The whole region is squeezed in and nothing is cropped, so a defect at the edge is kept. The
backbone pools the centre apart from the whole, which serves centred subjects.
"""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from fsl_desktop.support.arrays import Array

FINGERPRINT_SIDE = 32
FINGERPRINT_BYTES = FINGERPRINT_SIDE**2


class Region(NamedTuple):
    """A part of an upright picture, in fractions of its width and height."""

    left: float = 0.0
    top: float = 0.0
    right: float = 1.0
    bottom: float = 1.0

    @classmethod
    def parse(cls, text: str) -> "Region":
        region = cls(*map(float, text.split(","))) if text else cls()
        if not (0 <= region.left < region.right <= 1 and 0 <= region.top < region.bottom <= 1):
            raise ValueError(f"not a region: {text}")
        return region

    @classmethod
    def for_path(cls, path: Path, regions: Mapping[Path, "Region"]) -> "Region":
        """The region of the folder that holds `path`; elsewhere, the one that all folders share."""
        path = path.resolve()
        holding = {region for folder, region in regions.items() if path.is_relative_to(folder)}
        candidates = holding or set(regions.values())
        return candidates.pop() if len(candidates) == 1 else cls()

    def __str__(self) -> str:
        return "" if self == WHOLE else ",".join(f"{edge:.4f}" for edge in self)

    def least_side(self, size: int) -> int:
        """The side that a whole picture needs for this region to have `size` pixels."""
        return math.ceil(size / min(self.right - self.left, self.bottom - self.top))

    def box(self, width: float, height: float) -> tuple[float, float, float, float]:
        return self.left * width, self.top * height, self.right * width, self.bottom * height


WHOLE = Region()


def frame(image: Image.Image, size: int, region: Region = WHOLE) -> Array:
    """(size, size, 3) uint8."""
    box = region.box(*image.size)
    return np.asarray(image.resize((size, size), Image.Resampling.BICUBIC, box, reducing_gap=3))


def fingerprint(pixels: Array) -> Array:
    """A tiny grey copy of a framed picture, for telling near copies from look-alikes."""
    grey = Image.fromarray(pixels).convert("L")
    return np.asarray(grey.resize((FINGERPRINT_SIDE,) * 2, Image.Resampling.BOX)).ravel()
