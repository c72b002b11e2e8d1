"""Where in a picture the model found something, and how that is drawn."""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from fsl_desktop.media.framing import WHOLE, Region
from fsl_desktop.support.arrays import Array

_COLD, _HOT = 0.15, 0.9
_DRAWN_SIDE = 320
_MOST_SIDE = 2048  # of a map that is padded around a small region
# From cold to hot: a light veil, an amber rim, and a red tint through which the picture shows.
_STOPS = (0, 0.2, 0.35, 0.55, 1)
_COLOURS = np.array(
    [(0, 10, 30, 70), (0, 10, 30, 50), (255, 200, 0, 150), (255, 120, 0, 90), (255, 30, 0, 55)]
)
_LEAST_SPOT = 0.3  # of the shorter side


@dataclass(frozen=True, eq=False)
class HeatMap:
    values: Array  # (rows, columns) over the region: about 0 for nothing, 1 for a usual target
    region: Region = WHOLE

    def over_picture(self) -> Array:
        """Over the whole upright picture. What lies outside the region gets the lowest value."""
        rows, columns = self.values.shape
        left, top, right, bottom = self.region
        pads = [
            [min(_MOST_SIDE, round(count * gap / (end - start))) for gap in (start, 1 - end)]
            for count, start, end in ((rows, top, bottom), (columns, left, right))
        ]
        return np.pad(self.values, pads, constant_values=self.values.min())

    def overlay(self) -> Image.Image:
        """RGBA, to be stretched over the whole picture."""
        levels = Image.fromarray(((self.over_picture() - _COLD) / (_HOT - _COLD)).clip(0, 1))
        smooth = np.asarray(levels.resize((_DRAWN_SIDE,) * 2, Image.Resampling.BICUBIC))
        channels = [np.interp(smooth, _STOPS, channel) for channel in _COLOURS.T]
        return Image.fromarray(np.stack(channels, 2).astype(np.uint8))

    def laid_over(self, picture: Image.Image) -> Image.Image:
        overlay = self.overlay().resize(picture.size, Image.Resampling.BILINEAR)
        return Image.alpha_composite(picture.convert("RGBA"), overlay).convert("RGB")

    def hot_spot(self, width: int, height: int) -> tuple[int, int, int, int]:
        """A square around the hottest patches, in pixels. With nothing hot, the whole picture."""
        values = self.over_picture()
        if values.max() < (_COLD + _HOT) / 3:
            return 0, 0, width, height
        blobs = ndimage.label(values >= values.max() / 2, np.ones((3, 3)))[0]
        down, across = ndimage.find_objects(blobs)[blobs.flat[values.argmax()] - 1]
        sides = np.array([width, height])
        start = np.array([across.start, down.start]) * sides / values.shape[::-1]
        end = np.array([across.stop, down.stop]) * sides / values.shape[::-1]
        side = np.clip(1.5 * (end - start).max(), _LEAST_SPOT * sides.min(), sides.min())
        left, top = ((start + end - side) / 2).clip(0, sides - side).astype(int).tolist()
        return left, top, left + max(1, int(side)), top + max(1, int(side))
