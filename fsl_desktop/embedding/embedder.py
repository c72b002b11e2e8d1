"""Files to embeddings, through the cache."""

from collections import deque
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from fsl_desktop.embedding import devices
from fsl_desktop.embedding.backbones import MIN_SIZE, Backbone
from fsl_desktop.embedding.cache import space
from fsl_desktop.embedding.cache.blobs import BlobCache
from fsl_desktop.embedding.cache.store import (
    NO_ROW,
    EmbeddingStore,
    PictureFacts,
    frame_keys,
    keys_of,
)
from fsl_desktop.embedding.encoder import BackboneEncoder, Encoder, GpuFailed, Hardware
from fsl_desktop.errors import CacheDamaged, UnreadableImage
from fsl_desktop.media.content import HASHES, Source, content_hash
from fsl_desktop.media.decode import decode, reduced_jpeg, tones_for
from fsl_desktop.media.find import is_video
from fsl_desktop.media.framing import WHOLE, Region, fingerprint
from fsl_desktop.media.signature import is_blank, signature
from fsl_desktop.media.tones import NO_TONES, Tones
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.support.arrays import Array, chunks, ids
from fsl_desktop.support.progress import SILENT, Progress, Reporter, checked

THUMBNAIL_SIZE = 256
_TRIM_EVERY = 500  # new embeddings


class EmbeddingRequest(NamedTuple):
    source: Source
    region: Region = WHOLE
    tones: Tones = NO_TONES
    tag: Any = None  # the caller's own
    content: str = ""  # its hash, if that is known: a clip is slow to hash


class ClipFrames(NamedTuple):
    times: Array  # in seconds
    rows: Array  # in the store


@dataclass(slots=True)
class EmbeddingResult:
    request: EmbeddingRequest
    content: str = ""
    row: int = NO_ROW  # in the embedder's store, unless there is an error
    error: str = ""
    frames: ClipFrames | None = None  # of a clip, whose `row` is that of the middle one
    is_fresh: bool = False  # or else from the cache

    @property
    def rows(self) -> Array:
        """A picture's one, or all of a clip's."""
        return self.frames.rows if self.frames else ids([self.row])


@dataclass(slots=True)
class _Decoded:
    result: EmbeddingResult
    key: Array
    taken: str
    signature: Array
    is_blank: bool
    pixels: Array
    embedding: Embeddings | None = None
    time: float = 0.0  # this and the rest are for clips
    frames: int = 0
    has_gaps: bool = False


