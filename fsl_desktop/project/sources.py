"""Everywhere that an item's picture may be found."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from fsl_desktop.errors import UnreadableImage
from fsl_desktop.media.decode import decode
from fsl_desktop.media.find import stamp
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import File

COPY_SIZE = 512  # the longer side of the project's copy of an example


@dataclass(frozen=True)
class PictureSources:
    """Safe to use on a worker."""

    file: File
    path: Path | None
    copy: bytes | None = None

    @classmethod
    def of(cls, project: Project, item: int) -> "PictureSources":
        file = project.file_of(item)
        copy = project.store.value("copies", item) if item in project.decisions else None
        return cls(file, project.path_of(file), copy)

    @property
    def unchanged_path(self) -> Path | None:
        """None if the file has gone, or another picture may have taken its place."""
        with suppress(OSError):
            if self.path and stamp(self.path.stat()) == (self.file.size, self.file.modified):
                return self.path
        return None

    def picture(self, least: int | None) -> Image.Image | None:
        """The file's, or else the project's copy."""
        for source in (self.unchanged_path, self.copy):
            if source:
                with suppress(UnreadableImage):
                    return decode(source, least).image
        return None
