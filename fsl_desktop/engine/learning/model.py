"""A fit with the networks behind it, for pictures that are not the project's. For any thread."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass

from PIL import Image

from fsl_desktop.embedding.embedder import Embedder, EmbeddingRequest, EmbeddingResult
from fsl_desktop.engine.learning.fit import Fit
from fsl_desktop.media.framing import Region
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.support.progress import Reporter


@dataclass(frozen=True)
class Model:
    fit: Fit
    embedder: Embedder
    tower: Embedder | None = None
    takes_all_cores: bool = True  # for a picture in memory

    def read(self, requests: Iterable[EmbeddingRequest], reporter: Reporter) -> list["ReadFile"]:
        """The tower reads only the files that need it."""
        files, doubtful = list[ReadFile](), deque[ReadFile]()

        def again(results: Iterable[EmbeddingResult]) -> Iterator[EmbeddingRequest]:
            for result in results:
                files.append(file := ReadFile(self, result))
                if self.tower and not result.error and self.needs_tower(file.parts):
                    doubtful.append(file)
                    yield result.request._replace(content=result.content)

        # Both at once, so that no core waits for the end of the first.
        with (
            closing(self.embedder.read(requests, reporter)) as first,
            closing((self.tower or self.embedder).read(again(first), reporter)) as second,
        ):
            for result in second:
                doubtful.popleft().by_tower = result
        return files

    def needs_tower(self, own: Embeddings) -> bool:
        return bool(self.tower and self.fit.classifier.needs_tower(own).any())

    def embed(self, picture: Image.Image, region: Region) -> Embeddings:
        own = self.embed_by(self.embedder, picture, region)
        if self.tower and self.needs_tower(own):
            return own.beside(self.embed_by(self.tower, picture, region))
        return own

    def embed_by(self, embedder: Embedder, picture: Image.Image, region: Region) -> Embeddings:
        encoder = embedder.encoder
        return encoder.embed([encoder.frame(picture, region)], self.takes_all_cores)


@dataclass
class ReadFile:
    model: Model
    result: EmbeddingResult
    by_tower: EmbeddingResult | None = None

    @property
    def parts(self) -> Embeddings:
        """A picture's one, or a clip's frames."""
        own, tower = self.model.embedder.store.embeddings(self.result.rows), self.model.tower
        # The file may have changed between the two readings.
        if tower and self.by_tower and self.by_tower.content == self.result.content:
            return own.beside(tower.store.embeddings(self.by_tower.rows))
        return own