class Embedder:
    """Reads files into an encoder's store. Each is decoded, embedded and summarised on a thread.

    The model is loaded when the first picture misses the store. Making one finds the device and
    opens the store, so the window does that on a worker. After that it is safe on any thread.
    """

    def __init__(
        self, encoder: Encoder, reporter: Reporter = SILENT, thumbnails: BlobCache | None = None
    ) -> None:
        """`thumbnails` are for a window, which also reads the store again and again."""
        self.encoder = encoder
        self.runtime = encoder.runtime(reporter)
        self._thumbnails = thumbnails
        name = "-".join([encoder.key, *self.runtime])
        self.store = EmbeddingStore(name, encoder.shape, stays_mapped=bool(thumbnails))
        self._until_trim = 0

    def read(
        self, requests: Iterable[EmbeddingRequest], reporter: Reporter = SILENT
    ) -> Generator[EmbeddingResult, None, None]:
        """A result for each request, in order. Requests are drawn only a little ahead."""
        cores, source = devices.core_count(), iter(requests)
        ahead: deque[Future[EmbeddingResult | _Decoded]] = deque()
        pool = ThreadPoolExecutor(self.runtime.threads, "fsl-read")
        try:
            while True:
                batch = max(1, self.encoder.batch)
                wanted = 3 * batch + 2 * cores - len(ahead)
                ahead += (
                    pool.submit(self._prepare, r, reporter) for r in islice(source, max(wanted, 0))
                )
                if not ahead:
                    return
                ready = [ahead.popleft().result() for _ in range(batch) if ahead]
                if decoded := [each for each in ready if isinstance(each, _Decoded)]:
                    self._store(decoded, reporter)
                yield from (e.result if isinstance(e, _Decoded) else e for e in ready)
        finally:
            pool.shutdown(cancel_futures=True)

    def _prepare(self, request: EmbeddingRequest, reporter: Reporter) -> EmbeddingResult | _Decoded:
        try:
            if isinstance(request.source, Path) and is_video(request.source.name):
                return self._read_clip(request, request.source, reporter)
            with devices.A_CORE:
                found = self._decoded(request)
        except UnreadableImage as error:
            return EmbeddingResult(request, error=str(error))
        if isinstance(found, _Decoded) and self.encoder.batch:  # only `read`'s own thread loads it
            found.embedding = self.encoder.embed([found.pixels])
        return found

    def _decoded(self, request: EmbeddingRequest) -> EmbeddingResult | _Decoded:
        """Unless the store has it."""
        result = EmbeddingResult(request, content_hash(request.source))
        result.row = int(self.store.find(key := _key(result))[0])
        if result.row != NO_ROW:
            return result
        least = request.region.least_side(max(self.encoder.size, MIN_SIZE))
        picture = decode(request.source, least, request.tones)
        if self._thumbnails:
            thumbnail = reduced_jpeg(picture.image, THUMBNAIL_SIZE, 80)
            self._thumbnails.put(result.content + request.tones.key, thumbnail)
        return self._framed(result, key, picture.image, picture.taken)

    def _framed(
        self, result: EmbeddingResult, key: Array, image: Image.Image, taken: str
    ) -> _Decoded:
        pixels, its_signature = self.encoder.frame(image, result.request.region), signature(image)
        return _Decoded(result, key, taken, its_signature, is_blank(image, its_signature), pixels)

    def _read_clip(
        self, request: EmbeddingRequest, path: Path, reporter: Reporter
    ) -> EmbeddingResult:
        result = EmbeddingResult(request, request.content or content_hash(path))
        if (rows := self._stored_frames(result)) is None:
            self._store_frames(result, path, reporter)
            rows = self._stored_frames(result)
        assert rows is not None
        result.frames = ClipFrames(self.store.headers(rows)["time"].astype(float), rows)
        result.row = int(rows[len(rows) // 2])
        return result

    def _stored_frames(self, result: EmbeddingResult) -> Array | None:
        """Each frame says how many there are. None unless the store has them all."""
        if (first := self.store.find(frame_keys(_key(result), 1)))[0] == NO_ROW:
            return None
        count = int(self.store.headers(first)["frames"][0])
        rows = self.store.find(frame_keys(_key(result), count))
        return None if (rows == NO_ROW).any() else rows

    def _store_frames(self, result: EmbeddingResult, path: Path, reporter: Reporter) -> None:
        from fsl_desktop.media.video.clip import MOST_SAMPLES, Clip  # FFmpeg takes a moment to load

        self.encoder.load(reporter)
        keys, read, gaps = frame_keys(_key(result), MOST_SAMPLES), list[_Decoded](), 0
        with devices.A_CORE, closing(Clip(path)) as clip:
            for frame in clip.samples():
                reporter.check()
                gaps += frame is None
                if frame:
                    decoded = self._framed(result, keys[[len(read)]], frame.upright(), clip.taken)
                    read.append(replace(decoded, time=frame.time))
        if gaps > len(read) or not read:
            raise UnreadableImage("the video is damaged: most of it cannot be decoded")
        for part in checked(chunks(len(read), self.encoder.batch), reporter.check):
            self._embed(read[part])
        read = [replace(each, frames=len(read), has_gaps=gaps > 0) for each in read]
        self._store(read, reporter)

    def _embed(self, decoded: list[_Decoded]) -> None:
        embeddings = self.encoder.embed([each.pixels for each in decoded])
        for place, each in enumerate(decoded):
            each.embedding = embeddings[[place]]

    def _store(self, decoded: list[_Decoded], reporter: Reporter) -> None:
        if waiting := [each for each in decoded if each.embedding is None]:
            self.encoder.load(reporter)
            self._embed(waiting)
        rows = self.store.add(
            np.concatenate([each.key for each in decoded]),
            Embeddings.joined([each.embedding for each in decoded if each.embedding]),
            PictureFacts(
                np.array([fingerprint(each.pixels) for each in decoded]),
                np.array([each.signature for each in decoded]),
                np.array([each.taken for each in decoded], "datetime64[s]"),
                np.array([each.is_blank for each in decoded]),
                np.array([each.time for each in decoded]),
                np.array([each.frames for each in decoded]),
                np.array([each.has_gaps for each in decoded]),
            ),
        )
        for each, row in zip(decoded, rows.tolist(), strict=True):
            each.result.row, each.result.is_fresh = row, True
        self._until_trim -= len(rows)
        if self._until_trim < 0:
            self._until_trim = _TRIM_EVERY
            space.trim()


def _key(result: EmbeddingResult) -> Array:
    return keys_of(np.array([result.content], HASHES), result.request.region, result.request.tones)


def embed_files(
    backbone: Backbone, hardware: Hardware, paths: Sequence[Path], reporter: Reporter
) -> tuple[list[int], Embeddings]:
    """The places of the readable files, and their embeddings. The rest are reported."""
    embedder, rows = Embedder(BackboneEncoder(backbone, hardware), reporter), {}
    tones = tones_for(paths)
    try:
        requests = (EmbeddingRequest(path, WHOLE, tones.for_file(path.name)) for path in paths)
        for place, result in enumerate(embedder.read(requests, reporter)):
            reporter.check()
            reporter.report(Progress("Reading images", place + 1, len(paths)))
            if result.error:
                reporter.notify(f"Cannot read {paths[place]}: {result.error}")
            else:
                rows[place] = result.row
        return list(rows), embedder.store.embeddings(ids(rows.values()))
    except GpuFailed as failure:
        hardware = hardware.after(failure, reporter.notify)
    except CacheDamaged as damage:
        reporter.notify(str(damage))
    return embed_files(backbone, hardware, paths, reporter)
