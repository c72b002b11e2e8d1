"""A picture's patches, summarised as a few dozen segments of like patches.

All the patches would take 900 KB. Each new segment starts from the patch least like those so far,
so a small, odd thing gets its own, and a plain wall shares one. A segment need not be connected.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.fft import dct

from fsl_desktop.support.arrays import Array, squared_distances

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
        """From one picture's (rows, columns, width)."""
        flat = _evened(patches.reshape(-1, patches.shape[2]).astype(np.float32))
        mean = flat.mean(0)
        distances = squared_distances(flat - mean, flat - mean)
        seeds = [int(distances.sum(1).argmin())]
        nearest = distances[seeds[0]]
        while len(seeds) < SEGMENTS:
            seeds.append(int(nearest.argmax()))
            nearest = np.minimum(nearest, distances[seeds[-1]])
        members = distances[seeds].argmin(0)
        belongs = np.eye(SEGMENTS, dtype=np.float32)[members].T
        offsets = belongs @ (flat - mean) / np.maximum(belongs.sum(1, keepdims=True), 1)
        scales = np.maximum(_STEP * offsets.std(1, keepdims=True), 1e-4)
        levels = np.floor(offsets / scales).clip(-8, 7) + 8
        padded = np.pad(members, (0, MOST_PATCHES - len(members)), constant_values=SEGMENTS)
        return cls(
            *(np.array([each], np.float16) for each in (mean, scales)),
            *(np.array([each], np.uint8) for each in (levels, patches.shape[:2], padded)),
        )

    @classmethod
    def joined(cls, parts: Sequence["Segments"]) -> "Segments":
        return cls(*map(np.concatenate, zip(*(vars(each).values() for each in parts), strict=True)))

    def __getitem__(self, places: Array | slice | list[int]) -> "Segments":
        return Segments(*(each[places] for each in vars(self).values()))

    @property
    def sizes(self) -> Array:
        """(n, SEGMENTS) patches in each."""
        counts = [np.bincount(each, minlength=SEGMENTS + 1) for each in self.patch_segments]
        return np.array(counts, np.float32).reshape(-1, SEGMENTS + 1)[:, :SEGMENTS]

    def points(self, centre: Array) -> Array:
        """(n, SEGMENTS, width): centred, with each depth an equal part of unit length."""
        points: Array = self.levels - np.float32(7.5)  # in place from here on, as it is large
        points *= self.scales.astype(np.float32)
        points += (self.means - centre)[:, None]
        depths = points.reshape(*points.shape[:2], DEPTHS, len(centre) // DEPTHS)
        depths /= np.sqrt(np.maximum(DEPTHS * np.vecdot(depths, depths), 1e-16))[..., None]
        return points

    def members(self, picture: int) -> Array:
        """(rows, columns): each patch's segment."""
        rows, columns = self.grids[picture].tolist()
        return self.patch_segments[picture, : rows * columns].reshape(rows, columns)

    def sizes_within(self, picture: int, box: Array) -> Array:
        """How many patches of each segment a box (left, top, right, bottom) touches."""
        members = self.members(picture)
        sides = np.array(members.shape[::-1])
        left, top = np.minimum(box[:2] * sides, sides - 1).astype(int)
        right, bottom = np.ceil(box[2:] * sides).astype(int)
        inside = members[top : max(bottom, top + 1), left : max(right, left + 1)]
        return np.bincount(inside.ravel(), minlength=SEGMENTS)


def _evened(patches: Array) -> Array:
    """Each depth rotated, so that the few very large features are not clipped by the rounding."""
    depths = patches.reshape(len(patches), DEPTHS, -1)
    rotated: Array = dct(depths, norm="ortho").reshape(patches.shape)
    return rotated


def best_shares(values: Array, sizes: Array, count: int) -> Array:
    """(n, SEGMENTS) weights that average each picture's `count` best patches.

    A segment gives at most two, since its patches are no independent evidence.
    """
    order = np.argsort(-values, 1)
    taken = np.minimum(np.take_along_axis(np.minimum(sizes, 2), order, 1).cumsum(1), count)
    shares = np.zeros(values.shape, np.float32)
    np.put_along_axis(shares, order, np.diff(taken, axis=1, prepend=0) / taken[:, -1:], 1)
    return shares


def best_mean(values: Array, sizes: Array, count: int) -> Array:
    means: Array = (best_shares(values, sizes, count) * values).sum(1)
    return means
