"""Settling a table or a tree of folders that can be read in more than one way."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from fsl_desktop.errors import FslError


class Ambiguous(FslError):
    """`ways` has a sentence for each, by the word that chooses it."""

    def __init__(self, cause: str, ways: Mapping[str, str]) -> None:
        super().__init__(cause)
        self.ways = dict(ways)


@dataclass(frozen=True)
class Choices:
    made: frozenset[str] = frozenset()
    can_ask: bool = False  # a person is at hand, so even a usual way is put to them

    def pick(self, cause: str, ways: Mapping[str, str], usual: str = "") -> str:
        """A `usual` way must be harmless, and its reader must say that it was taken."""
        if chosen := next((way for way in ways if way in self.made), ""):
            return chosen
        if usual and not self.can_ask:
            return usual
        raise Ambiguous(cause, ways)

    def with_way(self, way: str) -> "Choices":
        return replace(self, made=self.made | {way})


NO_CHOICES = Choices()
