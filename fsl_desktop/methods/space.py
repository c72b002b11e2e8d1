"""The space in which a project's embeddings are compared."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fsl_desktop.support.arrays import Array, as_float32


@dataclass(frozen=True)
class Space:
    """Each view is centred on the project's images, scaled to unit length, and weighted."""

    centre: Array
    sizes: tuple[int, ...]
    weights: Array  # sum to one, so that points have unit length

    @cached_property
    def views(self) -> list[slice]:
        ends = np.cumsum(self.sizes)
        return [slice(end - size, end) for end, size in zip(ends, self.sizes, strict=True)]

    def points(self, embeddings: Array) -> Array:
        """(n, dimensions) raw views to points. Whatever follows the views is left out."""
        points = as_float32(embeddings[..., : len(self.centre)])
        points -= self.centre
        for view, weight in zip(self.views, self.weights, strict=True):
            part = points[:, view]
            squared = np.maximum(np.vecdot(part, part), 1e-12)
            part *= np.sqrt(np.float32(weight) / squared)[:, None]
        return points

    def project(self, embeddings: Array, matrix: Array) -> Array:
        """`points(embeddings) @ matrix`. Scaling each view after the product is quicker."""
        centred = as_float32(embeddings[:, : len(self.centre)])
        centred -= self.centre
        squared = np.empty((len(self.sizes), len(centred)), np.float32)
        parts = np.empty((*squared.shape, matrix.shape[1]), np.float32)
        for place, view in enumerate(self.views):
            np.vecdot(centred[:, view], centred[:, view], out=squared[place])
            np.matmul(centred[:, view], matrix[view], out=parts[place])
        gains = np.sqrt(self.weights.astype(np.float32)[:, None] / np.maximum(squared, 1e-12))
        products: Array = np.einsum("vn,vnk->nk", gains, parts)
        return products
