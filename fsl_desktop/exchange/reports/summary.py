"""Counts of labels by place and time."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from fsl_desktop.errors import FslError
from fsl_desktop.exchange.camera_traps.deployments import Deployments
from fsl_desktop.exchange.camera_traps.effort import Effort, efforts
from fsl_desktop.exchange.camera_traps.events import Cameras, Record, cameras_of, events_of
from fsl_desktop.exchange.rows import Row
from fsl_desktop.media.find import natural_order
from fsl_desktop.media.heat_map import HeatMap
from fsl_desktop.project.records import Status
from fsl_desktop.project.sources import PictureSources
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.formatting import with_interval

MADE_BY = "fsl-desktop summary"
NOTES = {
    "images": "Numbers of images.",
    "bursts": "Bursts, with their images in brackets.",
    "events": "Independent events, with their images in brackets.",
    "objects": "Objects, with any interval in brackets. For “none”, images.",
}
GROUPINGS: dict[str, Callable[[Row], str]] = {
    "folder": lambda row: row.folder,
    "subfolder": lambda row: row.subfolder,
    "day": lambda row: row.taken[:10],
    "hour": lambda row: row.taken[11:13],
    "month": lambda row: row.taken[:7],
}


def groupings(text: str) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(text.lower().replace(",", " ").split()))
    if wrong := [name for name in names if name not in GROUPINGS]:
        raise FslError(f"Cannot group by “{wrong[0]}”. Choose from {', '.join(GROUPINGS)}.")
    return names


@dataclass
class Count:
    items: list[int] = field(default_factory=list)
    confirmed: int = 0  # by a person
    bursts: int = 0
    events: int = 0  # that begin here
    objects: tuple[int, tuple[int, int] | None] | None = None  # how many, and their interval

    @property
    def objects_in_words(self) -> str:
        return with_interval(*self.objects) if self.objects else ""


Counts = dict[tuple[str, ...], dict[str, Count]]  # by group, and then by label


class Trapping(NamedTuple):
    """For a summary that has events."""

    minutes: float  # between independent ones
    deployments: Deployments
    blanks: frozenset[str]  # the labels of pictures with nothing in them


@dataclass(frozen=True)
class Summary:
    title: str
    rows: Mapping[int, Row]  # by item
    by: tuple[str, ...]
    colours: Mapping[str, str]  # by class name, in the project's order
    has_bursts: bool
    method: list[str]  # sentences on how the labels were made
    trust: list[str]  # and on how right they are
    sources: Callable[[int, Row], PictureSources]
    # In a summary of objects, a picture's labels are their classes. This counts one in some items.
    count_objects: Callable[[str, list[int]], tuple[int, tuple[int, int] | None]] | None = None
    boxes: Callable[[int, str], Array] | None = None  # and this gives their edges in an item
    heat_map: Callable[[int, str], HeatMap | None] | None = None  # of an item, for a label
    deciding: Container[int] = ()  # the items that best show their burst's label
    trapping: Trapping | None = None

    @property
    def has_events(self) -> bool:
        return self.trapping is not None

    @property
    def unit(self) -> str:
        units = {"objects": self.count_objects, "events": self.trapping, "bursts": self.has_bursts}
        return next(filter(units.get, units), "images")

    def size(self, count: Count) -> int:
        """In that unit."""
        sizes = {"objects": count.objects[0] if count.objects else 0, "images": len(count.items)}
        return (sizes | {"events": count.events, "bursts": count.bursts})[self.unit]

    def figure(self, count: Count) -> tuple[str, str]:
        """For a table's cell, with what follows it in brackets. `NOTES` explains them."""
        images = f"{len(count.items):,}"
        if self.unit in ("events", "bursts"):
            return f"{self.size(count):,}", images
        return count.objects_in_words or images, ""

    @cached_property
    def event_starts(self) -> list[Record]:
        if not self.trapping:
            return []
        rows = self.rows.items()
        records = (
            Record(i, row, name, row.status) for i, row in rows for name in self.names_of(row)
        )
        return [each[0] for each in events_of(records, self._cameras, self.trapping.minutes)]

    @cached_property
    def efforts(self) -> list[Effort]:
        if not self.trapping:
            return []
        return efforts(
            self.rows.values(), self.event_starts, self._cameras, self.trapping.deployments
        )

    @property
    def cautions(self) -> list[str]:
        """What the events and the rates leave out."""
        if not self.trapping:
            return []
        seen, untimed = set(self.seen_labels), sum(not row.taken for row in self.rows.values())
        outside = sum(each.label in seen for each in self.event_starts)
        outside -= sum(each.events[name] for each in self.efforts for name in seen)
        lost = {
            "Images that have no time, and so are in no event": untimed,
            "Events outside their deployment's start and end, and so in no rate": outside,
        }
        return [f"{what}: {count:,}." for what, count in lost.items() if count]

    @property
    def seen_labels(self) -> list[str]:
        """Those whose rates mean something."""
        blanks = self.trapping.blanks if self.trapping else frozenset()
        return [name for name in self.totals if name in self.colours and name not in blanks]

    @cached_property
    def _cameras(self) -> Cameras:
        return cameras_of(self.rows.values())

    def names_of(self, row: Row) -> tuple[str, ...]:
        """Its labels, or else its status, in brackets if a class has that name."""
        return row.labels or (f"({row.status})" if row.status in self.colours else str(row.status),)

    def counts(self, by: Sequence[str] | None = None) -> Counts:
        """By group and label, in order. A burst or event counts in the group of its first frame."""
        found = defaultdict[tuple[str, ...], dict[str, Count]](lambda: defaultdict(Count))
        seen, members = set(), defaultdict(list)
        starts = {(each.item, each.label) for each in self.event_starts}
        first_groups: dict[int, tuple[str, ...]] = {}
        for item, row in self.rows.items():
            group = tuple(GROUPINGS[name](row) for name in (self.by if by is None else by))
            is_joined = self.has_bursts and row.burst
            members[first_groups.setdefault(row.burst or 0, group) if is_joined else group].append(
                item
            )
            for name in self.names_of(row):
                count = found[group][name]
                count.items.append(item)
                count.confirmed += row.status in (Status.CONFIRMED, Status.NONE, Status.EXCLUDED)
                count.bursts += (row.burst, name) not in seen
                count.events += (item, name) in starts
                if row.burst:
                    seen.add((row.burst, name))
        if self.count_objects:
            for group, name in itertools.product(found, self.colours):
                found[group][name].objects = self.count_objects(name, members[group])
        places = {name: place for place, name in enumerate(self.colours)}
        return {
            group: dict(
                sorted(found[group].items(), key=lambda e: (places.get(e[0], len(places)), e[0]))
            )
            for group in sorted(found, key=lambda group: [(not e, natural_order(e)) for e in group])
        }

    @cached_property
    def totals(self) -> dict[str, Count]:
        return self.counts(()).get((), {})

    def table(self) -> Iterator[tuple[object, ...]]:
        """The header, and then a row for each group and label."""
        width = len(self.by) + 3 + self.has_bursts
        more = ("objects", "least", "most") * bool(self.count_objects)
        yield (
            (*self.by, "label", "images", "confirmed", "bursts")[:width]
            + more
            + ("events",) * self.has_events
        )
        for group, counts in self.counts().items():
            for name, count in counts.items():
                value, interval = count.objects or ("", None)
                line = (*group, name, len(count.items), count.confirmed, count.bursts)[:width]
                line += (value, *(interval or ("", "")))[: len(more)]
                yield line + (count.events,) * self.has_events
