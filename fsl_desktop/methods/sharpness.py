"""Fitting the softmax's sharpness to examples that were left out."""

import numpy as np

from fsl_desktop.methods.label_policy import ONE_LABEL
from fsl_desktop.support.arrays import Array, softmax


def log_sharpness(
    logits: Array, has: Array, spread: float, weights: Array | int = 1, worst_loss: float = np.inf
) -> float:
    """The log of the likeliest factor on the logits. `spread` is its deviation beforehand."""

    def cost(shift: float) -> float:
        losses = ONE_LABEL.loss(softmax(np.exp(shift) * logits.astype(float)), has)
        return float((weights * np.minimum(losses, worst_loss)).sum() + (shift / spread) ** 2 / 2)

    return float(min(spread * np.arange(-32, 33) / 4, key=cost))
