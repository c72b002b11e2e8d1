"""An image with its label, as every export format receives it."""

from typing import NamedTuple

from fsl_desktop.project.records import Status


class Row(NamedTuple):
    file_name: str  # relative to `folder`
    label: str
    confidence: float | None
    status: Status
    folder: str
    taken: str
