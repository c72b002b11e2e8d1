"""Laying images out in two dimensions, and placing later ones among them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np

from fsl_desktop.support.arrays import Array, chunks, squared_distances, unit

DIMENSIONS = 50
MAX_LAID_OUT = 20_000
LEAST_FOR_TSNE = 30 if find_spec("openTSNE") else math.inf  # it has no wheel for some systems
_NEIGHBOURS = 4


def principal_axes(points: Array) -> Array:
    """(d, at most DIMENSIONS), by subspace iteration: a full SVD would take seconds."""
    centred = points - points.mean(0)
    axes = np.random.default_rng(0).standard_normal((points.shape[1], DIMENSIONS + 10), np.float32)
    for _ in range(3):
        axes = centred.T @ np.linalg.qr(centred @ axes)[0]
    found: Array = np.linalg.svd(axes, full_matrices=False)[0][:, :DIMENSIONS]
    return np.pad(found, ((0, 0), (0, max(0, 2 - found.shape[1]))))


def tsne(reduced: Array) -> Iterator[Array]:
    """For a helper process, since openTSNE holds the GIL."""
    from openTSNE import TSNE

    perplexity = min(30, len(reduced) / 10)
    # Exact copies would make the start degenerate.
    points = unit(reduced) + np.random.default_rng(0).normal(0, 1e-4, reduced.shape)
    yield np.asarray(
        TSNE(perplexity=perplexity, n_iter=350, random_state=0).fit(points), np.float32
    )


@dataclass(frozen=True, eq=False)
class Layout:
    """Without anchors it is the plain projection on the first two axes."""

    reduce: Callable[[Array], Array]  # raw embeddings to (n, DIMENSIONS)
    anchors: Array | None = None  # the unit reduced points that were laid out
    positions: Array | None = None

    def place(self, embeddings: Array) -> Array:
        """(n, 2). Nothing that is placed already moves."""
        reduced = self.reduce(embeddings)
        if self.anchors is None or self.positions is None:
            return reduced[:, :2]
        placed = np.zeros((len(reduced), 2), np.float32)
        for part in chunks(len(reduced), 256):
            distances = squared_distances(unit(reduced[part]), self.anchors)
            nearest = np.argpartition(distances, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
            around = self.positions[nearest]
            # The median keeps a point from landing in the void between two clusters.
            gaps = np.linalg.norm(around - np.median(around, 1, keepdims=True), axis=2)
            near = gaps <= 2 * np.median(gaps, 1, keepdims=True) + 1e-6
            weights = near / (np.take_along_axis(distances, nearest, 1) + 1e-3) ** 2
            placed[part] = np.einsum("nk,nkd->nd", weights / weights.sum(1, keepdims=True), around)
        return placed
