"""Knowing a picture again after its file was tagged, turned or saved anew."""

import numpy as np
from PIL import Image

from fsl_desktop.support.arrays import Array

SIDE, _COLOUR_SIDE = 32, 8
_GREY, _COLOUR = SIDE**2, 2 * _COLOUR_SIDE**2
SIGNATURE_BYTES = _GREY + _COLOUR + 1
_LEAST_TOLERANCE = 2.5  # levels
_COMPRESSION_NOISE = 45  # levels, over the side of a cell in pixels
_EDGE_SHIFT = 0.12  # of the contrast about a cell, as a reduced decoding moves its edges a little
_MOST_MEAN = 0.3  # of the tolerance, so that a change of light everywhere is no match


def signature(image: Image.Image) -> Array:
    """A tiny grey copy of the whole picture, a tinier one of its colours, and its cells' size."""
    small = image.resize((SIDE, SIDE), Image.Resampling.BOX).convert("YCbCr")
    colours = np.asarray(small.reduce(SIDE // _COLOUR_SIDE))[..., 1:]
    cell = np.uint8(np.clip(min(image.size) // SIDE, 1, 255))
    return np.concatenate([np.asarray(small)[..., 0].ravel(), colours.ravel(), [cell]])


def is_blank(image: Image.Image, its_signature: Array) -> bool:
    """Whether it is one flat colour."""
    return bool(np.ptp(its_signature[:_GREY]) <= 2 and np.ptp(np.asarray(image), (0, 1)).max() <= 2)


def rough(signatures: Array) -> Array:
    """(n, 64) numbers that no turn changes, for finding the few that are worth comparing."""
    cells = signatures[:, :_GREY].reshape(-1, 8, SIDE // 8, 8, SIDE // 8).mean((2, 4), np.float32)
    return np.sort(cells.reshape(-1, 64))


def distance(one: Array, other: Array) -> float:
    """0 for the same pixels, and at most 1 for the same picture, in any of its eight turns."""
    return min(_distances(one, other))


def turn_between(one: Array, other: Array) -> tuple[int, bool]:
    """What makes the other of the one: quarter turns clockwise, and then whether upside down."""
    is_flipped, quarters = divmod(int(np.argmin(_distances(one, other))), 4)
    return quarters, bool(is_flipped)


def _distances(one: Array, other: Array) -> list[float]:
    (grey, colours), (other_grey, other_colours) = grids(one), grids(other)
    around = np.lib.stride_tricks.sliding_window_view(np.pad(grey, 1, "edge"), (3, 3))
    noise = _LEAST_TOLERANCE + _COMPRESSION_NOISE / max(1, int(min(one[-1], other[-1])))
    tolerance = noise + _EDGE_SHIFT * np.ptp(around, (2, 3))
    distances = []
    for turned, turned_colours in zip(_turns(other_grey), _turns(other_colours), strict=True):
        gaps = np.abs(turned - grey) / tolerance
        colour_gap = np.abs(turned_colours - colours).max() / (2 + noise)
        distances.append(float(max(gaps.max(), gaps.mean() / _MOST_MEAN, colour_gap)))
    return distances


def grids(signatures: Array) -> tuple[Array, Array]:
    """The grey and the colours, of one signature or of each of several."""
    grey, colours = np.split(signatures[..., :-1].astype(np.float32), [_GREY], -1)
    shape = signatures.shape[:-1]
    return grey.reshape(*shape, SIDE, SIDE), colours.reshape(*shape, _COLOUR_SIDE, _COLOUR_SIDE, 2)


def _turns(cells: Array) -> list[Array]:
    return [np.rot90(each, turn) for each in (cells, cells[::-1]) for turn in range(4)]
