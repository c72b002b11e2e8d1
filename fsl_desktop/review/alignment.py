"""Whether one picture is a part of another, by laying their small grids on each other.

A picture runs from -1 to 1. A map, (2, 3), takes the copy's x, y and 1 to the source's x and y.
"""

import numpy as np
from scipy.ndimage import (
    correlate1d,
    gaussian_filter,
    map_coordinates,
    maximum_filter,
    minimum_filter,
)

from fsl_desktop.media.signature import SIDE
from fsl_desktop.support.arrays import Array

_STEPS = 7
_LEAST_MOVE = 0.4  # cells
_EDGE = 4  # levels
_LEAST_DETAIL, _MUCH_DETAIL = 0.1, 0.75  # the share of the cells that have an edge
_NOISE, _EDGE_SHIFT = 8.0, 0.25  # levels, and a share of the contrast about a cell
_MOST_MEAN, _COLOUR_NOISE = 0.2, 4.0  # a share of that tolerance, and levels
_RIM = [0, 1, -2, -1]


def blurred(grids: Array) -> Array:
    smooth: Array = gaussian_filter(grids, 0.9, axes=(1, 2), mode="nearest")
    return smooth


def misfits(
    copy: tuple[Array, Array], source: tuple[Array, Array], windows: Array, is_turned: Array
) -> Array:
    """For each pair of grey and colour grids, in levels. Infinite unless one is in the other."""
    maps = np.zeros((len(windows), 2, 3), np.float32)
    maps[:, :, 2], maps[:, 0, 0], maps[:, 1, 1] = windows[:, :2], windows[:, 2], windows[:, 3]
    own, theirs = blurred(copy[0]), blurred(source[0])
    alive, found = np.arange(len(maps)), np.full(len(maps), np.inf)
    for step in range(_STEPS):
        if not len(alive):
            return found
        maps[alive], misfit = _refined(own[alive], theirs[alive], maps[alive])
        is_nearing = misfit < 0.7 * 0.75**step + 0.1
        alive = alive[is_nearing & (is_turned[alive] | (_moves(maps[alive]) > _LEAST_MOVE))]
    colours = blurred(copy[1][alive]), blurred(source[1][alive])
    found[alive] = _aligned_misfits(own[alive], theirs[alive], colours, maps[alive])
    return found


def _aligned_misfits(own: Array, theirs: Array, colours: tuple[Array, Array], maps: Array) -> Array:
    """The less detail a picture has, the more easily another fits it, so the more is asked."""
    seen, inside = _seen(theirs, maps, SIDE)
    inside[:, _RIM] = inside[:, :, _RIM] = False  # where blurring had to guess
    gaps, gain = _differences(own, seen, inside)
    gaps, cells = np.abs(_without_sharpness(gaps, own, inside)), inside.sum((1, 2)) + 1
    contrast = maximum_filter(own, 3, axes=(1, 2)) - minimum_filter(own, 3, axes=(1, 2))
    edges = contrast > np.maximum(_EDGE, 0.05 * contrast.max((1, 2), keepdims=True))
    detail = (edges & inside).sum((1, 2)) / cells
    leeway = np.interp(detail, (_LEAST_DETAIL, _MUCH_DETAIL), (0.3, 1))
    shares = gaps / (_NOISE + _EDGE_SHIFT * contrast) / leeway[:, None, None]
    colour_gaps = [
        np.abs(_seen(colours[1][..., at], maps, colours[0].shape[1])[0] - colours[0][..., at])
        for at in (0, 1)
    ]
    vividness = colours[0].std((1, 2)).mean(1)
    is_rich, reach = detail >= _MUCH_DETAIL, np.abs(maps).sum(2).max(1)
    is_lone_shape = _has_plain_rim(theirs[..., None]) & _has_plain_rim(colours[1])
    agrees = (
        (shares.max((1, 2)) <= 1)
        & (shares.sum((1, 2)) <= _MOST_MEAN * cells)
        & (np.mean(colour_gaps, (0, 2, 3)) <= _COLOUR_NOISE + 0.15 * vividness)
        & (np.abs(np.log(gain)) < 0.3)
        & (cells > 0.6 * SIDE**2)
        & (np.linalg.svd(maps[..., :2], compute_uv=False)[:, 1] > 0.55)
        & (np.abs(np.vecdot(maps[:, 0, :2], maps[:, 1, :2])) < 0.12)
        & (detail >= _LEAST_DETAIL)
        & (is_rich | np.where(is_lone_shape, _moves(maps) < _LEAST_MOVE / 2, reach < 1.02))
    )
    return np.where(agrees, np.sqrt(np.square(gaps).sum((1, 2)) / cells), np.inf)


