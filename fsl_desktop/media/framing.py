"""From a picture to the square that the model sees.

Nothing is cropped, so a defect at the edge is kept. Either the whole region is squeezed evenly, or
its middle keeps its shape and the two ends take up the squeeze.
"""

import itertools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from fsl_desktop.support.arrays import Array

MOST_KEPT_ASPECT = 4 / 3  # a longer picture's middle is squeezed by what is left over
_BICUBIC = Image.Resampling.BICUBIC
PATCH_SIDE = 14  # pixels, in DINOv2
LEAST_PATCHES = 6  # along the short side of a very long picture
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

    def within(self, outer: "Region") -> Array | None:
        """Its edges in fractions of `outer`, or None if it lies outside."""
        start, end = np.tile(outer[:2], 2), np.tile(outer[2:], 2)
        edges: Array = ((np.array(self) - start) / (end - start)).clip(0, 1)
        return edges if (edges[2:] > edges[:2]).all() else None

    def box(self, width: float, height: float) -> tuple[float, float, float, float]:
        return self.left * width, self.top * height, self.right * width, self.bottom * height


WHOLE = Region()


def frame(
    image: Image.Image, size: int, region: Region = WHOLE, keeps_shape: bool = False
) -> Array:
    """(size, size, 3) uint8."""
    box = left, top, right, bottom = region.box(*image.size)
    width, height = right - left, bottom - top
    if not keeps_shape or width == height:
        return np.asarray(image.resize((size, size), _BICUBIC, box, reducing_gap=3))
    if height > width:
        turned = Region(region.top, region.left, region.bottom, region.right)
        return (
            frame(image.transpose(Image.Transpose.TRANSPOSE), size, turned, True)
            .swapaxes(0, 1)
            .copy()
        )
    margin = margin_of(size)
    end = width * (1 - (1 - 2 * margin / size) / min(width / height, MOST_KEPT_ASPECT)) / 2
    cuts = itertools.pairwise((left, left + end, right - end, right))
    strips = [
        np.asarray(image.resize((pixels, image.height), _BICUBIC, (start, 0, stop, image.height)))
        for (start, stop), pixels in zip(cuts, (margin, size - 2 * margin, margin), strict=True)
    ]
    narrow = Image.fromarray(np.concatenate(strips, 1))
    return np.asarray(narrow.resize((size, size), _BICUBIC, (0, top, size, bottom)))


def frame_in_patches(image: Image.Image, size: int, region: Region = WHOLE) -> Array:
    """(height, width, 3) uint8 in the region's own shape, with about the area of the square."""
    box = left, top, right, bottom = region.box(*image.size)
    most, sides = (size // PATCH_SIDE) ** 2, (right - left, bottom - top)
    short = max(LEAST_PATCHES, round(math.sqrt(most * min(sides) / max(sides))))
    across, down = (short, most // short) if sides[0] < sides[1] else (most // short, short)
    return np.asarray(image.resize((PATCH_SIDE * across, PATCH_SIDE * down), _BICUBIC, box, 3))


def margin_of(size: int) -> int:
    """The pixels at each end that take up the squeeze."""
    return size // 8


def fingerprint(pixels: Array) -> Array:
    """A tiny grey copy of a framed picture, for telling near copies from look-alikes."""
    grey = Image.fromarray(pixels).convert("L")
    return np.asarray(grey.resize((FINGERPRINT_SIDE,) * 2, Image.Resampling.BOX)).ravel()
