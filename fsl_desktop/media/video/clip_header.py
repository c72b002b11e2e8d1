"""What a video file says about itself: when it was recorded, and how large it should be."""

import os
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

from fsl_desktop.media.decoders.times import first_time

_LOCAL_TIMES = ("com.apple.quicktime.creationdate", "date")
_UNSET = ("1904-01-01", "1970-01-01")  # the zeros of MP4's and Unix's clocks
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67\x01"  # with a size of seven bytes after it
_MOST_BOXES = 100_000


def recorded_time(tags: Mapping[str, str]) -> str:
    """By the camera's own clock, as its photos have it. Empty if the file does not say.

    `creation_time` is meant to be UTC. Phones keep to that, but most cameras know no zone and
    write their clock's time there.
    """
    tags = {name.lower(): value for name, value in tags.items()}
    created = tags.get("creation_time", "")
    if created.startswith(_UNSET):
        created = ""
    elif "com.android.version" in tags:
        with suppress(ValueError, OverflowError, OSError):
            offset = tags.get("com.samsung.android.utc_offset")
            zone = datetime.strptime(offset, "%z").tzinfo if offset else None
            created = datetime.fromisoformat(created).astimezone(zone).isoformat()
    return first_time(*map(tags.get, _LOCAL_TIMES), created)


def is_cut_short(path: Path) -> bool:
    """Whether it is smaller than it says, or was padded with zeros by a copy that failed."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        file.seek(max(0, size - 4096))
        return not file.read().strip(b"\0") or _declared_size(file) > size


def _declared_size(file: BinaryIO) -> int:
    """0 where the format or the recorder leaves it out."""
    file.seek(0)
    head = file.read(256)
    if head.startswith(b"RIFF"):
        return int.from_bytes(head[4:8], "little") % 0xFFFFFFFF
    if (at := head.find(_MATROSKA_SEGMENT)) > 0:
        return int.from_bytes(head[at + 5 : at + 12]) % (2**56 - 1)
    end = 0
    for _ in range(_MOST_BOXES):  # MP4's lie end to end
        file.seek(end)
        box = file.read(16)
        size = int.from_bytes(box[8:] if box[:4] == b"\0\0\0\1" else box[:4])
        if not (size >= 8 and box[4:8].isalpha()) or (end := end + size) > 2**48:
            break
    return end
