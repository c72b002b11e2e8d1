"""Prototypes under the examples' own metric.

The distance is squared Euclidean after whitening by the pooled within-class scatter. Every class
shares that metric, so an image's own length cancels and its scores are linear in the image.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from fsl_desktop.arrays import Array
from fsl_desktop.methods.base import Prior


@dataclass(frozen=True)
class Prototypes:
    directions: Array  # (prototypes, d): the means, whitened twice
    offsets: Array  # (prototypes,)
    classes: Array  # (prototypes,) ascending
    spread: float  # the mean squared length of a prototype

    def each_closeness(self, points: Array) -> Array:
        scores: Array = 2 * (points @ self.directions.T) + self.offsets
        return scores

    def closeness(self, points: Array) -> Array:
        """(n, classes): how much nearer each class's nearest prototype is than the centre."""
        starts = np.flatnonzero(np.diff(self.classes, prepend=-1))
        best: Array = np.maximum.reduceat(self.each_closeness(points), starts, axis=1)
        return best


def fit_prototypes(
    points: Array, members: Array, classes: Array, prior: Prior, weights: Array | None = None
) -> Prototypes:
    """`members` is each point's prototype, and `classes` each prototype's class."""
    weights = np.ones(len(points), np.float32) if weights is None else weights.astype(np.float32)
    totals = np.bincount(members, weights)
    shares = (weights / totals[members]).astype(np.float32)
    means = sparse.csr_array((shares, (members, np.arange(len(points))))) @ points
    residuals = (points - means[members]) * np.sqrt(weights)[:, None]
    whitening = _Whitening(residuals, prior.shrinkage)
    directions = whitening.apply(means)
    lengths = np.einsum("pd,pd->p", directions, means)
    noise = whitening.noise(shares, weights)
    # A mean of few examples is noisy, so it looks too far from everything and the well-taught
    # class would win.
    offsets = prior.noise_share * noise * np.bincount(members, shares**2) - lengths
    return Prototypes(directions, offsets.astype(np.float32), classes, float(lengths.mean()))


class _Whitening:
    """(I + scatter / shrinkage)⁻¹, solved in whichever is smaller, examples or dimensions."""

    def __init__(self, residuals: Array, shrinkage: float) -> None:
        self._residuals, self._shrinkage = residuals, shrinkage
        self._by_example = len(residuals) <= residuals.shape[1]
        gram = residuals @ residuals.T if self._by_example else residuals.T @ residuals
        gram[np.diag_indices_from(gram)] += shrinkage
        self._factor = linalg.cholesky(gram, lower=True, check_finite=False)

    def _solve(self, columns: Array) -> Array:
        solved: Array = linalg.cho_solve((self._factor, True), columns, check_finite=False)
        return solved

    def apply(self, rows: Array) -> Array:
        if not self._by_example:
            return self._shrinkage * self._solve(rows.T).T
        whitened: Array = rows - self._solve(self._residuals @ rows.T).T @ self._residuals
        return whitened

    def noise(self, shares: Array, weights: Array) -> float:
        """A residual's mean squared length, had it been left out of its mean and of the scatter."""
        rows = np.flatnonzero((shares < 0.99) & (weights >= 1))
        rows = rows[:: 1 + len(rows) // 128]
        if not len(rows):
            return 0.0
        residuals = self._residuals[rows]
        leverage = np.einsum("nd,nd->n", self.apply(residuals), residuals) / self._shrinkage
        leverage /= 1 - shares[rows]
        return float(self._shrinkage * np.mean(leverage / np.maximum(1 - leverage, 1e-4)))
