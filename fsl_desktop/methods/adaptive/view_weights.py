"""Adapting the weights of the views to one project's labels."""

import numpy as np

from fsl_desktop.methods.folds import balanced
from fsl_desktop.methods.space import Space
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.progress import Check

MAX_LABELS = 400
_STEPS = 6
_NOISE = 0.1


def adapted_weights(
    space: Space, embeddings: Array, labels: Array, pull: float, check: Check
) -> Array:
    """A few steps up the Gaussian-process marginal likelihood, from `space.weights`."""
    chosen = balanced(labels, MAX_LABELS, np.unique(labels)[: MAX_LABELS // 8])
    points, labels = space.points(embeddings[chosen]), labels[chosen]
    targets = (labels[:, None] == np.unique(labels)).astype(np.float32)
    count, ways = targets.shape
    if ways < 2 or count <= ways:
        return space.weights
    targets -= targets.mean(0)
    kernels = np.stack([points[:, view] @ points[:, view].T for view in space.views])
    shifts, weights = np.zeros(len(kernels)), space.weights
    for _ in range(_STEPS):
        check()
        gains = (weights / space.weights).astype(np.float32)
        inverse = np.linalg.inv(
            np.tensordot(gains, kernels, 1) + _NOISE * (np.eye(count, dtype=np.float32) + 1)
        )
        solved = inverse @ targets
        # The kernel's overall scale is set to its best value, so only the mixture is judged.
        sensitivity = count / (solved * targets).sum() * solved @ solved.T - inverse
        slope = gains * np.tensordot(kernels, sensitivity.astype(np.float32), 2) / 2
        slope -= weights * slope.sum()
        shifts += (slope - pull * shifts) / (pull + count * weights / 4)
        weights = space.weights * np.exp(np.clip(shifts, -4, 4))
        weights /= weights.sum()
    return weights
