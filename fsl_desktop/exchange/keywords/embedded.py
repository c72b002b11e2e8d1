"""The keywords inside a picture's file, and putting them into a copy of it."""

import os
import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from PIL import Image, IptcImagePlugin

from fsl_desktop.exchange.keywords.xmp import Keywords, keywords_in
from fsl_desktop.media.decoders import jpeg, others, png

_PACKET = re.compile(rb"<x:x[ma]pmeta\b.*?</x:x[ma]pmeta>", re.DOTALL)
_SEARCHED = 1 << 20  # bytes, at each end of a file
_IPTC_KEYWORDS = (2, 25)
_JPEG_TITLE, _PNG_TITLE = b"http://ns.adobe.com/xap/1.0/\0", b"XML:com.adobe.xmp\0"
_WRAPPER = b'<?xpacket begin="\xef\xbb\xbf" id="W5M0MpCehiHzreSzNTczkc9d"?>%b<?xpacket end="w"?>'
_APP0, _APP1, _MOST_SEGMENT = b"\xff\xe0", b"\xff\xe1", 0xFFFF


class Embedded(NamedTuple):
    xmp: bytes
    iptc: list[str]

    @property
    def keywords(self) -> Keywords:
        """XMP's stand over IPTC's, which are cut to 64 bytes. Raises ValueError."""
        found = keywords_in(self.xmp)
        return found if found.paths else Keywords.of(self.iptc)


def embedded_in(path: Path) -> Embedded:
    """Without decoding its pixels. Raises OSError."""
    xmp, iptc, is_jpeg = b"", list[str](), False
    with (
        suppress(Exception),  # Pillow raises nearly anything on a damaged or foreign file
        Image.open(path, formats=["JPEG", "PNG", "TIFF", *others.FORMATS]) as image,
    ):
        xmp, is_jpeg = bytes(image.info.get("xmp") or b""), image.format in ("JPEG", "MPO")
        given = (IptcImagePlugin.getiptcinfo(image) or {}).get(_IPTC_KEYWORDS) or []
        iptc = [_text(each) for each in ([given] if isinstance(given, bytes) else given) if each]
    return Embedded(xmp if xmp or is_jpeg else _packet_near_the_ends(path), iptc)


def with_packet(data: bytes, xmp: bytes) -> bytes | None:
    """A JPEG or PNG with this in place of its XMP, and all else as it was. None if it cannot be."""
    if data.startswith(jpeg.START):
        return _in_jpeg(data, _JPEG_TITLE + _WRAPPER % xmp)
    if data.startswith(png.START):
        return _in_png(data, b"iTXt" + _PNG_TITLE + bytes(4) + _WRAPPER % xmp)
    return None


def _text(keyword: bytes) -> str:
    """As the Metadata Working Group advises, since few writers declare IPTC's encoding."""
    try:
        return keyword.decode().strip("\0 ")
    except UnicodeDecodeError:
        return keyword.decode("cp1252", "replace").strip("\0 ")


def _packet_near_the_ends(path: Path) -> bytes:
    """XMP's own way into the formats that a reader does not know, such as RAW files and clips."""
    with path.open("rb") as file:
        head = file.read(_SEARCHED)
        file.seek(max(len(head), file.seek(0, os.SEEK_END) - _SEARCHED))
        found = _PACKET.search(head + file.read())
    return found[0] if found else b""


def _in_jpeg(data: bytes, body: bytes) -> bytes | None:
    """In the old packet's place, or else after the JFIF and EXIF segments, which must be first."""
    if len(body) + 2 > _MOST_SEGMENT:
        return None
    at = start = end = len(jpeg.START)
    while b"\xff\xe0" <= (marker := data[at : at + 2]) < b"\xff\xff" or marker == b"\xff\xdb":
        after = at + 2 + int.from_bytes(data[at + 2 : at + 4])
        if marker == _APP1 and data.startswith(_JPEG_TITLE, at + 4):
            start, end = at, after
            break
        if at == start and marker in (_APP0, _APP1):
            start = end = after
        at = after
    return data[:start] + _APP1 + (len(body) + 2).to_bytes(2) + body + data[end:]


def _in_png(data: bytes, chunk: bytes) -> bytes:
    at, kept = len(png.START), []
    while at < len(data):
        after = at + 12 + int.from_bytes(data[at : at + 4])
        kept += [data[at:after]] * (not data.startswith(_PNG_TITLE, at + 8))
        at = after
    new = (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
    return b"".join([png.START, *kept[:1], new, *kept[1:]])
