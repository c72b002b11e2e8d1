"""Finding the image that a table's cell means."""

import filecmp
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from fsl_desktop.errors import FslError
from fsl_desktop.media.find import is_image, is_raw, is_video, main_file, scan
from fsl_desktop.support.progress import Check

_DEPTH_BESIDE, _MOST_BESIDE = 3, 200_000  # the table may lie in a home folder
_UPLOAD = re.compile(r"(?:.*/)?upload/\d+/(?:[0-9a-f]{8}-)?([^/]+)")  # Label Studio's
_LOCAL_FILE = re.compile(r".*/data/local-files/?\?d=(.+)")
_ADDRESS = re.compile(r"[a-z][a-z0-9]+://[^/]*(/[^?]*).*")


class _Image(NamedTuple):
    path: Path
    parts: list[str]  # of its whole path
    own_parts: int  # how many of those lie within its root
    root: Path  # the project's folder that holds it, or else its own folder
    in_project: bool


def _parts(path: str) -> list[str]:
    """As any system may have spelled them."""
    folded = unicodedata.normalize("NFKC", path).casefold().replace("\\", "/")
    return [part.strip() for part in folded.split("/") if part.strip() not in ("", ".")]


def _as_uploaded(name: str) -> str:
    return re.sub(r"[^-\w.]", "", name.replace(" ", "_"))


def _plain(name: str) -> str:
    """A path, from an address that a labelling server gave the image."""
    for pattern in (_LOCAL_FILE, _UPLOAD, _ADDRESS):
        if found := pattern.fullmatch(name):
            return unquote(found[1])
    return name


