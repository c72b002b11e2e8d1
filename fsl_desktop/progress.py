"""How a long job tells where it is, and learns that it should stop."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple


class Progress(NamedTuple):
    activity: str
    done: int = 0
    total: int = 0  # 0 where the end is not known
    unit: Literal["image", "B", "episode"] = "image"


@dataclass(frozen=True)
class Watcher:
    report: Callable[[Progress], None] = lambda _progress: None
    notify: Callable[[str], None] = lambda _message: None
    check: Callable[[], None] = lambda: None  # raises Cancelled


UNWATCHED = Watcher()
