"""Lengthening the main axes of a project's images, along which its classes mostly differ."""

from dataclasses import dataclass

import numpy as np

from fsl_desktop.support.arrays import Array


@dataclass(frozen=True)
class Stretch:
    axes: Array
    gains: Array
    length: float = 1.0

    def __call__(self, rows: Array) -> Array:
        if not len(self.axes):
            return rows
        stretched: Array = rows + (rows @ self.axes.T * self.gains) @ self.axes
        return (stretched / self.length).astype(np.float32, copy=False)


def stretching(points: Array, count: int, gain: float) -> Stretch:
    """A symmetric linear map that keeps these points' mean length.

    Their first `count` axes grow by the whole gain, and the rest in proportion to their energy.
    """
    if not gain:
        return Stretch(np.zeros(0), np.zeros(0))
    energies, vectors = np.linalg.eigh(points @ points.T)
    energies = np.maximum(energies, 1e-6)
    axes = (points.T @ vectors / np.sqrt(energies)).T
    last = energies[-min(max(count, 3), len(energies))]
    gains = gain * np.minimum(energies / last, 1) * (energies > 1e-4)
    length = np.sqrt(energies @ np.square(1 + gains) / len(points)) + 1e-3
    return Stretch(axes, gains, float(length))
