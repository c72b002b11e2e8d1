"""How unlike the background a picture's worst place is, learned from the background alone.

A patch is rebuilt from the background's patches by ridge regression, and what is left over is its
oddness. The nearest patch alone (Damm et al. 2025) would also flag new mixtures of known things.
"""

from dataclasses import dataclass

import numpy as np
from array_api_compat import array_namespace

from fsl_desktop.methods.close.detector import Pictures
from fsl_desktop.methods.novelty import novelty
from fsl_desktop.methods.segments import best_mean
from fsl_desktop.support.arrays import Array, constant

_RIDGE = 0.05  # for each example
_MOST_AXES = 256
_SCORED_PATCHES = 2
_SHARED = 0.5  # of a picture's mean oddness, which is taken off: it comes of light or focus
_MARGIN, _DEVIATIONS = 1.15, 1.5  # over the left-out examples' mean
_FOLDER_MARGIN = 1.2
_UNTESTED_LIMIT = 0.45
_SURE = 1 / 3  # of the limit


@dataclass(frozen=True)
class Oddness:
    axes: Array  # (width, axes), each scaled by how fully the background covers it
    limit: float = _UNTESTED_LIMIT

    @classmethod
    def fit(cls, background: Pictures, folds: list[Array], folder: Pictures) -> "Oddness":
        """The limit is set by leaving out the masks in `folds`, or else by the folder."""
        axes = _axes(background)
        if folds:
            tested = [cls(_axes(background[~out])).scores(background[out]) for out in folds]
            scores = np.concatenate(tested)
            return cls(axes, float(_MARGIN * scores.mean() + _DEVIATIONS * scores.std()))
        if len(folder):
            return cls(axes, _FOLDER_MARGIN * float(np.quantile(cls(axes).scores(folder), 0.25)))
        return cls(axes)

    def values(self, pictures: Pictures) -> Array:
        along = pictures.flat @ constant(self.axes, pictures.points)
        left: Array = array_namespace(along).clip(1 - (along * along).sum(1), min=0.0)
        left = left.reshape(pictures.sizes.shape)
        values: Array = left - _SHARED * left.mean(1)[:, None]
        return values

    def scores(self, pictures: Pictures) -> Array:
        return best_mean(self.values(pictures), pictures.sizes, _SCORED_PATCHES)

    def novelty(self, values: Array) -> Array:
        edge = max(self.limit, 1e-3)
        return novelty(values, _SURE * edge, edge)


def _axes(background: Pictures) -> Array:
    rows, ridge = background.flat, _RIDGE * len(background)
    is_few = len(rows) < rows.shape[1]
    energies, vectors = np.linalg.eigh(rows @ rows.T if is_few else rows.T @ rows)
    energies, vectors = np.maximum(energies[-_MOST_AXES:], 0), vectors[:, -_MOST_AXES:]
    axes: Array = (rows.T @ vectors if is_few else vectors * np.sqrt(energies)) / np.sqrt(
        energies + ridge
    )
    return axes
