"""Making a project stand alone: a reduced copy of each example, and the fit's embeddings."""

from collections.abc import Collection
from itertools import islice
from pathlib import Path

from fsl_desktop.engine.index import Index
from fsl_desktop.engine.lanes import Job, Lane
from fsl_desktop.errors import UnreadableImage
from fsl_desktop.images.decode import content_hash, decode, reduced_jpeg
from fsl_desktop.project.project import Project

COPY_SIZE = 512
_COPIES_A_STEP = 16
_EMBEDDINGS_A_STEP = 300


def reduced_copy(path: Path, content: str) -> bytes | None:
    """None if the file has gone, or holds another picture by now."""
    try:
        if content in ("", content_hash(path)):
            return reduced_jpeg(decode(path, COPY_SIZE).image, COPY_SIZE, 90)
    except UnreadableImage:
        pass
    return None


class Keeper:
    """For the owner's thread. It writes a little at a time, so that the window stays quick."""

    def __init__(self, project: Project, lane: Lane) -> None:
        self._project = project
        self._lane = lane
        self._copied: set[int] = project.store.keys("copies")
        self._to_copy: dict[int, None] = {}
        self._models = {key: row[0] for key, row in project.store.rows("embeddings")}
        self._to_write: dict[int, tuple[str, bytes] | None] = {}

    @property
    def busy(self) -> bool:
        return bool(self._to_copy or self._to_write or self._lane.busy("copies"))

    def consider(self, images: Collection[int]) -> None:
        decisions = self._project.decisions
        taught = (key for key in images if key in decisions and decisions[key].teaches)
        self._to_copy |= dict.fromkeys(key for key in taught if key not in self._copied)

    def keep(self, index: Index, images: Collection[int], only: bool) -> None:
        """Store these images' embeddings and, with `only`, no others."""
        if only:
            self._to_write = dict.fromkeys(self._models.keys() - images)
        for key in images:
            if key in index.vectors and self._models.get(key) != (model := index.model_of(key)):
                self._to_write[key] = (model, index.vectors[key].tobytes())

    def step(self) -> None:
        if self._to_copy and not self._lane.busy("copies"):
            self._start_copies()
        if rows := dict(islice(self._to_write.items(), _EMBEDDINGS_A_STEP)):
            self._project.write({"embeddings": rows})
            for key, row in rows.items():
                del self._to_write[key]
                if row:
                    self._models[key] = row[0]
                else:
                    self._models.pop(key, None)

    def _start_copies(self) -> None:
        files = {}
        for key in list(islice(self._to_copy, _COPIES_A_STEP)):
            del self._to_copy[key]
            image = self._project.images[key]
            if key not in self._copied and (path := self._project.file_of(image)):
                files[key] = path, image.content

        def make(job: Job) -> dict[int, tuple[bytes]]:
            copies = {}
            for key, (path, content) in files.items():
                job.check()
                if copy := reduced_copy(path, content):
                    copies[key] = (copy,)
            return copies

        self._lane.submit("copies", make, self._store)

    def _store(self, copies: dict[int, tuple[bytes]]) -> None:
        self._project.write({"copies": copies})
        self._copied.update(copies)
