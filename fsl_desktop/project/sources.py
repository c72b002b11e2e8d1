"""Everywhere that an item's picture may be found."""

import math
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from fsl_desktop.errors import UnreadableImage
from fsl_desktop.media.content import content_hash
from fsl_desktop.media.decode import decode
from fsl_desktop.media.find import is_video, mark_of, stamp
from fsl_desktop.media.tones import NO_TONES, Tones
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import File

COPY_SIZE = 512  # the longer side of the project's copy of an example


@dataclass(frozen=True)
class PictureSources:
    """Safe to use on a worker."""

    file: File
    path: Path | None
    copy: bytes | None = None
    tones: Tones = NO_TONES
    time: float | None = None  # of the frame that stands for a clip

    @classmethod
    def of(cls, project: Project, item: int, time: float = math.nan) -> "PictureSources":
        file = project.file_of(item)
        copy = project.store.value("copies", item) if item in project.decisions else None
        return cls(
            file,
            project.path_of(file),
            copy,
            project.tones_of(file),
            None if math.isnan(time) else time,
        )

    @property
    def unchanged_path(self) -> Path | None:
        """None if the file has gone, or another picture may have taken its place."""
        path, file = self.path, self.file
        with suppress(OSError, UnreadableImage):
            if path and stamp(status := path.stat()) == (file.size, file.modified):
                is_same = mark_of(status) == file.mark or not file.content
                return path if is_same or content_hash(path) == file.content else None
        return None

    def picture(self, least: int | None) -> Image.Image | None:
        """The file's, or else the project's copy."""
        for source in (self.unchanged_path, self.copy):
            if source:
                with suppress(UnreadableImage):
                    if isinstance(source, Path) and is_video(source.name):
                        from fsl_desktop.media.video.clip import still  # slow to load

                        return still(source, self.time)
                    return decode(source, least, self.tones).image
        return None
