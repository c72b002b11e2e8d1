"""How a long job tells where it is, and learns that it should stop."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeVar

Value = TypeVar("Value")
_SORTED_AT_ONCE = 16_384

Check = Callable[[], None]  # which raises to stop the work


class Progress(NamedTuple):
    activity: str
    done: int = 0
    total: int = 0  # 0 where the end is not known
    unit: Literal["image", "B", "episode"] = "image"


@dataclass(frozen=True)
class Reporter:
    report: Callable[[Progress], None] = lambda _progress: None
    notify: Callable[[str], None] = lambda _message: None
    check: Check = lambda: None  # raises Cancelled


SILENT = Reporter()


def checked(items: Iterable[Value], check: Check) -> Iterator[Value]:
    """The items of a long, quick loop, with a call of `check` now and then."""
    for count, item in enumerate(items):
        if not count % 256:
            check()
        yield item


def sorted_order(keys: Sequence[Any], check: Check) -> list[int]:
    """The places of the keys from least to greatest. One long sort would hold the GIL."""
    runs = []
    for start in range(0, len(keys), _SORTED_AT_ONCE):
        check()
        runs.append(sorted(range(len(keys))[start : start + _SORTED_AT_ONCE], key=keys.__getitem__))
    return list(checked(heapq.merge(*runs, key=keys.__getitem__), check))
