"""Lengthening the main axes of a project's images, along which its classes mostly differ."""

from collections.abc import Callable

import numpy as np

from fsl_desktop.support.arrays import Array

Stretch = Callable[[Array], Array]


def stretching(points: Array, count: int, gain: float) -> Stretch:
    """A symmetric linear map that keeps these points' mean length.

    Their first `count` axes grow by the whole gain, and the rest in proportion to their energy.
    """
    if not gain:
        return lambda rows: rows
    energies, vectors = np.linalg.eigh(points @ points.T)
    energies = np.maximum(energies, 1e-6)
    axes = (points.T @ vectors / np.sqrt(energies)).T
    last = energies[-min(max(count, 3), len(energies))]
    gains = gain * np.minimum(energies / last, 1) * (energies > 1e-4)
    length = np.sqrt(energies @ np.square(1 + gains) / len(points)) + 1e-3
    return lambda rows: ((rows + (rows @ axes.T * gains) @ axes) / length).astype(np.float32)
