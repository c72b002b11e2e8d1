"""Label propagation: pseudo-labels from the unlabelled folder, where a class has few examples."""

import numpy as np

from fsl_desktop.support.arrays import Array, softmax

_NEIGHBOURS = 5
_ONE_SIDED = 0.1  # the weight of a link that only one of two images would make
_TRUST = 0.8  # in the neighbours, against an image's own scores
_SHARPNESS = 8.0
_PSEUDO_LABEL_WEIGHT = 0.6  # of a surely guessed image, against an example
_MOST = 8.0  # examples' worth that a prototype may borrow, so that corrections still move it


def propagate_labels(links: Array, members: Array, closeness: Array) -> tuple[Array, Array]:
    """Each folder image's prototype and weight, after smoothing over its nearest neighbours.

    `links` go from the folder to the examples and then the folder. Nothing here assumes that
    classes are of equal size.
    """
    count = len(members)
    own = softmax(_SHARPNESS * closeness) * (1 - links.sum(1, keepdims=True))
    steady = own + links[:, :count] @ np.eye(closeness.shape[1], dtype=np.float32)[members]
    beliefs = steady
    for _ in range(15):
        beliefs = steady + links[:, count:] @ beliefs
    guesses = beliefs.argmax(1)
    weights = _PSEUDO_LABEL_WEIGHT * beliefs.max(1) ** 2
    totals = np.bincount(guesses, weights)[guesses]
    return guesses, weights * np.minimum(1, _MOST / np.maximum(totals, 1e-9))


def neighbour_links(points: Array) -> Array:
    likeness = points @ points.T
    np.fill_diagonal(likeness, -np.inf)
    neighbours = min(_NEIGHBOURS, len(points) - 1)
    nearest = np.argpartition(-likeness, neighbours - 1, axis=1)[:, :neighbours]
    chosen = np.zeros_like(likeness)
    np.put_along_axis(chosen, nearest, 1, 1)
    links: Array = chosen * chosen.T + _ONE_SIDED * np.maximum(chosen, chosen.T)
    links *= _TRUST / (links.sum(1, keepdims=True) + 1)
    return links
