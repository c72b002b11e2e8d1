"""PNG. Pillow gets only the pixels' chunks, so damaged or large metadata cannot stop it."""

import io
import struct

from PIL import Image

from fsl_desktop.media.decoders import others
from fsl_desktop.media.decoders.metadata import Metadata
from fsl_desktop.media.decoders.stored import Reading, StoredPicture

START = b"\x89PNG\r\n\x1a\n"
_END = b"\0\0\0\0IEND\xaeB`\x82"
_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT")
_DEPTH_AT = 24
_MOST_CHUNKS = 1_000_000


def is_deep(head: bytes) -> bool:
    return head[_DEPTH_AT : _DEPTH_AT + 1] == b"\x10"


def read(reading: Reading) -> StoredPicture:
    data, metadata = _split(reading.whole_file())
    image = Image.open(io.BytesIO(data), formats=["PNG"])
    if is_deep(data) and image.mode in ("RGB", "RGBA"):
        return StoredPicture(others.deep_colour(image, data, reading), metadata, "PNG")
    return StoredPicture(others.loaded(image, reading), metadata, "PNG")


def _split(data: bytes) -> tuple[bytes, Metadata]:
    whole, at, exif, xmp = memoryview(data), len(START), b"", b""
    kept: list[bytes | memoryview] = [START]
    for _ in range(_MOST_CHUNKS):
        if at + 8 > len(data) or data[at + 4 : at + 8] == b"IEND":
            break
        size, kind = struct.unpack_from(">I4s", data, at)
        chunk, at = whole[at : at + size + 12], at + size + 12
        if kind in _PIXEL_CHUNKS:
            kept.append(chunk)
        elif kind == b"eXIf":
            exif = bytes(chunk[8:-4])
        elif kind == b"iTXt" and bytes(chunk[8:25]) == b"XML:com.adobe.xmp":
            xmp = bytes(chunk)
    return b"".join([*kept, _END]), Metadata.of(exif, xmp)
