"""A picture's patches, summarised as a few dozen segments of like patches.

All the patches would take 900 KB. Each new segment starts from the patch least like those so far,
so a small, odd subject gets its own, and a plain wall shares one. A segment need not be connected.
"""

import functools
from dataclasses import dataclass

import numpy as np
from scipy.fft import dct

from fsl_desktop.support.arrays import Array, squared_distances

SEGMENTS = 50
DEPTHS = 2  # the network's last two stages: one is better for defects, the other for animals
_MOST_PATCHES = 1024
_STEP = 0.335  # in standard deviations: the best for a normal variable in 16 even levels


@functools.cache
def _layout(width: int) -> np.dtype:
    return np.dtype(
        [
            ("mean", "<f2", width),
            ("scales", "<f2", (SEGMENTS, 1)),
            ("levels", "u1", (SEGMENTS, width // 2)),  # two in a byte
            ("grid", "u1", 2),
            ("members", "u1", _MOST_PATCHES),
        ]
    )


def summary_size(width: int) -> int:
    """In float16 numbers, as which its bytes travel behind the embedding."""
    return _layout(width).itemsize // 2 if width else 0


def summarise(patches: Array) -> Array:
    """(rows, columns, width) to (summary_size,)."""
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
    levels = (np.floor(offsets / scales).clip(-8, 7) + 8).astype(np.uint8)
    low, high = np.split(levels, 2, 1)
    padded = np.pad(members, (0, _MOST_PATCHES - len(members)), constant_values=SEGMENTS)
    record = (mean, scales, low | high << 4, patches.shape[:2], padded)
    return np.array([record], _layout(len(mean))).view(np.float16)


def _evened(patches: Array) -> Array:
    """Each depth rotated, so that the few very large features are not clipped by the rounding."""
    depths = patches.reshape(len(patches), DEPTHS, -1)
    rotated: Array = dct(depths, norm="ortho").reshape(patches.shape)
    return rotated


@dataclass(frozen=True)
class Segments:
    """The summaries of some pictures."""

    records: Array

    @classmethod
    def behind(cls, embeddings: Array, width: int) -> "Segments":
        tail = np.ascontiguousarray(embeddings[:, -summary_size(width) :])
        return cls(tail.view(_layout(width))[:, 0])

    @property
    def mean(self) -> Array:
        mean: Array = self.records["mean"].mean(0, np.float32)
        return mean

    @functools.cached_property
    def sizes(self) -> Array:
        """(n, SEGMENTS) patches in each."""
        counts = [np.bincount(each, minlength=SEGMENTS + 1) for each in self.records["members"]]
        return np.array(counts, np.float32).reshape(-1, SEGMENTS + 1)[:, :SEGMENTS]

    def points(self, centre: Array) -> Array:
        """(n, SEGMENTS, width): centred, with each depth an equal part of unit length."""
        records = self.records
        levels = np.concatenate([records["levels"] & 15, records["levels"] >> 4], 2)
        points: Array = levels - np.float32(7.5)  # in place from here on, as it is large
        points *= records["scales"].astype(np.float32)
        points += (records["mean"] - centre)[:, None]
        depths = points.reshape(*points.shape[:2], DEPTHS, len(centre) // DEPTHS)
        depths /= np.sqrt(np.maximum(DEPTHS * np.vecdot(depths, depths), 1e-16))[..., None]
        return points

    def members(self, picture: int) -> Array:
        """(rows, columns): each patch's segment."""
        record = self.records[picture]
        rows, columns = record["grid"].tolist()
        members: Array = record["members"][: rows * columns].reshape(rows, columns)
        return members

    def sizes_within(self, picture: int, box: Array) -> Array:
        """How many patches of each segment a box (left, top, right, bottom) touches."""
        members = self.members(picture)
        sides = np.array(members.shape[::-1])
        left, top = np.minimum(box[:2] * sides, sides - 1).astype(int)
        right, bottom = np.ceil(box[2:] * sides).astype(int)
        inside = members[top : max(bottom, top + 1), left : max(right, left + 1)]
        return np.bincount(inside.ravel(), minlength=SEGMENTS)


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
