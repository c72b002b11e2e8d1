"""How long each camera was at work, and how often it saw each label."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date, timedelta
from typing import NamedTuple

from fsl_desktop.exchange.camera_traps.deployments import Deployments
from fsl_desktop.exchange.camera_traps.events import Cameras, Record
from fsl_desktop.exchange.rows import Row
from fsl_desktop.media.find import natural_order


class Effort(NamedTuple):
    camera: str
    days: float
    is_stated: bool  # by its deployment. Otherwise they run from its first picture's to its last's.
    events: Counter[str]  # by label, within those days

    def rate(self, label: str) -> float | None:
        """Events for each 100 days."""
        return 100 * self.events[label] / self.days if self.days else None


def efforts(
    rows: Iterable[Row], firsts: Iterable[Record], cameras: Cameras, deployments: Deployments
) -> list[Effort]:
    """`firsts` are the records with which the events begin."""
    found = {
        each.name: Effort(each.name, (each.end - each.start) / timedelta(1), True, Counter())
        for each in deployments.all
    }
    days = defaultdict(set)
    for row in rows:
        if row.taken and not deployments.find(row):
            days[cameras[row.folder, row.subfolder]].add(date.fromisoformat(row.taken[:10]))
    for name, own in days.items():
        found[name] = Effort(name, (max(own) - min(own)).days + 1, False, Counter())
    for each in firsts:
        if not (stated := deployments.find(each.row)):
            found[cameras[each.row.folder, each.row.subfolder]].events[each.label] += 1
        elif stated.start <= stated.time_of(each.row) <= stated.end:
            found[stated.name].events[each.label] += 1
    return [found[name] for name in sorted(found, key=natural_order)]
