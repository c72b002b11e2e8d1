"""An image with its label, as every export format receives it."""

from typing import NamedTuple

from fsl_desktop.project.records import Status
from fsl_desktop.project.sources import PictureSources


class Row(NamedTuple):
    file_name: str  # relative to `folder`
    label: str
    confidence: float | None
    status: Status
    folder: str  # empty for a picture that never was a file
    taken: str


class ExportItem(NamedTuple):
    row: Row
    sources: PictureSources
    group: int  # equal for near copies and frames of one take, where a format asks for that
