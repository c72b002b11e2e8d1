"""Finding the image files under a folder."""

import os
import re
import time
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fsl_desktop.errors import FslError, cause
from fsl_desktop.media import file_flags
from fsl_desktop.support.arrays import Array, ids
from fsl_desktop.support.formatting import counted
from fsl_desktop.support.progress import Check, checked, sorted_order

_RAW_SUFFIXES = frozenset(
    {
        *(".dng", ".cr2", ".cr3", ".crw", ".nef", ".nrw", ".arw", ".sr2", ".srf", ".raf", ".orf"),
        *(".rw2", ".rwl", ".pef", ".srw", ".3fr", ".iiq", ".erf", ".kdc", ".mrw"),
    }
)
_BESIDE_RAW = (".jpg", ".jpeg", ".heic", ".heif", ".hif")  # what cameras write with a RAW file
SUFFIXES = _RAW_SUFFIXES | frozenset(
    {
        *(".hif", ".btf"),
        *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".avif", ".heic", ".heif"),
        *(".tif", ".tiff", ".bmp", ".gif", ".jp2", ".j2k", ".jpx", ".pnm", ".ppm", ".pgm", ".pbm"),
    }
)
VIDEO_SUFFIXES = (
    ".mp4",
    ".m4v",
    ".mov",
    ".avi",
    ".mkv",
    ".webm",
    ".mts",
    ".m2ts",
    ".mpg",
    ".wmv",
    ".asf",
)
_CLUTTER = frozenset(
    {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin", "system volume information"}
)
SIDECAR = ".xmp"
NUMBERED_FOLDER = re.compile(r"[1-9]\d\d(\w{5})")  # as cameras name them, such as 100RECNX
_DIGITS = re.compile(r"([0-9]+)")
_MOST_TIME = 2**63 - 1


class FoundFile(NamedTuple):
    path: str  # relative to the scanned folder, with forward slashes
    size: int
    modified: int  # nanoseconds
    mark: int
    is_placeholder: bool = False


@dataclass
class Skipped:
    """What a scan met and could not use."""

    passed_over: Counter[str] = field(default_factory=Counter)  # files, by suffix
    closed: dict[str, str] = field(default_factory=dict)  # subfolder that cannot be listed: cause
    placeholders: int = 0  # pictures that are only in the cloud

    def counts(self) -> str:
        """Of the files that were passed over, by extension."""
        kinds = self.passed_over.most_common()
        counts = [f"{count:,} {suffix or 'with no extension'}" for suffix, count in kinds[:12]]
        others = sum(count for _, count in kinds[12:])
        return ", ".join(counts + [f"{others:,} of other kinds"] * bool(others))

    @property
    def videos(self) -> int:
        return sum(self.passed_over[suffix] for suffix in VIDEO_SUFFIXES)

    def notes(self, folder: Path) -> list[str]:
        notes = [f"Cannot look in {folder / name}: {why}" for name, why in self.closed.items()]
        if total := self.passed_over.total():
            notes.append(
                f"Passed over {counted(total, 'file')} in {folder}, not being of an image "
                f"format that is read: {self.counts()}."
                + " To read clips, include videos (--videos)."
                * bool(self.videos)
            )
        if self.placeholders:
            notes.append(
                f"Passed over {counted(self.placeholders, 'picture')} in {folder} that "
                "would have to be downloaded from the cloud. To read them, allow it "
                "(--cloud-files)."
            )
        return notes


def mark_of(status: os.stat_result, inode: int | None = None) -> int:
    """It changes when another file takes this one's place, even with its size and time."""
    return hash((status.st_ino if inode is None else inode, status.st_ctime_ns)) % 2**62 + 1


def stamp(status: os.stat_result) -> tuple[int, int]:
    """A file's size and time. Some cards give years that 64 bits of nanoseconds cannot hold."""
    return status.st_size, max(-_MOST_TIME, min(status.st_mtime_ns, _MOST_TIME))


def local_times(modified: Array) -> Array:
    """Files' times as this computer's clock shows them, which is how cameras write theirs."""
    seconds = modified // 10**9
    quarters, quarter = np.unique(seconds.clip(10**5) // 900, return_inverse=True)
    offsets = ids(time.localtime(900 * each).tm_gmtoff for each in quarters.tolist())
    shown: Array = (seconds + offsets[quarter]).astype("datetime64[s]")
    return shown


def natural_order(name: str) -> str:
    """A sort key that puts IMG_9 before IMG_10."""
    parts = _DIGITS.split(name.casefold())
    for place in range(1, len(parts), 2):
        parts[place] = parts[place].zfill(20)
    return "".join(parts)


def is_image(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in SUFFIXES


def is_video(name: str) -> bool:
    return name[-5:].lower().endswith(VIDEO_SUFFIXES)


def is_raw(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in _RAW_SUFFIXES


def main_file(path: Path) -> Path:
    """A RAW file's JPEG, if it has one: the two are one picture."""
    if is_raw(path.name):
        for suffix in (each for lower in _BESIDE_RAW for each in (lower.upper(), lower)):
            if os.path.isfile(beside := path.with_suffix(suffix)):
                return beside
    return path


def camera_folder(path: str) -> str:
    """With its closing slash: the file's subfolder, or the one above a camera's numbered one."""
    subfolder = path.rpartition("/")[0]
    above, _, name = subfolder.rpartition("/")
    own = above if NUMBERED_FOLDER.fullmatch(name) else subfolder
    return f"{own}/" * bool(own)


def folded(path: str) -> str:
    """Equal for spellings that some file system takes for the same."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", path).casefold())


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name.lower() in _CLUTTER


def scan(
    folder: Path,
    skipped: Skipped | None = None,
    check: Check = lambda: None,
    depth: int = 10**6,
    videos: bool = False,
) -> Iterator[FoundFile]:
    """Every image under `folder`. `check` is called often, and may raise to stop the scan."""
    require_folder(folder)
    skipped = skipped or Skipped()
    visited: set[str] = set()
    waiting, links = [""], list[str]()
    # Links go last, so that a folder reached both ways is listed under its own name.
    while waiting or links:
        check()
        prefix = (waiting or links).pop()
        real = os.path.realpath(folder / prefix)
        if real in visited:
            continue
        visited.add(real)
        try:
            entries = _entries(folder / prefix, check)
        except OSError as error:
            skipped.closed[prefix] = cause(error)
            continue
        subfolders, paired = [], _paired_raw_files(entries)
        for entry in checked(entries, check):
            if _is_folder(entry):
                subfolders += [entry] * _may_enter(entry, prefix, skipped)
            elif entry.name in paired:
                continue
            elif is_image(entry.name) or (videos and is_video(entry.name)):
                yield _found(entry, prefix)
            elif not entry.name.lower().endswith(SIDECAR):
                skipped.passed_over[os.path.splitext(entry.name)[1].lower()] += 1
        for entry in reversed(subfolders if prefix.count("/") < depth else []):
            (links if entry.is_symlink() else waiting).append(f"{prefix}{entry.name}/")


def require_folder(folder: Path) -> None:
    if not folder.is_dir():
        problem = "is not a folder" if folder.exists() else "does not exist"
        raise FslError(f"{folder} {problem}.")


def images_under(folder: Path, skipped: Skipped | None = None, videos: bool = False) -> list[Path]:
    return [folder / file.path for file in scan(folder, skipped, videos=videos)]


def subfolders_of(folder: Path) -> list[str]:
    require_folder(folder)
    return [
        entry.name
        for entry in _entries(folder)
        if _is_folder(entry) and _may_enter(entry, "", Skipped())
    ]


def _paired_raw_files(entries: list[os.DirEntry[str]]) -> set[str]:
    raw = [entry.name for entry in entries if entry.name[-4:].lower() in _RAW_SUFFIXES]
    names = (os.path.splitext(folded(entry.name)) for entry in entries if raw)
    developed = {stem for stem, suffix in names if suffix in _BESIDE_RAW}
    return {name for name in raw if folded(name[:-4]) in developed}


def _entries(folder: Path, check: Check = lambda: None) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as listing:
        shown = [entry for entry in checked(listing, check) if not is_clutter(entry.name)]
    keys = [f"{natural_order(entry.name)}\0{entry.name}" for entry in checked(shown, check)]
    return [shown[place] for place in sorted_order(keys, check)]


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link that points at itself
        return False


def _may_enter(entry: os.DirEntry[str], prefix: str, skipped: Skipped) -> bool:
    with suppress(OSError):  # listing it will give the cause
        if file_flags.is_hidden(status := entry.stat()):
            return False
        if why := file_flags.why_not_entered(entry.name, status):
            skipped.closed[f"{prefix}{entry.name}/"] = why
            return False
    return True


def _found(entry: os.DirEntry[str], prefix: str) -> FoundFile:
    try:
        status = entry.stat()
        inode = status.st_ino or entry.inode()  # a listing on Windows leaves it out
        return FoundFile(
            prefix + entry.name,
            *stamp(status),
            mark_of(status, inode),
            file_flags.is_placeholder(status),
        )
    except OSError:  # a broken link still gets its row, and reading it gives the cause
        return FoundFile(prefix + entry.name, 0, 0, 0)
