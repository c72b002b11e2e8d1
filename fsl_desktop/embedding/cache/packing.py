"""An embedding as bytes. Projects hold these too, so the layout must not change."""

import numpy as np

from fsl_desktop.methods.embeddings import Embeddings, EmbeddingShape
from fsl_desktop.methods.segments import MOST_PATCHES, SEGMENTS, Segments
from fsl_desktop.support.arrays import Array


class Packing:
    """The matrix's row comes first, so that it can be read alone."""

    def __init__(self, shape: EmbeddingShape) -> None:
        self._views, width = shape.views, shape.patch_width
        segments = [
            ("means", "<f2", (width,)),
            ("scales", "<f2", (SEGMENTS, 1)),
            ("levels", "u1", (SEGMENTS, width // 2)),  # two in a byte
            ("grids", "u1", (2,)),
            ("patch_segments", "u1", (MOST_PATCHES,)),
        ] * bool(width)
        self._record = np.dtype([("matrix", "<f2", (shape.dimensions,)), *segments])
        self._segment_fields = [name for name, *_ in segments]
        self.size, self.matrix_size = self._record.itemsize, 2 * shape.dimensions

    def pack(self, embeddings: Embeddings) -> Array:
        """(n, size) bytes."""
        records = np.zeros(len(embeddings), self._record)
        records["matrix"] = embeddings.matrix
        if segments := embeddings.segments:
            low, high = np.split(segments.levels, 2, 2)
            for name, values in (vars(segments) | {"levels": low | high << 4}).items():
                records[name] = values
        return records[:, None].view(np.uint8)

    def unpack(self, packed: Array) -> Embeddings:
        records, segments = packed.view(self._record)[:, 0], None
        if fields := {name: records[name] for name in self._segment_fields}:
            levels = np.concatenate([fields["levels"] & 15, fields["levels"] >> 4], 2)
            segments = Segments(**fields | {"levels": levels})
        return Embeddings(records["matrix"], self._views, segments)
