"""A project's records with its study, as the camera trap formats receive them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from fsl_desktop.exchange.camera_traps.deployments import Deployments
from fsl_desktop.exchange.camera_traps.events import Cameras, Record, cameras_of
from fsl_desktop.exchange.camera_traps.study import Study
from fsl_desktop.exchange.rows import Row


@dataclass(frozen=True)
class TrapSurvey:
    records: list[Record]  # each has a time
    study: Study
    deployments: Deployments
    minutes: float | None  # between independent events
    model: str  # its name, for what it labelled
    notify: Callable[[str], None]

    @cached_property
    def cameras(self) -> Cameras:
        return cameras_of(each.row for each in self.records)

    def station_of(self, row: Row) -> str:
        found = self.deployments.find(row)
        return found.name if found else self.cameras[row.folder, row.subfolder]

    def kind_of(self, record: Record) -> str:
        """In Camtrap DP's words."""
        if record.label:
            return self.study.taxa[record.label].kind
        return "blank" if record.is_empty else "unknown"