class Matcher:
    """A row's folders must be the image's own. A name that fits two pictures labels neither."""

    def __init__(
        self, table: Path, folders: Sequence[Path], names: Sequence[str], check: Check
    ) -> None:
        """`folders` are the project's, and `names` all that the table gives with no folder."""
        self._beside, self._title = table.absolute().parent.resolve(), table.stem.casefold()
        self._folders, self._names, self._check = folders, names, check

    def find(self, name: str, folder: str = "", hints: Sequence[str] = ()) -> Path:
        """Raises FslError, with words that follow the name, unless just one image fits.

        A space before the name may be a part of it, or only of the table's layout.
        """
        if name != name.lstrip() and not self._has_spaced(name):
            name = name.lstrip()
        name = name if os.path.isfile(name) else _plain(name)
        whole = f"{folder}/{name}" if folder and not os.path.isabs(name) else name
        for spelling in (whole, whole.replace("\\", "/")):
            if os.path.isfile(path := self._beside / spelling):
                if not (is_image(path.name) or is_video(path.name)):
                    raise FslError("is not an image")
                return self._own_copy(main_file(Path(os.path.abspath(path))), name)
        wanted = _parts(whole)
        if not (fitting := self._fitting(wanted)):
            if elsewhere := self._named(wanted):
                raise FslError(f"names another folder than that of {elsewhere[0].path}")
            raise FslError("matches no image")
        inside = [each for each in fitting if each.in_project]
        inside = [each for each in inside if each.own_parts == len(wanted)] or inside
        if os.path.dirname(whole.replace("\\", "/")) and inside:
            fitting = inside
        else:
            others = (each for each in fitting if not each.in_project)
            fitting = inside + [o for o in others if not any(_same(o.path, i.path) for i in inside)]
        for hint in (parts for each in hints if len(fitting) > 1 and (parts := _parts(each))):
            fitting = [each for each in fitting if hint[-1] in each.parts[:-1]] or fitting
        if len(fitting) > 1 and not folder:
            fitting = [each for each in fitting if each.root == self._likeliest_root] or fitting
        fitting = [each for each in fitting if each.path.name == os.path.basename(name)] or fitting
        if len(fitting) > 1:
            first, second, *_ = sorted(each.path for each in fitting)
            raise FslError(f"could be {first} or {second}. Give more of its path")
        return fitting[0].path

    def moved_folders(self, places: Sequence[tuple[str, str]]) -> dict[str, str]:
        """From rows' names and folders. If none fits as it is: each less their common start."""
        sample = [
            (_parts(folder), _parts(name)) for name, folder in places[:: 1 + len(places) // 200]
        ]
        is_here = (os.path.isdir(self._beside / folder) for _, folder in places[:1])
        if any(is_here) or any(self._fitting(folder + name) for folder, name in sample):
            return {}
        depths = []
        for folder, name in sample:
            for image in self._named(whole := folder + name):
                shared = sum(takewhile(bool, map(str.__eq__, whole[::-1], image.parts[::-1])))
                depths.append(min(len(folder), len(whole) - shared))
        folders, depth = {folder: _parts(folder) for _, folder in places}, min(depths, default=0)
        rests = {folder: "/".join(parts[depth:]) for folder, parts in folders.items()}
        starts = {tuple(parts[:depth]) for parts in folders.values()}
        return rests if depth and (len(starts) == 1 or not any(rests.values())) else {}

    def _has_spaced(self, name: str) -> bool:
        start = name.replace("\\", "/").split("/")[0]
        return any(start in image.path.parts for image in self._named(_parts(name)))

    def _own_copy(self, path: Path, name: str) -> Path:
        """A project's folder may be a copy of the one that the table names."""
        if any(path.is_relative_to(folder) for folder in self._folders):
            return path
        return next((f / name for f in self._folders if _same(f / name, path)), path)

    def _named(self, wanted: list[str]) -> list[_Image]:
        name = wanted[-1] if wanted else ""
        stem = os.path.splitext(name)[0] if is_raw(name) else ""  # whose JPEG is listed instead
        return self._by_name.get(name) or self._by_name.get(stem, [])

    def _fitting(self, wanted: list[str]) -> list[_Image]:
        """The row's path may be the end of the image's, or be from another computer. Then it
        must agree as far up as the name of the project's folder."""
        fitting = []
        for image in self._named(wanted):
            count = min(len(wanted), image.own_parts + 1) if image.in_project else len(wanted)
            if image.parts[-count:-1] == wanted[-count:-1]:
                fitting.append((image, image.parts[-len(wanted) : -1] == wanted[:-1]))
        return [image for image, fully in fitting if fully] or [image for image, _ in fitting]

    @cached_property
    def _likeliest_root(self) -> Path | None:
        """The one folder that has all the table's images or, of several, is named as it is."""
        fits = [{image.root for image in self._fitting(_parts(_plain(n)))} for n in self._names]
        counts = Counter(root for roots in fits for root in roots)
        whole = [root for root, count in counts.items() if count == sum(map(bool, fits))]
        if len(whole) > 1:
            whole = [r for r in whole if len(r.name) > 2 and r.name.casefold() in self._title]
        return whole[0] if len(whole) == 1 else None

    @cached_property
    def _by_name(self) -> dict[str, list[_Image]]:
        """Also by the name without its extension, which people leave off, and as uploaded."""
        images: dict[Path, _Image] = {}
        for folder in self._folders:
            with suppress(FslError):  # its drive is unplugged
                for file in scan(folder, check=self._check, videos=True):
                    path, depth = folder / file.path, file.path.count("/") + 1
                    images[path] = _Image(path, _parts(str(path)), depth, folder, True)
        for file in islice(scan(self._beside, None, self._check, _DEPTH_BESIDE), _MOST_BESIDE):
            if (path := self._beside / file.path) not in images:
                images[path] = _Image(path, _parts(str(path)), 1, path.parent, False)
        found = defaultdict(list)
        for image in images.values():
            name = image.parts[-1]
            for spelling in {name, os.path.splitext(name)[0], _as_uploaded(name)}:
                found[spelling].append(image)
        return found


def _same(one: Path, other: Path) -> bool:
    with suppress(OSError, ValueError):
        filecmp.clear_cache()  # it would trust sizes and times
        return filecmp.cmp(one, other, shallow=False)
    return False
