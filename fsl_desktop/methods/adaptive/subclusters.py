"""Finding the subclusters of one class, each of which can have a prototype."""

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from fsl_desktop.support.arrays import Array, squared_distances

_MAX_SUBCLUSTERS = 5
_MAX_CLUSTERED = 120
_LEAST_GAIN = 0.05


def split(points: Array) -> Array:
    """Each point's subcluster, from 0. One, unless several bring left-out points clearly nearer."""
    single = np.zeros(len(points), int)
    if len(points) < 4:
        return single
    sample = points[np.linspace(0, len(points) - 1, min(len(points), _MAX_CLUSTERED)).astype(int)]
    distances = squared_distances(sample, sample)
    tree = hierarchy.ward(squareform(np.sqrt(distances), checks=False))
    best = np.zeros(len(sample), int)
    least = _left_out_distance(distances, best)
    for count in range(2, min(_MAX_SUBCLUSTERS, len(sample) // 2) + 1):
        clusters = np.unique(hierarchy.fcluster(tree, count, "maxclust"), return_inverse=True)[1]
        if (distance := _left_out_distance(distances, clusters)) < least * (1 - _LEAST_GAIN):
            best, least = clusters, distance
    if len(sample) == len(points):
        return best
    means = np.stack([sample[best == cluster].mean(0) for cluster in range(best.max() + 1)])
    return np.unique(squared_distances(points, means).argmin(1), return_inverse=True)[1]


def _left_out_distance(distances: Array, clusters: Array) -> float:
    """The mean squared distance from a point to the nearest mean that it has no part in."""
    members = np.eye(clusters.max() + 1)[clusters]
    counts = members.sum(0)
    average = distances @ members / counts
    to_means = average - (average * members).sum(0) / counts / 2
    own = np.where(counts > 1, to_means * (counts / np.maximum(counts - 1, 1)) ** 2, np.inf)
    return float(np.where(members > 0, own, to_means).min(1).mean())
