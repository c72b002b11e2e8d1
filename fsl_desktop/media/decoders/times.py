"""When a picture was taken, from wherever its camera or an editor put that."""

import re
import struct
from contextlib import suppress
from datetime import datetime, timedelta

from defusedxml import ElementTree

_TIME = re.compile(
    r"\s*(\d{4})[-:/.] ?(\d\d?)[-:/.] ?(\d\d?)[ T:_]+(\d\d?)[-:.] ?(\d\d?)(?:[-:.] ?(\d\d?))?"
    r"(?:\s*([AP])M)?",
    re.ASCII | re.IGNORECASE,
)
_XMP_BODY = re.compile(rb"<rdf:RDF.*</rdf:RDF>", re.DOTALL)
_XMP_TIMES = (
    "{http://ns.adobe.com/exif/1.0/}DateTimeOriginal",
    "{http://ns.adobe.com/photoshop/1.0/}DateCreated",
    "{http://ns.adobe.com/exif/1.0/}DateTimeDigitized",
    "{http://ns.adobe.com/xap/1.0/}CreateDate",
)
# Reconyx's maker notes, by their first bytes: where the time lies, its layout, and which of its
# numbers are the year, month and day. It always begins with the second, minute and hour.
_MAKER_NOTES = {
    b"\x01\xf1": (22, "6H", (5, 3, 4)),  # HyperFire
    b"RECONYXH2\0": (62, "6H", (5, 4, 3)),  # HyperFire 2
    b"RECONYXUF\0": (59, "5BH", (5, 4, 3)),  # UltraFire
}


def time_taken(
    original: object, digitized: object, maker_note: object, xmp: bytes, modified: object
) -> str:
    """All but `xmp` are EXIF tags. The time of the last change serves only if there is no other."""
    if time := first_time(original):
        return time
    xmp_original, *xmp_others = _xmp_times(xmp)
    return first_time(xmp_original, digitized, *_maker_times(maker_note), *xmp_others, modified)


def first_time(*written: object) -> str:
    """The first of these that is a time. A zone is dropped, as the camera's clock has none."""
    for each in written:
        if found := _TIME.match(each.decode("latin-1") if isinstance(each, bytes) else str(each)):
            year, month, day, hour, minute, second = (int(n or 0) for n in found.groups()[:6])
            if found[7]:
                hour = hour % 12 + 12 * (found[7].upper() == "P")
            with suppress(ValueError, OverflowError):
                # Cameras that count hours from 1 write 24 for the first hour of the same day.
                time = datetime(year, month, day, 0 if hour == 24 else hour, minute)
                if second <= 60:
                    return (time + timedelta(seconds=second)).isoformat()
    return ""


def _xmp_times(xmp: bytes) -> list[str | None]:
    values: dict[str, str | None] = {}
    if body := _XMP_BODY.search(xmp):
        with suppress(ElementTree.ParseError, ValueError):
            for description in ElementTree.fromstring(body[0].decode("utf-8", "replace")):
                values |= description.attrib | {each.tag: each.text for each in description}
    return [values.get(name) for name in _XMP_TIMES]


def _maker_times(note: object) -> list[str]:
    """In both byte orders, since some of these cameras write the time alone in the other."""
    found = []
    for start, (at, layout, date) in _MAKER_NOTES.items():
        if isinstance(note, bytes) and note.startswith(start) and len(note) >= at + 12:
            for order in "<>":
                numbers = struct.unpack_from(order + layout, note, at)
                found.append("{}-{}-{} {}:{}:{}".format(*(numbers[n] for n in (*date, 2, 1, 0))))
    return found
