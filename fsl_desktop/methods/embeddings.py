"""What a model makes of pictures: named views and, with the close look, segments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from array_api_compat import array_namespace

from fsl_desktop.methods.segments import Segments
from fsl_desktop.support.arrays import Array


class EmbeddingShape(NamedTuple):
    view_sizes: Mapping[str, int]  # by name, in order
    patch_width: int = 0  # of the segments; 0 where there are none

    @property
    def dimensions(self) -> int:
        return sum(self.view_sizes.values())

    @property
    def views(self) -> dict[str, slice]:
        ends = zip(self.view_sizes.items(), accumulate(self.view_sizes.values()), strict=True)
        return {name: slice(end - size, end) for (name, size), end in ends}


@dataclass(frozen=True, eq=False)
class Embeddings:
    """A row for each picture."""

    matrix: Array  # (n, dimensions): the views, side by side
    views: Mapping[str, slice] = field(default_factory=dict)
    segments: Segments | None = None

    @classmethod
    def of_network(cls, rows: Array, shape: EmbeddingShape, grid: Sequence[int]) -> "Embeddings":
        """From its output: the views, and then any patches. The ONNX export traces this."""
        xp, segments = array_namespace(rows), None
        if width := shape.patch_width:
            grids = rows[:, shape.dimensions :].reshape(len(rows), *grid, width)
            segments = Segments.joined([Segments.of(each) for each in grids])
        return cls(xp.astype(rows[:, : shape.dimensions], xp.float16), shape.views, segments)

    def __len__(self) -> int:
        return len(self.matrix)

    def __getitem__(self, places: Array | slice | list[int]) -> "Embeddings":
        segments = self.segments and self.segments[places]
        return Embeddings(self.matrix[places], self.views, segments)

    def view(self, name: str) -> Array:
        return self.matrix[:, self.views[name]]

    def beside(self, other: "Embeddings") -> "Embeddings":
        """With another model's views of the same pictures after its own."""
        start = self.matrix.shape[1]
        moved = {name: slice(start + e.start, start + e.stop) for name, e in other.views.items()}
        matrix = array_namespace(self.matrix).concat([self.matrix, other.matrix], axis=1)
        return Embeddings(matrix, {**self.views, **moved}, self.segments)

    def narrowed(self, dimensions: int) -> "Embeddings":
        """Only the views that lie within its first dimensions."""
        views = {name: each for name, each in self.views.items() if each.stop <= dimensions}
        return Embeddings(self.matrix[:, :dimensions], views, self.segments)

    @staticmethod
    def joined(parts: Sequence["Embeddings"]) -> "Embeddings":
        segments = [each.segments for each in parts if each.segments]
        return replace(
            parts[0],
            matrix=np.concatenate([each.matrix for each in parts]),
            segments=Segments.joined(segments) if segments else None,
        )
