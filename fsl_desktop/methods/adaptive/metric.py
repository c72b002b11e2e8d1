"""Prototypes under the examples' own metric.

The distance is squared Euclidean after whitening by the pooled within-class scatter. Every class
shares that metric, so an image's own length cancels and its scores are linear in the image.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fsl_desktop.methods.base import Prior
from fsl_desktop.support.arrays import Array, constant, ridge_solve


@dataclass(frozen=True)
class Prototypes:
    directions: Array  # (classes, d): the means, whitened twice
    offsets: Array  # (classes,)
    spread: float  # the mean squared length of a prototype

    def closeness(self, products: Array) -> Array:
        """How much nearer each prototype is than the centre, from products with the directions."""
        closeness: Array = 2 * products + constant(self.offsets, products)
        return closeness

    def closeness_of(self, points: Array) -> Array:
        return self.closeness(points @ self.directions.T)


def fit_prototypes(
    points: Array, labels: Array, prior: Prior, weights: Array | None = None
) -> Prototypes:
    weights = np.ones(len(points), np.float32) if weights is None else weights.astype(np.float32)
    totals = np.bincount(labels, weights)
    shares = (weights / totals[labels]).astype(np.float32)
    means = sparse.csr_array((shares, (labels, np.arange(len(points))))) @ points
    residuals = (points - means[labels]) * np.sqrt(weights)[:, None]
    sampled = np.flatnonzero((shares < 0.99) & (weights >= 1))
    sampled = sampled[:: 1 + len(sampled) // 128]
    whitened = _whitened(np.concatenate([means, residuals[sampled]]), residuals, prior.shrinkage)
    directions, whitened = np.split(whitened, [len(means)])
    lengths = np.einsum("pd,pd->p", directions, means)
    leverage = np.einsum("nd,nd->n", whitened, residuals[sampled]) / prior.shrinkage
    noise = prior.shrinkage * _left_out_length(leverage / (1 - shares[sampled]))
    # A mean of few examples is noisy, so it looks too far from everything and the well-taught
    # class would win.
    offsets = prior.noise_share * noise * np.bincount(labels, shares**2) - lengths
    return Prototypes(directions, offsets.astype(np.float32), float(lengths.mean()))


def _whitened(rows: Array, residuals: Array, shrinkage: float) -> Array:
    """rows (I + scatter / shrinkage)⁻¹, solved in whichever is smaller, examples or dimensions."""
    if len(residuals) > residuals.shape[1]:
        return shrinkage * ridge_solve(residuals.T @ residuals, shrinkage, rows.T).T
    solved = ridge_solve(residuals @ residuals.T, shrinkage, residuals @ rows.T)
    whitened: Array = rows - solved.T @ residuals
    return whitened


def _left_out_length(leverage: Array) -> float:
    """A residual's mean squared length, had it been left out of its mean and of the scatter."""
    return float(np.mean(leverage / np.maximum(1 - leverage, 1e-4))) if len(leverage) else 0.0
