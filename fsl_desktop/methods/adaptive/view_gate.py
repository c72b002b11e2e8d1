"""Weighing the views by the unlabelled folder, where there are too few labels to."""

import numpy as np

from fsl_desktop.methods.base import Prior
from fsl_desktop.methods.space import Space
from fsl_desktop.support.arrays import Array, unit

SIGNS = 4
_SAMPLE = 256
_LEAST_FOLDER = 4
_HALF_TRUSTED = 5  # images in the folder
_LITTLE_VARIETY = 0.09  # of a view's mean squared length
_MOST_SHIFT = 3.0


def gated_weights(
    space: Space, examples: Array, labels: Array, folder: Array, prior: Prior
) -> Array:
    if not prior.gate or len(folder) < _LEAST_FOLDER or not labels.any():
        return space.weights
    shifts = signs(space, examples, labels, folder[:_SAMPLE]) @ prior.gate - prior.gate_usual
    trust = len(folder) / (len(folder) + _HALF_TRUSTED)
    weights: Array = space.weights * np.exp(trust * shifts.clip(-_MOST_SHIFT, _MOST_SHIFT))
    weights /= weights.sum()
    return weights


def signs(space: Space, examples: Array, labels: Array, folder: Array) -> Array:
    """(views, SIGNS): what the folder shows of each view's worth, less the mean over the views.

    1. The margin: how much nearer its images are to their best class than to the second.
    2. The spread of their cosines. A view of few directions has wide margins by chance.
    3. Its agreement with the class token on which images are alike. Day and night also make
       clear clusters, but not the token's.
    4. Its variety. Where all images are the same in a view, what is left is noise.
    """
    points, taught = space.points(folder), space.points(examples)
    means = np.eye(labels.max() + 1, dtype=np.float32)[labels].T @ taught
    pairs, rows, likenesses = np.triu_indices(len(folder), 1), [], []
    for view in space.views:
        own, raw = unit(points[:, view]), folder[:, view].astype(np.float32)
        second, best = np.sort(own @ unit(means[:, view]).T, 1)[:, -2:].T
        likenesses.append(cosines := (own @ own.T)[pairs])
        variance = raw.var(0).sum()
        variety = variance / (variance + _LITTLE_VARIETY * np.square(raw.mean(0)).sum() + 1e-12)
        rows.append([(best - second).mean(), cosines.std(), variety])
    margin, spread, variety = np.log(np.maximum(rows, 1e-4)).T
    patterns = unit(np.array(likenesses) - np.mean(likenesses, 1, keepdims=True))
    agreement = patterns @ patterns[0]
    agreement[0] = agreement[1:].mean()
    found: Array = np.stack([margin, spread, agreement, variety], 1)
    found -= found.mean(0)
    return found
