"""Labels as keywords: in new sidecars, in the pictures' own sidecars, or inside copies."""

import shutil
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from fsl_desktop.exchange.keywords.embedded import embedded_in, with_packet
from fsl_desktop.exchange.keywords.reading import keywords_of
from fsl_desktop.exchange.keywords.sidecars import Sidecars
from fsl_desktop.exchange.keywords.xmp import Keywords, keywords_in, split, with_labels
from fsl_desktop.exchange.rows import ExportItem, Row
from fsl_desktop.media.find import SIDECAR, is_raw, is_video
from fsl_desktop.support.formatting import counted, quoted
from fsl_desktop.support.paths import atomic_file, short_names, writing
from fsl_desktop.support.progress import Progress, Reporter

_NONE = Keywords()


@dataclass
class KeywordWriter:
    """Each way of writing returns how many pictures it served."""

    entries: Sequence[ExportItem]
    parent: str  # under which the labels go, if any
    classes: Set[str]
    reporter: Reporter
    _sidecars: Sidecars = field(default_factory=Sidecars)
    _contradicted: list[str] = field(default_factory=list)

    def new_sidecars(self, root: Path) -> int:
        """They hold the labels alone."""
        written = hidden = 0
        for row, picture, folder in self._placed(root):
            for file in self._sidecars.files_of(picture):
                _beside(folder / file.name).write_bytes(self._labelled(b"", _NONE, row))
            written, hidden = written + 1, hidden + bool(self._sidecars.of(picture))
        if hidden:
            self.reporter.notify(
                f"There are sidecars beside {counted(hidden, 'picture')} already, so do not copy "
                "these over them. The keywords can be added to them instead (--format xmp-beside)."
            )
        return written

    def own_sidecars(self) -> int:
        """All are read before any is written."""
        pictures = [*self._pictures("Reading sidecars", read_sidecars=True)]
        for done, (row, picture) in enumerate(pictures):
            self.reporter.check()
            self.reporter.report(Progress("Writing keywords", done, len(pictures)))
            known, packets = self._known(picture), dict[Path, tuple[bytes, Keywords]]()
            for file in self._sidecars.files_of(picture):
                own = {e.path: e.read() for e in self._sidecars.of_file(file) if not e.is_shared}
                packets |= own or {_beside(file): (b"", _NONE)}
            for path, (packet, held) in packets.items():
                if (
                    new := self._labelled(packet, _NONE if held.by_person else known, row)
                ) != packet:
                    _replace(path, new)
        self._warn_of_other_classes()
        return len(pictures)

    def copies(self, root: Path) -> int:
        """A JPEG or PNG holds the keywords itself. Other files get a sidecar."""
        written = apart = 0
        for row, picture, folder in self._placed(root):
            known, written = self._known(picture), written + 1
            for file in self._sidecars.files_of(picture):
                sidecars, target, data = self._sidecars.of_file(file), folder / file.name, None
                if not (is_video(file.name) or is_raw(file.name)):
                    with suppress(ValueError):  # its own XMP is damaged, and would be lost
                        packet = self._labelled(embedded_in(file).xmp, known, row)
                        data = with_packet(file.read_bytes(), packet)
                target.write_bytes(data) if data else shutil.copy2(file, target)
                if sidecars or not data:
                    packet = sidecars[0].read()[0] if sidecars else b""
                    _beside(target).write_bytes(self._labelled(packet, known, row))
                apart += not data
        if apart:
            self.reporter.notify(f"Files that have their keywords only in a sidecar: {apart:,}.")
        self._warn_of_other_classes()
        return written

    def _labelled(self, packet: bytes, kept: Keywords, row: Row) -> bytes:
        packet = with_labels(packet, kept, row.labels, split(self.parent), row.status)
        if {path[-1] for path in keywords_in(packet).paths} & self.classes - {*row.labels}:
            self._contradicted.append(row.file_name)
        return packet

    def _known(self, picture: Path) -> Keywords:
        with suppress(ValueError):
            return keywords_of(picture, self._sidecars)
        return _NONE

    def _warn_of_other_classes(self) -> None:
        if names := dict.fromkeys(self._contradicted):
            self.reporter.notify(
                f"An earlier keyword names another class in {counted(len(names), 'picture')}, "
                f"and was kept: {quoted(names)}."
            )

    def _pictures(self, activity: str, read_sidecars: bool = False) -> Iterator[tuple[Row, Path]]:
        for done, entry in enumerate(self.entries):
            self.reporter.check()
            self.reporter.report(Progress(activity, done, len(self.entries)))
            if not (picture := entry.sources.unchanged_path):
                name = entry.row.file_name
                self.reporter.notify(f"Left out {name}: it has no file, or that has changed.")
                continue
            for file in self._sidecars.files_of(picture) * read_sidecars:
                for each in self._sidecars.of_file(file):
                    each.read()
            yield entry.row, picture

    def _placed(self, root: Path) -> Iterator[tuple[Row, Path, Path]]:
        """With each one's folder in a tree like its own. Several folders get a tree each."""
        tops = short_names(entry.row.folder for entry in self.entries if entry.row.folder)
        for row, picture in self._pictures("Writing keywords"):
            folder = root / (tops[row.folder] * (len(tops) > 1)) / row.subfolder
            folder.mkdir(parents=True, exist_ok=True)
            yield row, picture, folder


def _beside(file: Path) -> Path:
    return file.with_name(file.name + SIDECAR)


def _replace(sidecar: Path, packet: bytes) -> None:
    with writing(sidecar), atomic_file(sidecar.resolve(), exists := sidecar.exists()) as draft:
        draft.write_bytes(packet)
        if exists:
            shutil.copymode(sidecar, draft)
