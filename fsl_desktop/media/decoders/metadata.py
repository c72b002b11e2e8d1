"""What a file says about its picture. Whatever cannot be understood counts as not said."""

import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from PIL import Image
from PIL.ExifTags import IFD, Base

_TIME = re.compile(
    r"\s*(\d{4})[-:/.] ?(\d\d?)[-:/.] ?(\d\d?)[ T:_]+(\d\d?)[-:.] ?(\d\d?)(?:[-:.] ?(\d\d?))?"
    r"(?:\s*([AP])M)?",
    re.ASCII | re.IGNORECASE,
)
_XMP_ORIENTATION = re.compile(rb"tiff:Orientation(?:=[\"']|>)([1-8])")

warnings.filterwarnings("ignore", module=r"PIL\.TiffImagePlugin")  # about damaged tags


class Metadata(NamedTuple):
    orientation: int = 1  # as EXIF numbers the eight turns
    taken: str = ""  # the camera's local time, in ISO 8601
    exif: bytes = b""
    profile: bytes = b""  # of its colours

    @classmethod
    def of(cls, exif: bytes = b"", xmp: bytes = b"", profile: bytes = b"") -> "Metadata":
        tags = Image.Exif()
        _attempt(lambda: tags.load(exif))
        times = (
            _attempt(lambda: tags.get_ifd(IFD.Exif)[Base.DateTimeOriginal]),
            _attempt(lambda: tags.get_ifd(IFD.Exif)[Base.DateTimeDigitized]),
            _attempt(lambda: tags[Base.DateTime]),
        )
        turn = _attempt(lambda: tags[Base.Orientation])
        if turn is None and (found := _XMP_ORIENTATION.search(xmp)):
            turn = int(found[1])
        return cls(orientation_from(turn), first_time(*times), exif, profile)

    def upright_exif(self) -> bytes:
        """For a copy that has been turned already."""
        tags = Image.Exif()
        with suppress(Exception):
            tags.load(self.exif)
            tags.pop(Base.Orientation, None)
            if tags and len(whole := tags.tobytes()) < 65_000:
                return whole
        tags = Image.Exif()
        if not self.taken:
            return b""
        written = self.taken.replace("-", ":").replace("T", " ")
        tags.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = written
        return tags.tobytes()


def orientation_from(value: object) -> int:
    return int(value) if isinstance(value, int) and 1 <= value <= 8 else 1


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


def _attempt(read: Callable[[], object]) -> object:
    try:
        return read()
    except Exception:  # Pillow raises nearly anything on a damaged tag
        return None
