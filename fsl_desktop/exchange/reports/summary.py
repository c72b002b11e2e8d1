"""Counts of labels by place and time."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from fsl_desktop.errors import FslError
from fsl_desktop.exchange.rows import Row
from fsl_desktop.media.find import natural_order
from fsl_desktop.project.records import Status
from fsl_desktop.project.sources import PictureSources

MADE_BY = "fsl-desktop summary"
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

    def names_of(self, row: Row) -> tuple[str, ...]:
        """Its labels, or else its status, in brackets if a class has that name."""
        return row.labels or (f"({row.status})" if row.status in self.colours else str(row.status),)

    def counts(self, by: Sequence[str] | None = None) -> Counts:
        """By group and label, in order. A burst counts in the group of its first frame."""
        found = defaultdict[tuple[str, ...], dict[str, Count]](lambda: defaultdict(Count))
        seen = set()
        for item, row in self.rows.items():
            group = tuple(GROUPINGS[name](row) for name in (self.by if by is None else by))
            for name in self.names_of(row):
                count = found[group][name]
                count.items.append(item)
                count.confirmed += row.status in (Status.CONFIRMED, Status.NONE, Status.EXCLUDED)
                count.bursts += (row.burst, name) not in seen
                if row.burst:
                    seen.add((row.burst, name))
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
        yield (*self.by, "label", "images", "confirmed", "bursts")[:width]
        for group, counts in self.counts().items():
            for name, count in counts.items():
                yield (*group, name, len(count.items), count.confirmed, count.bursts)[:width]