def _has_plain_rim(grids: Array) -> Array:
    rim = np.concatenate([grids[:, 0], grids[:, -1], grids[:, :, 0], grids[:, :, -1]], 1)
    is_usual = (np.abs(rim - np.median(rim, 1, keepdims=True)) < 2 * _EDGE).all(2)
    is_plain: Array = is_usual.mean(1) > 0.8
    return is_plain


def _moves(maps: Array) -> Array:
    """The furthest that each takes a corner, in cells."""
    furthest: Array = np.abs(maps - np.eye(2, 3)).sum(2).max(1) * SIDE / 2
    return furthest


def _points(side: int) -> Array:
    """(3, cells): the x, y and 1 of each cell's middle."""
    y, x = (np.indices((side, side), np.float32).reshape(2, -1) + 0.5) * 2 / side - 1
    return np.stack([x, y, np.ones_like(x)])


def _seen(pictures: Array, maps: Array, side: int) -> tuple[Array, Array]:
    """The pictures through these maps, and which of the cells fall inside them."""
    count, size = pictures.shape[:2]
    x, y = ((maps @ _points(side) + 1) * size / 2 - 0.5).swapaxes(0, 1)
    inside = (np.minimum(x, y) > 0.5) & (np.maximum(x, y) < size - 1.5)
    # One tall picture is much quicker to sample than a stack.
    rows = y.clip(0, size - 1) + size * np.arange(count)[:, None]
    seen = map_coordinates(pictures.reshape(-1, size), [rows, x], order=1, mode="nearest")
    return seen.reshape(count, side, side), inside.reshape(count, side, side)


def _differences(own: Array, seen: Array, inside: Array) -> tuple[Array, Array]:
    """Once their brightness and contrast are alike, and the gain that makes them so."""
    cells = inside.sum((1, 2), keepdims=True).clip(1).astype(np.float32)
    own, seen = (
        (e - (e * inside).sum((1, 2), keepdims=True) / cells) * inside for e in (own, seen)
    )
    gain = np.sqrt((np.square(own).sum((1, 2)) + 1) / (np.square(seen).sum((1, 2)) + 1))
    return own - seen * gain[:, None, None], gain


def _without_sharpness(gaps: Array, own: Array, inside: Array) -> Array:
    """A crop's grid is finer than the same part of its source's, which is no difference."""
    bends = [correlate1d(own, [1, -2, 1], axis) * inside for axis in (1, 2)]
    terms = np.stack([*bends, (own - own.mean((1, 2), keepdims=True)) * inside, inside], 1)
    terms = terms.reshape(len(own), 4, SIDE**2)
    target = terms @ gaps.reshape(len(own), SIDE**2, 1)
    weights = np.linalg.solve(terms @ terms.swapaxes(1, 2) + np.eye(4), target)
    rest: Array = gaps - (weights * terms).sum(1).reshape(gaps.shape)
    return rest


def _refined(own: Array, theirs: Array, maps: Array) -> tuple[Array, Array]:
    """One Gauss-Newton step, and how far the pictures were apart before it, from 0."""
    seen, inside = _seen(theirs, maps, SIDE)
    gaps = _differences(own, seen, inside)[0].reshape(len(own), -1, 1)
    down, across = (each * inside * (SIDE / 2) for each in np.gradient(own, axis=(1, 2)))
    slopes = np.concatenate([e.reshape(len(own), 1, -1) * _points(SIDE) for e in (across, down)], 1)
    change = np.linalg.solve(slopes @ slopes.swapaxes(1, 2) + 100 * np.eye(6), slopes @ gaps)
    misfit = gaps.std((1, 2)) / (own.std((1, 2)) + 1)
    return maps + maps[..., :2] @ change.reshape(-1, 2, 3), misfit
