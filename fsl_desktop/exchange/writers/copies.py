"""Copying images into an export, under names that are safe everywhere and never collide."""

import json
import shutil
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from pathvalidate import sanitize_filename
from PIL import Image

from fsl_desktop.errors import UnreadableImage
from fsl_desktop.exchange.rows import ExportItem
from fsl_desktop.media.content import content_hash
from fsl_desktop.media.decode import reduced_jpeg
from fsl_desktop.media.find import is_clutter, is_video
from fsl_desktop.media.portable import portable
from fsl_desktop.support.formatting import valid_text
from fsl_desktop.support.progress import Progress, Reporter

_LONGEST = 100  # bytes
_SPELLINGS = {(".jpg", ".jpg"), (".jpg", ".jpeg"), (".png", ".png")}  # that a copy may keep


def _safe(wanted: str) -> str:
    text = unicodedata.normalize("NFC", valid_text(wanted))
    text = text.encode()[:_LONGEST].decode(errors="ignore")
    name = sanitize_filename(text, "_", "universal").rstrip(". ")
    return f"_{name}" if not name or is_clutter(name) else name


class Names:
    """Those of one folder. They differ even where letter case does not count."""

    def __init__(self) -> None:
        self._tries: dict[str, int] = {}

    def claim_all(self, wanted: Iterable[str]) -> dict[str, str]:
        """One that can have its own name gets it before one that must be renamed."""
        return {name: self.claim(name) for name in sorted(wanted, key=lambda e: _safe(e) != e)}

    def claim(self, wanted: str) -> str:
        name = first = _safe(wanted)
        while name.casefold() in self._tries:
            self._tries[first.casefold()] += 1
            name = f"{first}-{self._tries[first.casefold()]}"
        self._tries[name.casefold()] = 1
        return name


class Copier:
    def __init__(self, root: Path, total: int, reporter: Reporter) -> None:
        self.root, self._total, self.reporter = root, total, reporter
        self._stems: defaultdict[Path, Names] = defaultdict(Names)
        self._asked = 0
        self.written = self.clips = self.converted = self.reduced = 0

    def copy(self, entry: ExportItem, folder: Path, stem: str = "") -> str | None:
        """The copy's path within the export, or None if the image cannot be had."""
        self._count_one()
        is_clip = is_video(entry.row.file_name)
        original = _frame(entry) if is_clip else _original(entry)
        try:
            if not (data := original or entry.sources.copy):
                raise UnreadableImage("its file has gone or changed")
            encoded, suffix = portable(
                data, entry.sources.tones, "" if is_clip else entry.row.file_name
            )
        except UnreadableImage as error:
            self.reporter.notify(f"Left out {entry.row.file_name}: {error}.")
            return None
        name = PurePosixPath(entry.row.file_name)
        suffix = name.suffix if (suffix, name.suffix.lower()) in _SPELLINGS else suffix
        path = folder / (self._stems[folder].claim(stem or name.stem) + suffix)
        (self.root / folder).mkdir(parents=True, exist_ok=True)
        with (self.root / path).open("xb") as file:
            file.write(encoded)
        self.written += 1
        self.clips += is_clip
        self.converted += encoded is not data
        self.reduced += bool(entry.row.folder and not original)
        return path.as_posix()

    def copy_file(self, entry: ExportItem, folders: Sequence[Path]) -> None:
        """Into each folder, with its bytes and its time as they are."""
        self._count_one()
        if not (source := entry.sources.unchanged_path):
            self.reporter.notify(f"Left out {entry.row.file_name}: its file has gone or changed.")
            return
        for folder in folders:
            stem = self._stems[folder / source.suffix.casefold()].claim(source.stem)
            (self.root / folder).mkdir(exist_ok=True)
            shutil.copy2(source, self.root / folder / f"{stem}{source.suffix}")
        self.written += 1

    def picture(self, entry: ExportItem) -> Image.Image | None:
        """To cut from."""
        self._count_one()
        if not (image := entry.sources.picture(None)):
            self.reporter.notify(f"Left out {entry.row.file_name}: its file has gone or changed.")
        return image

    def save(self, image: Image.Image, folder: Path, stem: str) -> str:
        """Its path within the export."""
        path = folder / f"{self._stems[folder].claim(stem)}.png"
        (self.root / folder).mkdir(parents=True, exist_ok=True)
        image.save(self.root / path, compress_level=1)
        self.written += 1
        return path.as_posix()

    def _count_one(self) -> None:
        self.reporter.check()
        self.reporter.report(Progress("Copying images", self._asked, self._total))
        self._asked += 1

    def write_json(self, name: Path | str, content: object) -> None:
        """In ASCII, since some readers open it in the system's own encoding."""
        (self.root / name).parent.mkdir(exist_ok=True)
        (self.root / name).write_text(json.dumps(content, indent=1), "ascii")


def _frame(entry: ExportItem) -> bytes | None:
    """The one that decided a clip's label."""
    frame = entry.sources.picture(None)
    return reduced_jpeg(frame, max(frame.size), 95) if frame else None


def _original(entry: ExportItem) -> bytes | None:
    """Checked by content: another picture must not go out under this one's label."""
    sources = entry.sources
    with suppress(OSError):
        if sources.path and sources.path.is_file():
            data = sources.path.read_bytes()
            if sources.file.content in ("", content_hash(data)):
                return data
    return None
