"""Making a project stand alone: a reduced copy of each example, and the fit's embeddings."""

from itertools import islice
from pathlib import Path

from fsl_desktop.engine.jobs.workers import Job, Worker
from fsl_desktop.engine.vectors.item_embeddings import ItemEmbeddings
from fsl_desktop.errors import UnreadableImage
from fsl_desktop.media.content import content_hash
from fsl_desktop.media.decode import decode, reduced_jpeg
from fsl_desktop.media.find import is_video
from fsl_desktop.media.tones import Tones
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import EmbeddingKey
from fsl_desktop.project.sources import COPY_SIZE
from fsl_desktop.support.arrays import Array

_COPIES_A_STEP = 16
_EMBEDDINGS_A_STEP = 300


def reduced_copy(path: Path, content: str, tones: Tones) -> bytes | None:
    """None if the file has gone, or holds another picture by now."""
    try:
        if not is_video(path.name) and content in ("", content_hash(path)):
            return reduced_jpeg(decode(path, COPY_SIZE, tones).image, COPY_SIZE, 90)
    except UnreadableImage:
        pass
    return None


class ExampleArchiver:
    """For the owner's thread. It writes a little at a time, so that the window stays quick."""

    def __init__(self, project: Project, worker: Worker) -> None:
        self._project = project
        self._worker = worker
        self._copied: set[int] = project.store.keys("copies")
        self._to_copy: dict[int, None] = {}
        self._under_way: list[int] = []
        stored = project.store.rows("embeddings")
        self._stored = {EmbeddingKey(*row[:3]): hash(row[3:]) for row in stored}
        self._compared: dict[EmbeddingKey, object] = {}  # to this row of this store
        self._to_write: dict[EmbeddingKey, tuple[str, bytes] | None] = {}

    @property
    def busy(self) -> bool:
        return bool(self._to_copy or self._to_write or self._worker.busy("copies"))

    def consider(self, examples: Array) -> None:
        self._to_copy |= dict.fromkeys(key for key in examples.tolist() if key not in self._copied)

    def copy_again(self, examples: Array) -> None:
        """They look different now. The old copy stays until there is a new one."""
        self._worker.cancel("copies")
        self._copied -= set(examples.tolist())
        self._to_copy |= dict.fromkeys([*examples.tolist(), *self._under_way])

    def keep(self, models: list[ItemEmbeddings], items: Array, only: bool) -> None:
        """Store these items' embeddings and, with `only`, no others. An example keeps all parts."""
        project = self._project
        sources = {each.reader.encoder.key: each.vectors for each in models}
        keys = {
            each.key_in_project(item)
            for each in models
            for item in items[each.are_embedded(items)].tolist()
        }
        if only:
            self._to_write = {
                key: row for key, row in self._to_write.items() if key in keys and row
            }
            # A clip has no reduced copy. Once its file has gone, these rows are all there is of it.
            replaced = (
                k
                for k in self._stored.keys() - keys
                if all(k.item in each for each in sources.values()) or not self._is_example(k)
            )
            self._to_write |= dict.fromkeys(replaced)
            self._compared = {key: self._compared[key] for key in keys & self._compared.keys()}
        for key in keys:
            vectors = sources[key.encoder]
            frames = vectors.clips.get(key.item) if self._is_example(key) else None
            rows = frames.rows if frames else vectors.rows[[key.item]]
            if self._compared.get(key) != (place := (id(vectors.store), rows.tobytes())):
                self._compared[key] = place
                variant = project.variant_of(project.file_of(key.item))
                row = variant, vectors.store.packed(rows).tobytes()
                self._to_write.pop(key, None)
                if self._stored.get(key) != hash(row):
                    self._to_write[key] = row

    def _is_example(self, key: EmbeddingKey) -> bool:
        return key.item in self._project.decisions and self._project.decisions[key.item].is_example

    def step(self) -> None:
        if self._to_copy and not self._worker.busy("copies"):
            self._start_copies()
        if rows := dict(islice(self._to_write.items(), _EMBEDDINGS_A_STEP)):
            self._project.write({"embeddings": rows})
            for key, row in rows.items():
                del self._to_write[key]
                if row:
                    self._stored[key] = hash(row)
                else:
                    self._stored.pop(key, None)

    def _start_copies(self) -> None:
        files = {}
        for key in list(islice(self._to_copy, _COPIES_A_STEP)):
            del self._to_copy[key]
            file = self._project.file_of(key)
            if key not in self._copied and (path := self._project.path_of(file)):
                files[key] = path, file.content, self._project.tones_of(file)

        def make(job: Job) -> dict[int, tuple[bytes]]:
            copies = {}
            for key, source in files.items():
                job.check()
                if copy := reduced_copy(*source):
                    copies[key] = (copy,)
            return copies

        self._under_way = list(files)
        self._worker.submit("copies", make, self._store)

    def _store(self, copies: dict[int, tuple[bytes]]) -> None:
        self._project.write({"copies": copies})
        self._copied.update(copies)
