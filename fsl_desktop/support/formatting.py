"""Numbers and names as the window, the commands and the exports say them."""

import math
import re
from collections.abc import Iterable
from itertools import islice


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def quoted(names: Iterable[str], most: int = 3) -> str:
    """The first few, each cut to a length that fits in a sentence."""
    shown = [f"“{name[:40]}”" for name in islice(names, most + 1)]
    return ", ".join(shown[:most] + ["…"] * (len(shown) > most))


def duration(seconds: float) -> str:
    if seconds < 55:
        return f"{max(5, 5 * math.ceil(seconds / 5))} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60} min"


def byte_size(count: int) -> str:
    return f"{round(count / 1e9, 1):g} GB" if count >= 999.5e6 else f"{count / 1e6:.0f} MB"


def valid_text(name: str) -> str:
    """What UTF-8 cannot hold, as in some files' names, becomes a question mark."""
    return name.encode("utf-8", "replace").decode()


def without_flags(message: str) -> str:
    """For the window. A message that the commands share names any flag in brackets."""
    return re.sub(r" \(--[a-z][^()]*\)", "", message)


def percent(share: float) -> str:
    """Never 100% or 0%, which no model can know."""
    return f"{min(99, round(100 * share))}%" if share >= 0.005 else "<1%"


def clock(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"


def with_interval(count: int, interval: tuple[int, int] | None) -> str:
    if not interval or interval == (count, count):
        return f"{count:,}"
    return f"{count:,} ({interval[0]:,}–{interval[1]:,})"
