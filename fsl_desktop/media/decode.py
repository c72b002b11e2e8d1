"""The one decoder: any supported file to an upright 8-bit RGB picture. Safe on any thread."""

import io
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from fsl_desktop.errors import FslError, UnreadableImage, cause
from fsl_desktop.media.bands import Bands
from fsl_desktop.media.content import Source
from fsl_desktop.media.decoders import jpeg, others, png
from fsl_desktop.media.decoders.budget import MAX_PIXELS
from fsl_desktop.media.decoders.metadata import Metadata
from fsl_desktop.media.decoders.stored import Decoding, StoredPicture
from fsl_desktop.media.find import is_raw
from fsl_desktop.media.rendering import rendered
from fsl_desktop.media.tones import NO_TONES, Ranges, Tones, can_be_deep
from fsl_desktop.support.arrays import Array

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclass(frozen=True)
class Picture:
    image: Image.Image
    metadata: Metadata
    format: str
    is_as_stored: bool  # upright 8-bit colour or grey, with nothing to apply

    @property
    def taken(self) -> str:
        return self.metadata.taken


def decode(
    source: Source, least: int | None = None, tones: Tones = NO_TONES, name: str = ""
) -> Picture:
    """The first frame. A large one comes reduced, but with `least` pixels a side.

    Bytes need their file's `name` if they are camera RAW.
    """
    with _reading(source, least) as reading:
        pixels, metadata, kind = _stored(reading, source.name if isinstance(source, Path) else name)
        image = rendered(pixels, least, tones)
        if metadata.orientation in _TURNS:
            image = image.transpose(_TURNS[metadata.orientation])
        is_plain = not isinstance(pixels, Bands) and (
            pixels.mode in ("RGB", "L", "1", "P") and not pixels.has_transparency_data
        )
        if isinstance(pixels, Bands) or pixels.mode not in ("RGB", "RGBA"):
            metadata = metadata._replace(profile=b"")
        del pixels  # before its memory is given to another thread
        return Picture(image, metadata, kind, is_plain and metadata.orientation == 1)


def in_memory(picture: Image.Image | Array, tones: Tones) -> Image.Image:
    """A program's own picture, as its file would be read."""
    if isinstance(picture, np.ndarray):
        if picture.dtype != np.uint8 or picture.ndim != 3 or picture.shape[2] != 3:
            raise FslError(
                f"An array must be height × width × 3 (RGB) of uint8, not {picture.shape} of "
                f"{picture.dtype}."
            )
        picture = Image.fromarray(picture)
    if not min(picture.size):
        raise FslError("The picture has no pixels.")
    try:
        upright = ImageOps.exif_transpose(picture)
    except (OSError, ValueError, AssertionError) as error:  # Pillow reads a file only now
        raise UnreadableImage(str(error) or "its file was closed before it was read") from error
    is_deep = upright.mode.startswith(("I", "F"))
    return rendered(Bands(np.asarray(upright)[..., None]) if is_deep else upright, None, tones)


def measure(path: Path) -> tuple[str, Ranges] | None:
    """A deep picture's kind and its own ranges. None for one of eight bits."""
    with _reading(path, 512) as reading:
        head = _head(reading)
        if head.startswith(png.START) and not png.is_deep(head):
            return None
        if head.startswith(_TIFF_STARTS):
            from fsl_desktop.media.decoders import tiff

            if not tiff.is_deep(reading.file):
                return None
        pixels = _stored(reading, path.name).pixels
        if isinstance(pixels, Bands) and pixels.is_deep:
            return pixels.kind, pixels.own_ranges()
        return None


def tones_for(paths: Sequence[Path]) -> Tones:
    """From a sample of pictures that are in no project."""
    deep, measured = [path for path in paths if can_be_deep(path.name)], []
    for path in deep[:: 1 + len(deep) // 64]:
        with suppress(UnreadableImage):
            measured.append(measure(path))
    return Tones(NO_TONES.covering(filter(None, measured)))


def _head(reading: Decoding) -> bytes:
    reading.file.seek(0)
    head = reading.file.read(32)
    reading.file.seek(0)
    return head


def _stored(reading: Decoding, name: str) -> StoredPicture:
    """By what the file holds, since names lie. The libraries that few need are loaded late."""
    head = _head(reading)
    if head.startswith(jpeg.START):
        return jpeg.read(reading)
    if head.startswith(png.START):
        return png.read(reading)
    if is_raw(name):
        from fsl_desktop.media.decoders import raw

        return raw.read(reading)
    if head.startswith(_TIFF_STARTS):
        from fsl_desktop.media.decoders import tiff

        return tiff.read(reading)
    return others.read(reading)


@contextmanager
def _reading(source: Source, least: int | None) -> Iterator[Decoding]:
    """Any failure within the block becomes UnreadableImage."""
    try:
        with ExitStack() as held:
            if isinstance(source, Path) and source.exists() and not source.is_file():
                raise UnreadableImage("not a file")  # opening a pipe would wait for ever
            file: BinaryIO = io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")
            yield Decoding(held.enter_context(file), least, held)
    except UnreadableImage:
        raise
    except UnidentifiedImageError as error:
        raise UnreadableImage("not an image, or in a format that is not supported") from error
    except Image.DecompressionBombError as error:
        raise UnreadableImage(f"larger than {MAX_PIXELS // 10**6} megapixels") from error
    except MemoryError as error:
        raise UnreadableImage("there is not enough memory to decode it") from error
    except Exception as error:  # decoders raise nearly anything on damaged data
        raise UnreadableImage(cause(error)) from error


def reduced_jpeg(image: Image.Image, longest: int, quality: int) -> bytes:
    if max(image.size) > longest:
        scale = longest / max(image.size)
        size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
        image = image.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=quality, subsampling="4:4:4" if quality >= 90 else "4:2:0")
    return encoded.getvalue()
