"""The embeddings that a project holds, by which it answers without its folders."""

from fsl_desktop.embedding.cache.packing import Packing
from fsl_desktop.embedding.encoder import Encoder
from fsl_desktop.project.project import Project
from fsl_desktop.support.arrays import ids


class KeptEmbeddings:
    """Those of one encoder, as they were when it was chosen. A labelled clip has one a frame.

    Format 1 did not mark the runtime. Such an embedding serves only where its file cannot be read.
    """

    def __init__(self, project: Project, encoder: Encoder) -> None:
        self._project, self.size = project, Packing(encoder.shape).size  # of one, in bytes
        self._by_runtime: dict[str, dict[int, tuple[str, bytes]]] = {}
        for item, key, runtime, region, vector in project.store.rows("embeddings"):
            is_whole = isinstance(vector, bytes) and vector and not len(vector) % self.size
            if key == encoder.key and is_whole and item in project.items:
                self._by_runtime.setdefault(runtime, {})[item] = region, vector
        self.items = ids({item for kept in self._by_runtime.values() for item in kept})
        self._unmarked_rows: dict[int, int] = {}

    def made_on(self, runtime: str) -> dict[int, bytes]:
        """By item. They are given once."""
        kept = self._by_runtime.pop(runtime, {})
        return {item: each[1] for item, each in kept.items() if each[0] == self._variant(item)}

    def unmarked(self, item: int) -> bytes | None:
        region, vector = self._by_runtime.get("", {}).get(item, (None, b""))
        return vector if region == self._variant(item).partition(" ")[0] else None

    def note_unmarked(self, item: int, row: int) -> None:
        self._unmarked_rows[item] = row

    def is_unmarked(self, item: int, row: int) -> bool:
        return self._unmarked_rows.get(item) == row

    def _variant(self, item: int) -> str:
        project = self._project
        key = project.items.file[item]
        region = project.folders[folder].region if (folder := project.files.folder[key]) else ""
        return region + project.tones.for_file(project.files.path[key]).key
