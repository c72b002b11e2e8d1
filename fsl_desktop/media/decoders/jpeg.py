"""JPEG. Pillow gets only the pixels' segments, so metadata and a lost end cannot stop it."""

import io
import re
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from fsl_desktop.errors import UnreadableImage
from fsl_desktop.media.decoders import budget
from fsl_desktop.media.decoders.metadata import Metadata
from fsl_desktop.media.decoders.stored import Decoding, StoredPicture

START, _END = b"\xff\xd8", b"\xff\xd9"
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd7\xff]")
_SCAN, _PROGRESSIVE_FRAMES = 0xDA, (0xC2, 0xCA)
_BETWEEN_SCANS = (_SCAN, 0xC4, 0xCC, 0xDB, 0xDD)
_METADATA = (*range(0xE0, 0xF0), 0xFE)
_MOST_SEGMENTS, _MOST_SCANS = 20_000, 500
_MOST_MISSING = 0.1  # of the rows
_NOISE = bytes(range(255)) * 4  # from 0, which after a cut 0xFF makes no marker
_CUT_SHORT = "truncated: much of the picture is missing"


@dataclass
class _Segments:
    pixels: list[bytes | memoryview] = field(default_factory=lambda: [START])
    metadata: list[bytes] = field(default_factory=list)
    scans: list[bytes] = field(default_factory=list)  # their headers
    is_progressive: bool = False
    has_end: bool = False

    def starting(self, prefix: bytes) -> list[bytes]:
        return [each[len(prefix) :] for each in self.metadata if each.startswith(prefix)]


def read(reading: Decoding) -> StoredPicture:
    return from_bytes(reading.whole_file(), reading)


def from_bytes(data: bytes, reading: Decoding) -> StoredPicture:
    segments = _split(data)
    if not segments.scans or (segments.is_progressive and _lacks_detail(segments.scans)):
        raise UnreadableImage(_CUT_SHORT)
    image = _opened(segments, b"", None)
    # A progressive file is held whole until its last scan, at whatever size it is decoded.
    coefficients = 6 * image.width * image.height * (len(segments.scans) > 1)
    _reduce(image, reading.least)
    reading.reserve(coefficients + 8 * image.width * image.height)
    image.load()
    # Where the data runs out the rest is mid grey. So may a whole picture be, but that one
    # does not change with what follows its data.
    if _ends_in_grey(image) and (
        not segments.has_end
        or _opened(segments, b"", 1).tobytes() != _opened(segments, _NOISE, 1).tobytes()
    ):
        raise UnreadableImage(_CUT_SHORT)
    exif, xmp = (
        b"".join(segments.starting(p)[:1]) for p in (b"Exif\0", b"http://ns.adobe.com/xap")
    )
    profile = b"".join(part[2:] for part in sorted(segments.starting(b"ICC_PROFILE\0")))
    plain = "JPEG" if segments.has_end else "mended JPEG"
    return StoredPicture(image, Metadata.of(exif[1:], xmp, profile), plain)


def _split(data: bytes) -> _Segments:
    found, at = _Segments(), len(START)
    for _ in range(_MOST_SEGMENTS):
        if not (marker := _MARKER.search(data, at)) or len(found.scans) > _MOST_SCANS:
            break
        start, kind = marker.start(), marker[0][1]
        at = start + 2 + max(2, int.from_bytes(data[start + 2 : start + 4]))
        found.has_end = marker[0] == _END
        if found.has_end or at > len(data):
            break
        body = data[start + 4 : at]
        if kind in _METADATA:
            found.metadata.append(body)
            if (kind, body[:5]) in ((0xEE, b"Adobe"), (0xE0, b"JFIF\0")) and len(body) >= 12:
                found.pixels.append(data[start:at])  # they say how the colours are coded
        elif found.scans and kind not in _BETWEEN_SCANS:
            break
        elif kind == _SCAN:
            found.scans.append(body)
            at = following.start() if (following := _MARKER.search(data, at)) else len(data)
            # A copy that was cut short is padded with zeros, which would decode as a picture.
            is_padded = data.endswith(bytes(256), start, at)
            scan = data[start:at].rstrip(b"\0") if is_padded else memoryview(data)[start:at]
            found.pixels.append(scan)
        else:
            found.is_progressive |= kind in _PROGRESSIVE_FRAMES
            found.pixels.append(data[start:at])
    return found


def _lacks_detail(scans: list[bytes]) -> bool:
    """Whether more than the last bit is missing from some frequency of the brightness."""
    missing_bits, brightness = np.full(64, 99), scans[0][1]
    for number, scan in enumerate(scans, 1):
        first, last, bits = scan[-3], scan[-2], scan[-1] & 15
        if brightness in scan[1:-3:2] and (number < len(scans) or not bits):
            missing_bits[first : last + 1] = bits
    return bool(missing_bits.max() > 1)


def _opened(segments: _Segments, after: bytes, least: int | None) -> Image.Image:
    data = b"".join([*segments.pixels, after, _END])
    image = Image.open(io.BytesIO(data), formats=["JPEG"])
    budget.require_size(*image.size)
    image.decodermaxblock = len(data)  # between blocks the decoder has to wait for the GIL
    _reduce(image, least)
    return image


def _reduce(image: Image.Image, least: int | None) -> None:
    if least:
        image.draft(None, (least, least))


def _ends_in_grey(image: Image.Image) -> bool:
    top = int(image.height * (1 - _MOST_MISSING))
    foot = np.asarray(image.crop((0, top, image.width, image.height)))
    return bool(foot.min() >= 127 and foot.max() <= 128)
