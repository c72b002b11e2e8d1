"""What a model makes of pictures: named views and, with the close look, segments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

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

    def __len__(self) -> int:
        return len(self.matrix)

    def __getitem__(self, places: Array | slice | list[int]) -> "Embeddings":
        segments = self.segments and self.segments[places]
        return Embeddings(self.matrix[places], self.views, segments)

    def view(self, name: str) -> Array:
        return self.matrix[:, self.views[name]]

    @staticmethod
    def joined(parts: Sequence["Embeddings"]) -> "Embeddings":
        segments = [each.segments for each in parts if each.segments]
        return replace(
            parts[0],
            matrix=np.concatenate([each.matrix for each in parts]),
            segments=Segments.joined(segments) if segments else None,
        )
