"""The space in which a project's embeddings are compared."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from array_api_compat import array_namespace

from fsl_desktop.support.arrays import Array, as_float32, constant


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

    def points(self, matrix: Array) -> Array:
        """From (n, dimensions) raw views. Those of another model may follow them."""
        scaled = [view * gain for view, gain in self._centred(matrix)]
        points: Array = array_namespace(matrix).concat(scaled, axis=1)
        return points

    def project(self, matrix: Array, directions: Array) -> Array:
        """`points(matrix) @ directions`. Scaling each view after the product is quicker."""
        pairs = zip(self._centred(matrix), self.views, strict=True)
        parts = (view @ constant(directions[own], view) * gain for (view, gain), own in pairs)
        products: Array = reduce(operator.iadd, parts)
        return products

    def _centred(self, matrix: Array) -> Iterator[tuple[Array, Array]]:
        """Each view, and the column of factors that gives it its length. In turn, for the cache."""
        xp, centre = array_namespace(matrix), constant(self.centre, matrix)
        for own, weight in zip(self.views, self.weights.tolist(), strict=True):
            view = as_float32(matrix[:, own])
            view -= centre[own]
            yield view, xp.sqrt(weight / ((view[:, None] @ view[..., None])[:, 0] + 1e-12))
