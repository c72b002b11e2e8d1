"""PNG. Pillow gets only the pixels' chunks, so damaged or large metadata cannot stop it."""

import io
import struct
from contextlib import suppress
from typing import Any

from PIL import Image
from PIL.PngImagePlugin import PngStream

from fsl_desktop.media.decoders import others
from fsl_desktop.media.decoders.metadata import Metadata
from fsl_desktop.media.decoders.stored import Decoding, StoredPicture

START = b"\x89PNG\r\n\x1a\n"
_END = b"\0\0\0\0IEND\xaeB`\x82"
_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT")
_METADATA_CHUNKS = (b"eXIf", b"iTXt", b"tEXt", b"zTXt")
_DEPTH_AT = 24
_MOST_CHUNKS, _MOST_DESCRIBING = 1_000_000, 100


def is_deep(head: bytes) -> bool:
    return head[_DEPTH_AT : _DEPTH_AT + 1] == b"\x10"


def read(reading: Decoding) -> StoredPicture:
    data, metadata = _split(reading.whole_file())
    image = Image.open(io.BytesIO(data), formats=["PNG"])
    if is_deep(data) and image.mode in ("RGB", "RGBA"):
        return StoredPicture(others.deep_colour(image, data, reading), metadata, "PNG")
    return StoredPicture(others.loaded(image, reading), metadata, "PNG")


def _split(data: bytes) -> tuple[bytes, Metadata]:
    whole, at, described = memoryview(data), len(START), list[bytes]()
    kept: list[bytes | memoryview] = [START]
    for _ in range(_MOST_CHUNKS):
        if at + 8 > len(data) or data[at + 4 : at + 8] == b"IEND":
            break
        size, kind = struct.unpack_from(">I4s", data, at)
        chunk, at = whole[at : at + size + 12], at + size + 12
        if kind in _PIXEL_CHUNKS:
            kept.append(chunk)
        elif kind in _METADATA_CHUNKS:
            described.append(bytes(chunk))
    return b"".join([*kept, _END]), _metadata(described[:_MOST_DESCRIBING])


def _metadata(chunks: list[bytes]) -> Metadata:
    info: dict[Any, Any] = {}
    for chunk in chunks:
        with suppress(Exception):  # Pillow raises nearly anything on a damaged one
            stream = PngStream(io.BytesIO(chunk[8:]))
            stream.call(chunk[4:8], 0, len(chunk) - 12)
            info |= stream.im_info
    exif = info.get("exif", b"")
    with suppress(ValueError):  # as ImageMagick and older editors write it: a title, then digits
        exif = exif or bytes.fromhex("".join(info.get("Raw profile type exif", "").split()[2:]))
    return Metadata.of(exif if isinstance(exif, bytes) else b"", info.get("xmp", b""))
