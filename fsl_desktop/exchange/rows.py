"""An image with its label, as every export format receives it."""

from collections.abc import Iterable
from typing import NamedTuple

from fsl_desktop.project.records import Status
from fsl_desktop.project.sources import PictureSources


class Row(NamedTuple):
    file_name: str  # relative to `folder`
    labels: tuple[str, ...]
    confidence: float | None
    status: Status
    folder: str  # empty for a picture that never was a file
    taken: str
    burst: int | None = None  # unique in the table
    time_in_video: float | None = None  # of a clip's deciding frame

    @property
    def label(self) -> str:
        """The first, or nothing."""
        return self.labels[0] if self.labels else ""

    @property
    def subfolder(self) -> str:
        return self.file_name.rpartition("/")[0]


class ExportItem(NamedTuple):
    row: Row
    sources: PictureSources
    group: int  # equal for near copies and frames of one take, where a format asks for that
    allows_several: bool  # whether the project does, so that a list is written even for one label


def class_names(entries: Iterable[ExportItem]) -> list[str]:
    return sorted({name for entry in entries for name in entry.row.labels})
