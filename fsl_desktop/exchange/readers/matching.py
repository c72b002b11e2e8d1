"""Finding the image that a spreadsheet's cell means."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from fsl_desktop.errors import FslError
from fsl_desktop.media.find import is_image, scan


def _parts(path: str) -> list[str]:
    """As any system may have spelled them."""
    folded = unicodedata.normalize("NFKC", path).casefold().replace("\\", "/")
    return [part for part in folded.split("/") if part not in ("", ".")]


class Matcher:
    def __init__(self, beside: Path, folders: Sequence[Path], check: Callable[[], None]) -> None:
        """`beside` is where the table lies, and `folders` are the project's."""
        self._beside, self._folders, self._check = beside, folders, check

    def find(self, name: str, folder: str = "") -> Path:
        """Raises FslError, with words that follow the name, unless just one image fits."""
        spellings = dict.fromkeys((name, name.replace("\\", "/")))
        stated = [Path(folder)] if folder else []
        own = [each for each in stated if each in self._folders]
        # A project's folder may be a copy of the one that the table names.
        for roots in (own, [] if folder else [self._beside], self._folders, stated, [self._beside]):
            paths = (root / each for root in roots for each in spellings)
            found = {Path(os.path.abspath(path)) for path in paths if os.path.isfile(path)}
            if found and not is_image(name):
                raise FslError("is not an image")
            if found:
                return self._only(list(found), f"{folder}/{name}")
        wanted = _parts(name)
        endings = [
            path
            for path, parts in self._by_name.get(wanted[-1] if wanted else "", ())
            if parts[-len(wanted) :] == wanted or wanted[-len(parts) :] == parts
        ]
        return self._only(endings, f"{folder}/{name}")

    def _only(self, found: list[Path], whole: str) -> Path:
        """Of several, the one whose path ends most like the row's."""
        if not found:
            raise FslError("matches no image")
        ending = _parts(whole)[::-1]
        pairs = (zip(ending, _parts(str(path))[::-1], strict=False) for path in found)
        shared = [len(list(takewhile(lambda pair: pair[0] == pair[1], each))) for each in pairs]
        best = sorted(p for p, count in zip(found, shared, strict=True) if count == max(shared))
        if len(best) > 1:
            raise FslError(f"could be {best[0]} or {best[1]}. Give more of its path")
        return best[0]

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[Path, list[str]]]]:
        """Also by the name without its extension, which people leave off."""
        found = defaultdict(list)
        for folder in self._folders:
            with suppress(FslError):  # its drive is unplugged
                for file in scan(folder, check=self._check):
                    for spelling in (file.path, os.path.splitext(file.path)[0]):
                        parts = _parts(spelling)
                        found[parts[-1]].append((folder / file.path, parts))
        return found
