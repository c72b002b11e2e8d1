"""Records of labels at cameras, and the independent events into which they fall."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from fsl_desktop.exchange.rows import Row
from fsl_desktop.media.find import camera_folder
from fsl_desktop.project.records import Status
from fsl_desktop.support.paths import short_names

Cameras = dict[tuple[str, str], str]  # a name for each folder and subfolder


class Record(NamedTuple):
    """One label of one picture."""

    item: int
    row: Row
    label: str  # empty where the picture has none
    status: Status
    confidence: float | None = None
    objects: int | None = None  # how many it has, where they were counted
    is_count_guessed: bool = False  # though a person gave the label
    is_empty: bool = False  # with no label: it was searched, and has no object

    @property
    def time(self) -> datetime:
        return datetime.fromisoformat(self.row.taken)

    @property
    def is_by_person(self) -> bool:
        return self.status in (Status.CONFIRMED, Status.NONE)


def cameras_of(rows: Iterable[Row]) -> Cameras:
    """A subfolder is a camera. So are its numbered folders together, unless their times overlap."""
    times = defaultdict[tuple[str, str], list[str]](list)
    for row in rows:
        times[row.folder, row.subfolder] += [row.taken] * bool(row.taken)
    siblings, found = defaultdict(list), {}
    for folder, subfolder in times:
        siblings[folder, camera_folder(f"{subfolder}/").rstrip("/")].append(subfolder)
    folders = short_names(folder for folder, _ in times)
    for (folder, above), subfolders in siblings.items():
        spans = sorted((min(own), max(own)) for e in subfolders if (own := times[folder, e]))
        is_one = len(subfolders) > 1 and all(a[1] <= b[0] for a, b in pairwise(spans))
        for subfolder in subfolders:
            name = above if is_one or (above and len(subfolders) == 1) else subfolder
            name = name.removesuffix("/DCIM")
            top = folders[folder] * (len(folders) > 1 or not name)
            found[folder, subfolder] = "/".join(filter(None, (top, name)))
    return found


def events_of(records: Iterable[Record], cameras: Cameras, minutes: float) -> list[list[Record]]:
    """A record more than so long after its label's last one at that camera starts a new event.

    A picture with no time is in none.
    """
    series, events = defaultdict(list), list[list[Record]]()
    for each in sorted(records, key=lambda each: each.row.taken):
        if each.row.taken:
            series[cameras[each.row.folder, each.row.subfolder], each.label].append(each)
    for _, own in sorted(series.items()):
        events.append(own[:1])
        for last, each in pairwise(own):
            if each.time - last.time > timedelta(minutes=minutes):
                events.append([])
            events[-1].append(each)
    return events


def summed_up(event: list[Record]) -> Record:
    """Its first record, with the most objects of any. It is a person's if any of them is."""
    surest = max(event, key=lambda each: (each.is_by_person, each.confidence or 0))
    most = max(each.objects or 0 for each in event) or None
    is_guessed = surest.is_by_person and not any(
        each.objects == most and each.is_by_person and not each.is_count_guessed for each in event
    )
    return surest._replace(
        item=event[0].item, row=event[0].row, objects=most, is_count_guessed=is_guessed
    )
