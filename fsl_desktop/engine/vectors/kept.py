"""The embeddings that a project holds, by which it answers without its folders."""

import numpy as np

from fsl_desktop.embedding.encoder import Encoder
from fsl_desktop.project.project import Project
from fsl_desktop.support.arrays import Array, ids


class KeptEmbeddings:
    """Those of one encoder, as they were when it was chosen.

    Format 1 did not mark the runtime. Such an embedding serves only where its file cannot be read.
    """

    def __init__(self, project: Project, encoder: Encoder) -> None:
        self._project, self._dimensions = project, encoder.dimensions
        self._by_runtime: dict[str, dict[int, tuple[str, bytes]]] = {}
        for item, key, runtime, region, vector in project.store.rows("embeddings"):
            is_whole = isinstance(vector, bytes) and len(vector) == 2 * encoder.dimensions
            if key == encoder.key and is_whole and item in project.items:
                self._by_runtime.setdefault(runtime, {})[item] = region, vector
        self.items = ids({item for kept in self._by_runtime.values() for item in kept})
        self._unmarked_rows: dict[int, int] = {}

    def made_on(self, runtime: str) -> tuple[Array, Array]:
        """Items, and their embeddings. They are given once."""
        kept = self._by_runtime.pop(runtime, {})
        usable = {item: each[1] for item, each in kept.items() if each[0] == self._variant(item)}
        vectors = np.frombuffer(b"".join(usable.values()), np.float16)
        return ids(usable), vectors.reshape(-1, self._dimensions)

    def unmarked(self, item: int) -> Array | None:
        region, vector = self._by_runtime.get("", {}).get(item, (None, b""))
        return (
            np.frombuffer(vector, np.float16)
            if region == self._variant(item).partition(" ")[0]
            else None
        )

    def note_unmarked(self, item: int, row: int) -> None:
        self._unmarked_rows[item] = row

    def is_unmarked(self, item: int, row: int) -> bool:
        return self._unmarked_rows.get(item) == row

    def _variant(self, item: int) -> str:
        project = self._project
        key = project.items.file[item]
        region = project.folders[folder].region if (folder := project.files.folder[key]) else ""
        return region + project.tones.for_file(project.files.path[key]).key
