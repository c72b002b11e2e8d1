"""The embeddings that a project holds, by which it answers without its folders."""

from collections.abc import Callable

import numpy as np

from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.cache.packing import Packing
from fsl_desktop.embedding.checkpoints import IMAGE_TEXT
from fsl_desktop.embedding.encoder import Encoder
from fsl_desktop.embedding.tower import PLAIN_TOWER
from fsl_desktop.project import model_choice
from fsl_desktop.project.project import Project
from fsl_desktop.support.arrays import ids

_EARLIER_CPU = "cpu int8"


class KeptEmbeddings:
    """Those of one encoder, as they were when it was chosen. A labelled clip has one a frame.

    Format 1 did not mark the runtime. Earlier releases rounded otherwise on the CPU, and their
    close look did not even out the light. Such an *unmarked* embedding serves only where its file
    cannot be read.
    """

    def __init__(self, project: Project, backbone: Backbone, encoder: Encoder) -> None:
        self._project, self.size = project, Packing(encoder.shape).size  # of one, in bytes
        self._by_runtime: dict[str, dict[int, tuple[str, bytes]]] = {}
        parts = _parts_of_joined(project, backbone)
        if backbone.is_close:
            parts[backbone.key_with("")] = bytes
        for item, key, runtime, region, vector in project.store.rows("embeddings"):
            runtime = "" if runtime == _EARLIER_CPU else runtime
            if key in parts and isinstance(vector, bytes):
                key, vector = encoder.key, parts[key](vector)
                runtime = "" if backbone.is_close else runtime
            # Earlier releases could store zeros, from a cache that was cut short.
            is_whole = isinstance(vector, bytes) and any(vector) and not len(vector) % self.size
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
        variant = self._variant(item)
        return vector if region in (variant, variant.partition(" ")[0]) else None

    def note_unmarked(self, item: int, row: int) -> None:
        self._unmarked_rows[item] = row

    def is_unmarked(self, item: int, row: int) -> bool:
        return self._unmarked_rows.get(item) == row

    def _variant(self, item: int) -> str:
        project = self._project
        key = project.items.file[item]
        region = project.folders[folder].region if (folder := project.files.folder[key]) else ""
        return region + project.tones.for_file(project.files.path[key]).key


def _parts_of_joined(project: Project, backbone: Backbone) -> dict[str, Callable[[bytes], bytes]]:
    """Earlier releases kept a project with words as one row: the backbone's views, the tower's,
    and any segments. By that row's key, this gives the function that cuts out one model's part.
    """
    own = model_choice.backbone(project)
    if backbone.key not in (own.key, PLAIN_TOWER.key):
        return {}
    first, tower = Packing(own.shape), Packing(PLAIN_TOWER.shape)
    is_towers = np.zeros(first.size + tower.size, bool)
    is_towers[first.matrix_size :][: tower.size] = True

    def part(joined: bytes) -> bytes:
        if len(joined) % len(is_towers):
            return b""
        rows = np.frombuffer(joined, np.uint8).reshape(-1, len(is_towers))
        return rows[:, is_towers == (backbone.key == PLAIN_TOWER.key)].tobytes()

    return {own.key_with(f" {IMAGE_TEXT.revision}"): part}
