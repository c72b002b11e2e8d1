"""Boxes as other tools' files give them, before their pictures have been found."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from fsl_desktop.errors import FslError


class NamedBox(NamedTuple):
    place: str  # in the file, such as "Line 4"
    label: str
    edges: Sequence[float]
    score: float | None = None  # of a detector's box, whose label is not taken


class NamedPicture(NamedTuple):
    names: Sequence[str]  # that its file may have, the likeliest first
    boxes: list[NamedBox]
    folder: str = ""
    are_fractions: bool = False  # the edges; otherwise they are pixels
    size: tuple[float, ...] = ()  # where the file states it
    is_detected: bool = False  # even if it has no box


def numbers(values: Any, place: str, count: int = 4) -> list[float]:
    try:
        found = [float(each) for each in values]
    except (TypeError, ValueError, OverflowError):
        found = []
    if len(found) != count or not all(map(math.isfinite, found)):
        raise FslError(f"{place}: {str(values)[:80]} should be {count} number{'s' * (count > 1)}.")
    return found


def from_corner(left: float, top: float, width: float, height: float) -> list[float]:
    return [left, top, left + width, top + height]
