"""Pixels as measured numbers, and turning them into a picture."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from fsl_desktop.errors import UnreadableImage
from fsl_desktop.media.tones import Ranges, Tones, shared_range
from fsl_desktop.support.arrays import Array

_SAMPLED_SIDE = 400
_CLIPPED = 0.0005  # of the values, at each end
_NO_DATA_GAP = 2  # times the span of all other values


@dataclass(frozen=True)
class Bands:
    values: Array  # (height, width, channels) of any number type
    is_rgb: bool = False  # whether the first three are true colours
    alpha: Array | None = None
    is_inverted: bool = False
    no_data: float | None = None

    @property
    def size(self) -> tuple[int, int]:
        return self.values.shape[1], self.values.shape[0]

    @property
    def kind(self) -> str:
        return f"{self.values.dtype.name} {self.values.shape[2]}"

    @property
    def is_deep(self) -> bool:
        return self.values.dtype != np.uint8

    def own_ranges(self) -> Ranges:
        """True colours share one, so that hues stay as they are."""
        step = 1 + max(self.size) // _SAMPLED_SIDE
        planes = np.moveaxis(self.values, 2, 0)
        ranges = np.array([_range(_sample(plane, step), self.no_data) for plane in planes])
        if self.is_rgb:
            ranges[:3] = ranges[:3, 0].min(), ranges[:3, 1].max()
        listed: Ranges = ranges.tolist()
        return listed

    def ranges_under(self, tones: Tones) -> Array:
        if not self.is_deep:
            return np.tile([0, 255], (self.values.shape[2], 1))
        return np.array(tones.ranges.get(self.kind) or shared_range([self.own_ranges()]))

    def shown_channels(self, tones: Tones) -> list[int]:
        count = self.values.shape[2]
        if tones.channels and max(tones.channels) <= count:
            return [number - 1 for number in tones.channels]
        if tones.channels and count > (3 if self.is_rgb else 1):
            raise UnreadableImage(f"it has no channel {max(tones.channels)}, only {count}")
        return list(range(3 if self.is_rgb else count))

    def rows(self, top: int, bottom: int, channels: list[int], ranges: Array) -> Image.Image:
        """RGB or RGBA. Two channels are magenta and green; more share red, green and blue."""
        planes = [self._levels(self.values[top:bottom, :, c], *ranges[c]) for c in channels]
        if len(planes) < 3:
            planes = [planes[0], planes[-1], planes[0]]
        thirds = np.array_split(np.arange(len(planes)), 3)
        colours = [_combined([planes[place] for place in third]) for third in thirds]
        if self.alpha is not None:
            full = np.iinfo(self.alpha.dtype).max if self.alpha.dtype.kind in "iu" else 1
            colours.append(_scaled(self.alpha[top:bottom], 0, full))
        return Image.fromarray(np.stack(colours, 2))

    def _levels(self, plane: Array, low: float, high: float) -> Array:
        levels = _scaled(plane, low, high) if self.is_deep else plane
        if self.is_deep and self.no_data is not None:
            levels[_equal(plane, self.no_data)] = 0
        return 255 - levels if self.is_inverted else levels


def _scaled(plane: Array, low: float, high: float) -> Array:
    exact: Any = np.float32 if plane.dtype.itemsize <= 2 else np.float64
    with np.errstate(all="ignore"):
        levels = (plane.astype(exact) - exact(low)) * exact(255 / (high - low)) + exact(0.5)
        scaled: Array = np.nan_to_num(levels, copy=False).clip(0, 255).astype(np.uint8)
    return scaled


def _combined(planes: list[Array]) -> Array:
    """The root mean square, under which one bright channel among dark ones still shows."""
    if len(planes) == 1:
        return planes[0]
    combined: Array = np.sqrt(np.square(planes, dtype=np.float32).mean(0)).astype(np.uint8)
    return combined


def _equal(values: Array, marked: float) -> Array:
    with np.errstate(all="ignore"):
        equal: Array = values == marked
    return equal


def _sample(plane: Array, step: int) -> Array:
    """Medians of three pixels on a diagonal, which drops hot pixels and dead lines."""
    height, width = plane.shape
    if min(height, width) < 16:
        return plane[::step, ::step].ravel()
    shifted = [plane[n : height - 2 + n : step, n : width - 2 + n : step] for n in range(3)]
    medians: Array = np.sort(shifted, 0)[1].ravel()
    return medians


def _range(sample: Array, no_data: float | None) -> tuple[float, float]:
    if no_data is not None:
        sample = sample[~_equal(sample, no_data)]
    with np.errstate(all="ignore"):
        values = np.sort(sample.astype(float))
    values = values[np.abs(values) < 1e30]
    # One value far from all others, such as -9999 or a border of zeros, marks missing data.
    inner = values[(values > values[0]) & (values < values[-1])] if len(values) else values
    if len(inner) and (gap := _NO_DATA_GAP * (inner[-1] - inner[0])) and len(inner) > 16:
        values = values[(values >= inner[0] - gap) & (values <= inner[-1] + gap)]
    if not len(values):
        return 0, 0
    cut = int(_CLIPPED * len(values))
    return float(values[cut]), float(values[-1 - cut])
