"""From pixels as a file stores them to 8-bit RGB, a strip at a time to spare memory."""

import math
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageCms

from fsl_desktop.media.bands import Bands
from fsl_desktop.media.tones import Tones

_STRIP_VALUES = 4_000_000
_REDUCING_GAP = 3  # a picture stays this many times as large as is needed, so that nothing shows
_LIGHT, _DARK = 215, 40


def rendered(pixels: Image.Image | Bands, least: int | None, tones: Tones) -> Image.Image:
    """With `least` pixels a side at least, if it had them."""
    width, height = pixels.size
    factor = max(1, min(width, height) // (_REDUCING_GAP * least)) if least else 1
    if isinstance(pixels, Bands):
        channels, ranges = pixels.shown_channels(tones), pixels.ranges_under(tones)
        image = _in_strips(
            lambda top, bottom: pixels.rows(top, bottom, channels, ranges),
            pixels.size,
            factor,
            len(channels),
        )
    elif pixels.mode == "RGB" and not pixels.has_transparency_data:
        return pixels.reduce(factor) if factor > 1 else pixels
    else:
        image = _in_strips(
            lambda top, bottom: _as_colour(pixels.crop((0, top, width, bottom))),
            pixels.size,
            factor,
        )
    return _on_ground(image) if image.mode == "RGBA" else image


def _in_strips(
    rows: Callable[[int, int], Image.Image], size: tuple[int, int], factor: int, channels: int = 3
) -> Image.Image:
    width, height = size
    step = factor * max(1, _STRIP_VALUES // (width * channels * factor))
    whole = None
    for top in range(0, height, step):
        strip = rows(top, min(top + step, height)).reduce(factor)
        whole = whole or Image.new(strip.mode, (strip.width, math.ceil(height / factor)))
        whole.paste(strip, (0, top // factor))
    assert whole
    return whole


def _as_colour(image: Image.Image) -> Image.Image:
    if image.mode == "LAB":
        profiles = ImageCms.createProfile("LAB"), ImageCms.createProfile("sRGB")
        return ImageCms.buildTransform(*profiles, "LAB", "RGB").apply(image)
    return image.convert("RGBA" if image.has_transparency_data else "RGB")


def _on_ground(image: Image.Image) -> Image.Image:
    """White, unless the picture's outline would be lost on it: then black, or grey for both."""
    small = image.reduce(1 + max(image.size) // 512)
    light, alpha = np.asarray(small.convert("L")), np.asarray(small.getchannel("A"))
    clear = np.pad(alpha < 255, 1)
    beside = clear[:-2, 1:-1] | clear[2:, 1:-1] | clear[1:-1, :-2] | clear[1:-1, 2:]
    outline = alpha * beside.astype(float)
    ground, total = "white", outline.sum()
    if outline[light > _LIGHT].sum() > 0.35 * total:
        ground = "grey" if outline[light < _DARK].sum() > 0.2 * total else "black"
    flat = Image.new("RGB", image.size, ground)
    flat.paste(image, mask=image)
    return flat
