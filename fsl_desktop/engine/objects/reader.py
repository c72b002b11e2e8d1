"""Pictures to patches and to the embeddings of their crops, through the caches."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image

from fsl_desktop.embedding import backbones, devices
from fsl_desktop.embedding.cache import space
from fsl_desktop.embedding.cache.blobs import BlobCache
from fsl_desktop.embedding.encoder import BackboneEncoder, GpuFailed, Hardware
from fsl_desktop.embedding.patch_grid import PatchGrid, Tile, tiles_of
from fsl_desktop.errors import UnreadableImage
from fsl_desktop.media.content import content_hash
from fsl_desktop.media.decode import decode
from fsl_desktop.media.find import is_video
from fsl_desktop.media.tones import NO_TONES, Tones
from fsl_desktop.methods.objects.boxes import centres, sides
from fsl_desktop.support.arrays import Array, chunks
from fsl_desktop.support.progress import Reporter

Result = TypeVar("Result")
_CROP_SIDE, _CROP_MARGIN = 112, 1.2
_CROPS_HELD = 20_000
_TRIM_EVERY = 100_000_000  # bytes of new patches


@dataclass(eq=False)
class ObjectPicture:
    """It is decoded only when it is needed. Its methods raise UnreadableImage."""

    source: Path | Image.Image
    tones: Tones = NO_TONES
    content: str = ""  # its hash, if that is known
    _image: Image.Image | None = None
    _size: tuple[int, int] | None = None

    @property
    def key(self) -> str:
        """Empty for a picture in memory, which is not worth caching."""
        if isinstance(self.source, Path):
            self.content = self.content or content_hash(self.source)
        return self.content and self.content + self.tones.key

    @property
    def image(self) -> Image.Image:
        if isinstance(self.source, Image.Image):
            return self.source
        if is_video(self.source.name):
            raise UnreadableImage("objects are found in still pictures")
        image = self._image = self._image or decode(self.source, None, self.tones).image
        return image

    @property
    def size(self) -> tuple[int, int]:
        self._size = self._size or self.image.size
        return self._size

    def measure(self) -> tuple[int, int]:
        """Its size, without holding its pixels."""
        size = self.size
        self.release()
        return size

    def release(self) -> None:
        self._image = None


def object_backbone() -> backbones.Backbone:
    return backbones.resolve(look=backbones.CLOSE)


class ObjectReader:
    """The close look's network, on all cores for one picture. Safe on any thread."""

    def __init__(self, hardware: Hardware) -> None:
        self.backbone = object_backbone()
        self._encoder, self._cache = BackboneEncoder(self.backbone, hardware), BlobCache("patches")
        self._hardware, self.no_crops = hardware, np.zeros((0, self.backbone.shape.dimensions))
        self._crops: OrderedDict[tuple[str, bytes], Array] = OrderedDict()
        self._lock, self._until_trim = threading.Lock(), 0

    def close(self) -> None:
        self._cache.close()

    def grids(
        self, picture: ObjectPicture, grids: Sequence[tuple[int, int]], reporter: Reporter
    ) -> list[PatchGrid]:
        return self._on_any_device(partial(self._grids, picture, grids, reporter), reporter)

    def crops(self, picture: ObjectPicture, boxes: Array, reporter: Reporter) -> Array:
        return self._on_any_device(partial(self._embedded, picture, boxes, reporter), reporter)

    def _on_any_device(self, read: Callable[[], Result], reporter: Reporter) -> Result:
        """What the GPU gave still serves: the rounding to four bits is far coarser."""
        try:
            return read()
        except GpuFailed as failure:
            self._hardware = self._hardware.after(failure, reporter.notify)
            self._encoder = BackboneEncoder(self.backbone, self._hardware)
            return read()

    def _grids(
        self, picture: ObjectPicture, grids: Sequence[tuple[int, int]], reporter: Reporter
    ) -> list[PatchGrid]:
        runtime = self._encoder.runtime(reporter)
        model = f"{self._encoder.key} {runtime}"
        keys = {grid: picture.key and f"{model} {picture.key} {grid}" for grid in grids}
        packed = {grid: key and self._cache.get(key) for grid, key in keys.items()}
        if due := [(grid, tile) for grid in keys if not packed[grid] for tile in tiles_of(grid)]:
            self._encoder.load(reporter)
            image, start = picture.image, self.backbone.shape.dimensions

            def read(grid: tuple[int, int], tile: Tile) -> bytes:
                reporter.check()
                [row] = self._encoder.outputs([tile.pixels(image, grid)])
                return tile.packed(row[start:].reshape(*(len(each.read) for each in tile), -1))

            with ThreadPoolExecutor(runtime.threads, "fsl-patches") as pool:
                tiles = list(pool.map(read, *zip(*due, strict=True)))
            for grid in {grid for grid, _ in due}:
                packed[grid] = own = b"".join(
                    e for (g, _), e in zip(due, tiles, strict=True) if g == grid
                )
                self._keep(keys[grid], own)
        width = self.backbone.shape.patch_width
        return [PatchGrid(grid, width, packed[grid] or b"") for grid in grids]

    def _embedded(self, picture: ObjectPicture, boxes: Array, reporter: Reporter) -> Array:
        """Boxes are snapped to a lattice, so that one that moves a little is not read again."""
        shape, squares = self.backbone.shape, _squares(boxes, picture.size)
        keys = [(picture.key, each.tobytes()) for each in squares]
        matrix, due = np.zeros((len(boxes), shape.dimensions), np.float16), []
        with self._lock:
            for place, key in enumerate(keys):
                if key in self._crops:
                    self._crops.move_to_end(key)
                    matrix[place] = self._crops[key]
                else:
                    due.append(place)
        if due:
            self._encoder.load(reporter)
            image, size = picture.image, (_CROP_SIDE,) * 2

            def read(part: slice) -> None:
                reporter.check()
                cut = (
                    image.resize(size, Image.Resampling.BICUBIC, tuple(squares[e]))
                    for e in due[part]
                )
                matrix[due[part]] = self._encoder.outputs([*map(np.asarray, cut)])[
                    :, : shape.dimensions
                ]

            with ThreadPoolExecutor(devices.core_count(), "fsl-crops") as pool:
                list(pool.map(read, chunks(len(due), self._encoder.batch)))
        with self._lock:
            self._crops |= {keys[place]: matrix[place].copy() for place in due if picture.key}
            while len(self._crops) > _CROPS_HELD:
                self._crops.popitem(last=False)
        return matrix

    def _keep(self, key: str, packed: bytes) -> None:
        if key:
            self._cache.put(key, packed)
            self._until_trim -= len(packed)
        if self._until_trim < 0:
            self._until_trim = _TRIM_EVERY
            space.trim()


def _squares(boxes: Array, size: tuple[int, int]) -> Array:
    lengths = 2 ** (np.round(4 * np.log2(_CROP_MARGIN * sides(boxes).max(1, keepdims=True))) / 4)
    middles = np.round(centres(boxes) / (lengths / 8)) * lengths / 8
    squares: Array = np.c_[middles - lengths / 2, middles + lengths / 2].clip(0, size * 2)
    return squares
