"""How a project shows pictures that have more than eight bits, or other channels than RGB."""

import functools
import hashlib
import json
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from fsl_desktop.errors import FslError

Ranges = list[list[float]]  # for each channel, the values that become black and white
_SUFFIXES = (".tif", ".tiff", ".btf", ".png", ".jp2", ".j2k", ".jpx", ".pnm", ".ppm", ".pgm")
_SLACK = 0.1  # of its width, by which pictures may pass a range before it is changed


@dataclass(frozen=True)
class Tones:
    """One range for each kind of picture, so that a brighter one stays brighter.

    A kind is a sample type and a number of channels, such as "uint16 1". A picture of a kind that
    has no range here gets its own.
    """

    ranges: Mapping[str, Ranges] = field(default_factory=dict)
    channels: tuple[int, ...] = ()  # those to show, from 1; none for all

    @staticmethod
    @functools.lru_cache(8)
    def parse(ranges: str, channels: str) -> "Tones":
        found = {kind: np.array(each, float) for kind, each in json.loads(ranges or "{}").items()}
        for kind, each in found.items():
            if each.shape != (int(kind.split()[1]), 2) or not (0 < np.diff(each).min() < math.inf):
                raise ValueError("not a range")
        return Tones(
            {kind: each.tolist() for kind, each in found.items()}, parse_channels(channels)
        )

    @functools.cached_property
    def key(self) -> str:
        """Empty where nothing is set."""
        text = json.dumps([self.ranges, self.channels], sort_keys=True)
        return f" {hashlib.sha256(text.encode()).hexdigest()[:16]}" * (self != NO_TONES)

    def for_file(self, name: str) -> "Tones":
        """NO_TONES for a format of only 8-bit colour, so that its cache entries still hold."""
        return self if self.key and can_be_deep(name) else NO_TONES

    def covering(self, measured: Iterable[tuple[str, Ranges]]) -> dict[str, Ranges]:
        """Its ranges, changed where they lack a kind or would clip these pictures' own."""
        ranges, by_kind = dict(self.ranges), defaultdict(list)
        for kind, own in measured:
            by_kind[kind].append(own)
        for kind, each in by_kind.items():
            new, old = shared_range(each), np.array(ranges.get(kind, [[0, -1]]))
            slack = _SLACK * np.diff(old)[:, 0]
            fits = (new[:, 0] >= old[:, 0] - slack) & (new[:, 1] <= old[:, 1] + slack)
            if kind not in ranges or not fits.all():
                ranges[kind] = new.tolist()
        return ranges


NO_TONES = Tones()


def can_be_deep(name: str) -> bool:
    return name[-5:].lower().endswith(_SUFFIXES)


def parse_channels(text: str) -> tuple[int, ...]:
    words = text.replace(",", " ").split()
    if not all(word.isdecimal() and len(word) < 4 and int(word) for word in words):
        raise FslError("Give channels by their numbers, from 1, such as “2” or “4,3,2”.")
    return tuple(map(int, words))


def shared_range(own: Sequence[Ranges]) -> np.ndarray:
    """One for all these pictures. A few that lie far out are clipped, or the rest would be flat."""
    lows, highs = np.array(own).transpose(2, 0, 1)
    low = np.quantile(lows, 0.1, 0, method="higher")
    high = np.quantile(highs, 0.9, 0, method="lower")
    if len(own) < 5:  # too few to say which is the odd one
        low, high = lows.min(0), highs.max(0)
    reach = high - low
    low = np.where(lows >= low - reach, lows, np.inf).min(0)
    high = np.where(highs <= high + reach, highs, -np.inf).max(0)
    return np.stack([low, np.where(high > low, high, low + np.maximum(1, np.abs(low)))], 1)
