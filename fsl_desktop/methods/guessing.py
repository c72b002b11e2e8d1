"""How the folder's images teach: as guessed examples, weighted and capped.

A classifier that compares whole pictures first smooths its guesses by label propagation.
"""

import numpy as np

from fsl_desktop.methods.base import Prior
from fsl_desktop.support.arrays import Array, one_hot, unit

_NEIGHBOURS = 5
_REACH_SAMPLE = 100  # as neighbours come nearer in a larger folder
_REACH_GROWTH = 0.22  # the power of the number of examples by which a class's mean comes nearer
_GUESS_WEIGHT = 0.6  # of a surely guessed image, against an example
_MOST = 8.0  # examples' worth that a class may borrow, so that corrections still move it


class Neighbours:
    """Links the folder's images to their nearest neighbours, examples among them."""

    def __init__(self, examples: Array, has: Array, folder: Array, prior: Prior) -> None:
        """`examples` and `folder` are points."""
        points = np.concatenate([examples, folder])
        likeness = points @ points.T
        np.fill_diagonal(likeness, -np.inf)
        neighbours = min(_NEIGHBOURS, len(points) - 1)
        nearest = np.argpartition(-likeness, neighbours - 1, axis=1)[:, :neighbours]
        chosen = np.zeros_like(likeness)
        np.put_along_axis(chosen, nearest, 1, 1)
        either = np.maximum(chosen, chosen.T)
        links = (chosen * chosen.T + prior.one_sided_link * either)[len(examples) :]
        links *= prior.neighbour_trust / (links.sum(1, keepdims=True) + 1)
        self._own_share = 1 - links.sum(1, keepdims=True)
        self._taught, self._links = links[:, : len(examples)] @ has, links[:, len(examples) :]

    def beliefs(self, probabilities: Array) -> Array:
        """The folder's, smoothed. Nothing here assumes that classes are of equal size."""
        beliefs = steady = self._own_share * probabilities + self._taught
        for _ in range(15):
            beliefs = steady + self._links @ beliefs
        smoothed: Array = beliefs
        return smoothed


def reach(examples: Array, has: Array, folder: Array) -> float:
    """How near the folder's images are to a class, against how near they are to each other.

    Where it is low, the folder clusters by something else, such as place or light, and its guesses
    would mislead.
    """
    folder = folder[:_REACH_SAMPLE]
    likeness = np.sort(folder @ folder.T, 1)[:, -_NEIGHBOURS - 1 : -1]
    best = (folder @ unit(has.T @ examples).T).max(1)
    return float(best.mean() / max(likeness.mean(), 1e-6) / has.sum(0).mean() ** _REACH_GROWTH)


def guess_weights(beliefs: Array) -> Array:
    """(n, classes): how much each image teaches as an example of its likeliest class."""
    weights = _GUESS_WEIGHT * beliefs**2 * one_hot(beliefs.argmax(1), beliefs.shape[1])
    limited: Array = weights * np.minimum(1, _MOST / np.maximum(weights.sum(0), 1e-9))
    return limited
