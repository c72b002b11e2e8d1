"""What a file says about its picture. Whatever cannot be understood counts as not said."""

import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from PIL import Image
from PIL.ExifTags import IFD, Base

from fsl_desktop.media.decoders.times import time_taken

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

        def tag(name: Base) -> object:
            """Some writers put them in the first directory."""
            return _attempt(lambda: tags.get_ifd(IFD.Exif)[name]) or _attempt(lambda: tags[name])

        taken = time_taken(
            tag(Base.DateTimeOriginal),
            tag(Base.DateTimeDigitized),
            tag(Base.MakerNote),
            xmp,
            tag(Base.DateTime),
        )
        turn = _attempt(lambda: tags[Base.Orientation])
        if turn is None and (found := _XMP_ORIENTATION.search(xmp)):
            turn = int(found[1])
        return cls(orientation_from(turn), taken, exif, profile)

    def upright_exif(self) -> bytes:
        """For a copy that has been turned already."""
        written = self.taken.replace("-", ":").replace("T", " ")
        for exif in (self.exif, b""):  # at least the time, if the rest cannot be written
            tags = Image.Exif()
            with suppress(Exception):
                tags.load(exif)
                tags.pop(Base.Orientation, None)
                if written:
                    tags.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = written
                if (tags or written) and len(whole := tags.tobytes()) < 65_000:
                    return whole
        return b""


def orientation_from(value: object) -> int:
    return int(value) if isinstance(value, int) and 1 <= value <= 8 else 1


def _attempt(read: Callable[[], object]) -> object:
    try:
        return read()
    except Exception:  # Pillow raises nearly anything on a damaged tag
        return None
