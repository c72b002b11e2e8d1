"""A picture's patches, summarised as a few dozen segments of like patches.

All the patches would take 900 KB. Each new segment starts from the patch least like those so far,
so a small, odd thing gets its own, and a plain wall shares one. A segment need not be connected.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from array_api_compat import array_namespace
from scipy.fft import dct

from fsl_desktop.support.arrays import Array, as_float32, constant, squared_distances

SEGMENTS = 50
DEPTHS = 2  # the network's last two stages: one is better for defects, the other for animals
MOST_PATCHES = 1024
_STEP = 0.335  # in standard deviations: the best for a normal variable in 16 even levels


@dataclass(frozen=True, eq=False)
class Segments:
    """Those of n pictures."""

    means: Array  # (n, width), of all a picture's patches
    scales: Array  # (n, SEGMENTS, 1)
    levels: Array  # (n, SEGMENTS, width), from 0 to 15: each segment's offset from the mean
    grids: Array  # (n, 2): rows and columns of patches
    patch_segments: Array  # (n, MOST_PATCHES), filled up with SEGMENTS

    @classmethod
    def of(cls, patches: Array) -> "Segments":
        """From one picture's (rows, columns, width). The ONNX export traces this too."""
        xp = array_namespace(patches)
        flat = _evened(as_float32(patches).reshape(-1, patches.shape[2]))
        mean = flat.mean(0)
        members = _members(flat - mean)
        belongs = as_float32(members == xp.arange(SEGMENTS)[:, None])
        offsets = belongs @ (flat - mean) / xp.clip(belongs.sum(1)[:, None], min=1.0)
        scales = xp.clip(_STEP * xp.std(offsets, axis=1, keepdims=True), min=1e-4)
        levels = xp.clip(xp.floor(offsets / scales), -8.0, 7.0) + 8
        grid = xp.stack([xp.ones_like(patches[..., 0]).sum(axis)[0] for axis in (0, 1)])
        padded = xp.concat([members, xp.full((MOST_PATCHES,), SEGMENTS)])[:MOST_PATCHES]
        return cls(
            *(xp.astype(each[None], xp.float16) for each in (mean, scales)),
            *(xp.astype(each[None], xp.uint8) for each in (levels, grid, padded)),
        )

    @classmethod
    def joined(cls, parts: Sequence["Segments"]) -> "Segments":
        concat = array_namespace(parts[0].means).concat
        return cls(*map(concat, zip(*(vars(each).values() for each in parts), strict=True)))

    def __getitem__(self, places: Array | slice | list[int]) -> "Segments":
        return Segments(*(each[places] for each in vars(self).values()))

    @property
    def sizes(self) -> Array:
        """(n, SEGMENTS) patches in each."""
        xp = array_namespace(self.patch_segments)
        belongs = self.patch_segments[:, None] == xp.arange(SEGMENTS, dtype=xp.uint8)[:, None]
        return as_float32(belongs.sum(2))

    def points(self, centre: Array) -> Array:
        """(n, SEGMENTS, width): centred, with each depth an equal part of unit length."""
        xp, points = array_namespace(self.levels), as_float32(self.levels)
        points -= 7.5  # in place from here on, as it is large
        points *= as_float32(self.scales)
        points += (as_float32(self.means) - constant(centre, points))[:, None]
        depths = points.reshape(*points.shape[:2], DEPTHS, 1, len(centre) // DEPTHS)
        depths /= xp.sqrt(xp.clip(DEPTHS * (depths @ depths.mT), min=1e-16))
        return depths.reshape(points.shape)

    def members(self, picture: int, grid: Sequence[int] = ()) -> Array:
        """(rows, columns): each patch's segment. A traced call gives the `grid` of those sides."""
        rows, columns = grid or self.grids[picture].tolist()
        xp, own = array_namespace(self.grids), self.patch_segments[picture]
        members: Array = xp.astype(own, xp.int64)[xp.arange(rows * columns)]
        return members.reshape(rows, columns)

    def sizes_within(self, picture: int, box: Array) -> Array:
        """How many patches of each segment a box (left, top, right, bottom) touches."""
        members = self.members(picture)
        sides = np.array(members.shape[::-1])
        left, top = np.minimum(box[:2] * sides, sides - 1).astype(int)
        right, bottom = np.ceil(box[2:] * sides).astype(int)
        inside = members[top : max(bottom, top + 1), left : max(right, left + 1)]
        return np.bincount(inside.ravel(), minlength=SEGMENTS)


def _members(patches: Array) -> Array:
    """The first segment starts from the most usual patch."""
    xp, distances = array_namespace(patches), squared_distances(patches, patches)
    from_seeds = [nearest := distances[xp.argmin(distances.sum(1)[None], axis=1)]]
    for _ in range(SEGMENTS - 1):
        from_seeds.append(distances[xp.argmax(nearest, axis=1)])
        nearest = xp.minimum(nearest, from_seeds[-1])
    members: Array = xp.argmin(xp.concat(from_seeds), axis=0)
    return members


def _evened(patches: Array) -> Array:
    """Each depth rotated, so that the few very large features are not clipped by the rounding."""
    width = patches.shape[1] // DEPTHS
    rotated: Array = patches.reshape(-1, width) @ constant(_rotation(width), patches)
    return rotated.reshape(patches.shape)


@functools.cache
def _rotation(width: int) -> Array:
    rotation: Array = dct(np.eye(width, dtype=np.float32), norm="ortho")
    return rotation


def _best_first(values: Array, sizes: Array, count: int) -> tuple[Array, Array]:
    """Each picture's best segments, and their shares of its `count` best patches.

    A segment gives at most two, since its patches are no independent evidence.
    """
    xp = array_namespace(values)
    order = xp.where(sizes > 0, -values, xp.inf).argsort(1)[:, :count]
    given = xp.take_along_axis(xp.clip(sizes, max=2.0), order, axis=1)
    taken = xp.minimum(given, xp.clip(count - (given.cumsum(1) - given), min=0.0))
    return order, taken / taken.sum(1)[:, None]


def best_shares(values: Array, sizes: Array, count: int) -> Array:
    """(n, SEGMENTS) weights that average each picture's `count` best patches."""
    shares = np.zeros(values.shape, np.float32)
    np.put_along_axis(shares, *_best_first(values, sizes, count), 1)
    return shares


def best_mean(values: Array, sizes: Array, count: int) -> Array:
    order, shares = _best_first(values, sizes, count)
    means: Array = (shares * array_namespace(values).take_along_axis(values, order, axis=1)).sum(1)
    return means
