"""Counts of labels by place and time."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from fsl_desktop.errors import FslError
from fsl_desktop.exchange.rows import Row
from fsl_desktop.media.find import natural_order
from fsl_desktop.project.records import Status
from fsl_desktop.project.sources import PictureSources
from fsl_desktop.support.formatting import with_interval

MADE_BY = "fsl-desktop summary"
NOTES = {
    "images": "Numbers of images.",
    "bursts": "Bursts, with their images in brackets.",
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
    objects: tuple[int, tuple[int, int] | None] | None = None  # how many, and their interval

    @property
    def objects_in_words(self) -> str:
        return with_interval(*self.objects) if self.objects else ""


Counts = dict[tuple[str, ...], dict[str, Count]]  # by group, and then by label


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

    @property
    def unit(self) -> str:
        return "objects" if self.count_objects else "bursts" if self.has_bursts else "images"

    def size(self, count: Count) -> int:
        """In that unit."""
        if self.count_objects:
            return count.objects[0] if count.objects else 0
        return count.bursts if self.has_bursts else len(count.items)

    def names_of(self, row: Row) -> tuple[str, ...]:
        """Its labels, or else its status, in brackets if a class has that name."""
        return row.labels or (f"({row.status})" if row.status in self.colours else str(row.status),)

    def counts(self, by: Sequence[str] | None = None) -> Counts:
        """By group and label, in order. A burst counts in the group of its first frame."""
        found = defaultdict[tuple[str, ...], dict[str, Count]](lambda: defaultdict(Count))
        seen, members = set(), defaultdict(list)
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
        yield (*self.by, "label", "images", "confirmed", "bursts")[:width] + more
        for group, counts in self.counts().items():
            for name, count in counts.items():
                value, interval = count.objects or ("", None)
                line = (*group, name, len(count.items), count.confirmed, count.bursts)[:width]
                yield line + (value, *(interval or ("", "")))[: len(more)]
