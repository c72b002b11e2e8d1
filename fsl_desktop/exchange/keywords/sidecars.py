"""Finding and reading the XMP files that lie beside pictures."""

import os
from collections import defaultdict
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from fsl_desktop.errors import FslError, cause
from fsl_desktop.exchange.keywords.xmp import Keywords, keywords_in
from fsl_desktop.media.find import SIDECAR, folded, is_clutter, is_image, is_video, main_file

_MOST_BYTES = 20_000_000


class Sidecar(NamedTuple):
    path: Path
    is_shared: bool  # as IMG_1.xmp is, beside IMG_1.HEIC and IMG_1.MOV

    def read(self) -> tuple[bytes, Keywords]:
        try:
            if not self.path.is_file() or self.path.stat().st_size > _MOST_BYTES:
                raise ValueError(f"it is not a file of at most {_MOST_BYTES // 10**6} MB")
            return (packet := self.path.read_bytes()), keywords_in(packet)
        except (OSError, ValueError) as error:
            raise FslError(
                f"The sidecar {self.path} cannot be read as XMP ({cause(error)}). "
                "Mend it, or move it away."
            ) from error


class Sidecars:
    """digiKam and darktable name one NAME.EXT.xmp, and Lightroom NAME.xmp."""

    def __init__(self) -> None:
        self._in_folder = lru_cache(64)(_by_picture)

    def of(self, picture: Path) -> list[Sidecar]:
        """Those of its own, or else those that it shares."""
        found = self._in_folder(picture.parent).get(picture.name, [])
        return [each for each in found if not each.is_shared] or found


def _by_picture(folder: Path) -> dict[str, list[Sidecar]]:
    names = sorted(name for name in os.listdir(folder) if not is_clutter(name))
    sidecars = [name for name in names if name.lower().endswith(SIDECAR)]
    owners, found = defaultdict(set), defaultdict(list)
    for name in names if sidecars else ():
        if is_image(name) or is_video(name):
            for spelling in (name, os.path.splitext(name)[0]):
                owners[folded(spelling)].add(main_file(folder / name).name)
    for name in sidecars:
        pictures = owners[folded(name[: -len(SIDECAR)])]
        for picture in pictures:
            found[picture].append(Sidecar(folder / name, len(pictures) > 1))
    return found
