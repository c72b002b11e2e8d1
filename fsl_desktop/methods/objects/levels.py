"""A picture's patches at one size, reduced to the directions in which its folder varies."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fsl_desktop.methods.segments import DEPTHS
from fsl_desktop.support.arrays import Array, unit

_AXES = 96  # for each depth of the network
_WHITENING = 0.35
_NEIGHBOUR = 0.7  # the weight of a patch's four neighbours beside its own
_SHIFTS = ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1))
FEATURES = DEPTHS * _AXES
CONTEXT = len(_SHIFTS) * FEATURES + 1


@dataclass(frozen=True, eq=False)
class Projection:
    mean: Array  # (depths, width)
    axes: Array  # (depths, width, axes)

    @classmethod
    def of(cls, patches: Array) -> "Projection":
        """From (n, depths × width)."""
        by_depth = patches.reshape(len(patches), DEPTHS, -1).swapaxes(0, 1).astype(np.float32)
        centred = by_depth - (mean := by_depth.mean(1))[:, None]
        spreads, axes = np.linalg.eigh(centred.mT @ centred / len(patches))
        spreads = spreads[:, -_AXES:].clip(0) + 1e-4 * spreads[:, -1:] + 1e-9
        total = np.sqrt((spreads ** (1 - 2 * _WHITENING)).sum(1, keepdims=True))
        return cls(mean, axes[..., -_AXES:] / (spreads**_WHITENING * total)[:, None])

    def __call__(self, patches: Array) -> Array:
        centred = patches.reshape(len(patches), DEPTHS, -1) - self.mean
        return unit(np.concatenate(centred.swapaxes(0, 1) @ self.axes, 1))


class Level(NamedTuple):
    features: Array  # (down, across, numbers)
    size: tuple[int, int]  # of the picture, in pixels

    @property
    def pitch(self) -> Array:
        """The pixels from one patch to the next, across and down."""
        pixels: Array = np.divide(self.size, self.features.shape[1::-1])
        return pixels

    @property
    def side(self) -> float:
        return float(np.sqrt(self.pitch.prod()))

    def middles(self, rows: Array, columns: Array) -> Array:
        found: Array = (np.stack([columns, rows], -1) + 0.5) * self.pitch
        return found

    def contexts(self, rows: Array, columns: Array) -> Array:
        """(n, CONTEXT): each of these patches, its four neighbours, and a 1."""
        down, across = self.features.shape[:2]
        parts = [
            self.features[(rows + dy).clip(0, down - 1), (columns + dx).clip(0, across - 1)]
            * np.float32(_NEIGHBOUR if dy or dx else 1)
            for dy, dx in _SHIFTS
        ]
        return np.concatenate([*parts, np.ones((len(rows), 1), np.float32)], 1)

    def pooled(self, boxes: Array) -> Array:
        """(n, FEATURES): the mean of each box's middle, from a lattice of nine places."""
        shares = np.stack(np.meshgrid(*[(0.3, 0.5, 0.7)] * 2), -1).reshape(-1, 2)
        places = boxes[:, None, :2] + shares * (boxes[:, None, 2:] - boxes[:, None, :2])
        last = np.subtract(self.features.shape[1::-1], 1)
        columns, rows = np.moveaxis((places // self.pitch).clip(0, last).astype(int), 2, 0)
        return unit(self.features[rows, columns].mean(1))

    def maps(self, weights: Array) -> Array:
        """(down, across, outputs): every patch's context times these weights."""
        down, across, count = self.features.shape
        by_shift = weights[:-1].reshape(len(_SHIFTS), count, -1).swapaxes(0, 1)
        terms = self.features.reshape(-1, count) @ by_shift.reshape(count, -1)
        terms = terms.reshape(down, across, len(_SHIFTS), -1)
        terms = np.pad(terms, [(1, 1), (1, 1), (0, 0), (0, 0)], "edge")
        found: Array = weights[-1] + sum(
            terms[1 + dy :, 1 + dx :, place][:down, :across] * (_NEIGHBOUR if dy or dx else 1)
            for place, (dy, dx) in enumerate(_SHIFTS)
        )
        return found
