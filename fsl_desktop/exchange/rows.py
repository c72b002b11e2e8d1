"""An image with its label, as every export format receives it."""

from collections.abc import Iterable
from typing import NamedTuple

from fsl_desktop.project.objects.records import Edges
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
    split: str = ""  # such as train, where the export has any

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
    allows_several: bool  # whether the project does, so that a list is written even for one label


class ObjectRow(NamedTuple):
    label: str  # empty for one that is like no class
    edges: Edges  # in fractions of the upright picture
    confidence: float | None  # None where a person has confirmed it

    @property
    def status(self) -> Status:
        if not self.label:
            return Status.UNKNOWN
        return Status.CONFIRMED if self.confidence is None else Status.PREDICTED


class BoxedItem(NamedTuple):
    item: ExportItem  # its status is confirmed where the picture is complete
    size: tuple[int, int] | None  # None where it could not be searched
    objects: list[ObjectRow]

    @property
    def pixels(self) -> list[list[float]]:
        """Each object's edges."""
        scale = (self.size or (0, 0)) * 2
        return [[a * b for a, b in zip(e.edges, scale, strict=True)] for e in self.objects]


def class_names(entries: Iterable[ExportItem]) -> list[str]:
    return sorted({name for entry in entries for name in entry.row.labels})
