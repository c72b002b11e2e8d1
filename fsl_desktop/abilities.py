"""What goes with what. Each backbone family, method, format and kind of work declares its own."""

from collections.abc import Iterator, Set
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple


class _Wording(NamedTuple):
    noun: str
    lacking: str  # said of what cannot work with it
    turn_off: str
    turn_on: str


class Feature(_Wording, Enum):
    """What a project may use that not everything else can work with."""

    CLOSE_LOOK = (
        "the close look",
        "works on whole pictures, and the close look judges their small parts",
        "Choose the full look",
        "Choose that look first",
    )
    WORDS = ("words", "does not understand words", "Turn words off", "Turn them on first")
    SEVERAL_LABELS = (
        "several labels an image",
        "needs one label an image, and here an image has several",
        "Keep to one label an image",
        "Allow them first",
    )


EVERY_FEATURE = frozenset(Feature)


@dataclass(frozen=True)
class Abilities:
    """What is not declared to work is refused, so a new feature is never silently ignored."""

    title: str  # begins a sentence
    works_with: Set[Feature] = frozenset()
    needs: Set[Feature] = frozenset()
    instead: str = ""  # another way out, such as "choose another method"

    def problems(self, used: Set[Feature]) -> Iterator[str]:
        other_way = f", or {self.instead}" * bool(self.instead)
        for each in Feature:
            if each in used and each not in self.works_with:
                yield f"{self.title} {each.lacking}. {each.turn_off}{other_way}."
            elif each in self.needs and each not in used:
                yield f"{self.title} needs {each.noun}. {each.turn_on}{other_way}."
