"""Finding and reading the XMP files that lie beside pictures."""

import os
from collections import defaultdict
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from fsl_desktop.errors import FslError, cause
from fsl_desktop.exchange.keywords.xmp import Keywords, keywords_in
from fsl_desktop.media.find import SIDECAR, folded, is_image, is_raw, is_video, main_file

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
        self._names_in = lru_cache(64)(_by_stem)

    def files_of(self, picture: Path) -> list[Path]:
        """Itself, and any RAW file that the camera wrote with it."""
        raw = (each for each in self._alike(picture) if is_raw(each.name) and each != picture)
        return [picture, *(each for each in raw if main_file(each) == picture)]

    def of(self, picture: Path) -> list[Sidecar]:
        """Those of its files, or else those that it shares."""
        found = [*dict.fromkeys(e for file in self.files_of(picture) for e in self.of_file(file))]
        return [each for each in found if not each.is_shared] or found

    def of_file(self, file: Path) -> list[Sidecar]:
        names = self._names_in(file.parent)
        own, common = (
            [file.with_name(e) for e in names.get(folded(stem), ()) if e.lower().endswith(SIDECAR)]
            for stem in (file.name, file.stem)
        )
        is_shared = bool(common) and len({*map(main_file, self._alike(file))}) > 1
        return [*(Sidecar(e, False) for e in own), *(Sidecar(e, is_shared) for e in common)]

    def _alike(self, file: Path) -> list[Path]:
        names = self._names_in(file.parent).get(folded(file.stem), ())
        return [file.with_name(each) for each in names if is_image(each) or is_video(each)]


def _by_stem(folder: Path) -> dict[str, list[str]]:
    found = defaultdict(list)
    for name in sorted(os.listdir(folder)):
        found[folded(os.path.splitext(name)[0])].append(name)
    return dict(found)
