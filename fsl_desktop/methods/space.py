"""The space in which a project's embeddings are compared."""

from dataclasses import dataclass
from functools import cached_property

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
        views, gains = self._centred(matrix)
        scaled = [view * gains[:, :, place] for place, view in enumerate(views)]
        points: Array = array_namespace(matrix).concat(scaled, axis=1)
        return points

    def project(self, matrix: Array, directions: Array) -> Array:
        """`points(matrix) @ directions`. Scaling each view after the product is quicker."""
        views, gains = self._centred(matrix)
        pairs = zip(views, self.views, strict=True)
        parts = [view @ constant(directions[own], view) for view, own in pairs]
        products: Array = gains @ array_namespace(matrix).stack(parts, axis=1)
        return products[:, 0]

    def _centred(self, matrix: Array) -> tuple[list[Array], Array]:
        """The views, and the (n, 1, views) factors that give them their lengths."""
        xp, centred = array_namespace(matrix), as_float32(matrix[:, : len(self.centre)])
        centred -= constant(self.centre, centred)
        views = [centred[:, own] for own in self.views]
        squared = xp.concat([view[:, None] @ view[..., None] for view in views], axis=2)
        return views, xp.sqrt(constant(self.weights, centred) / (squared + 1e-12))
