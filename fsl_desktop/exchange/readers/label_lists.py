"""Telling a list of labels in one cell from a name that has a comma or a space in it."""

import ast
import json
import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress

from fsl_desktop.exchange.readers.label_studio import choices_in
from fsl_desktop.support.choices import Choices

_SELDOM_IN_NAMES, _OFTEN_IN_NAMES = ("|", "\n", ";", ","), ("+", "/", "&", " and ", " ")
_R_LIST = re.compile(r"c\((\".*\")\)")
_NUMPY_LIST = re.compile(r"\['[^']*'( '[^']*')+\]")
_NUMBERS = re.compile(r"\[\d+(, ?\d+)*\]")
_LONGEST_LITERAL = 2000


def names_by_cell(
    cells: Collection[str],
    is_our_own: bool,
    allows_several: bool,
    choices: Choices,
    problems: list[str],
) -> dict[str, list[str]]:
    """A separator parts a list where the parts are labels in other rows too.

    Our own tables use only the bar.
    """
    found = {
        cell: [e for e in [cell.strip() if is_our_own else cell.strip("; \n")] if e]
        for cell in cells
    }
    literals = {cell: own for cell in cells if (own := _literal(cell.strip())) is not None}
    texts = {cell: names for cell, names in found.items() if cell not in literals}
    separators = ("|",) if is_our_own else (*_SELDOM_IN_NAMES, *_OFTEN_IN_NAMES)
    for separator in () if "names" in choices.made else separators:
        has_lists = any(len(each) > 1 for each in (texts | literals).values())
        names = {name for each in (texts | literals).values() for name in each}
        parts = {
            name: split
            for name in sorted({name for each in texts.values() for name in each})
            if len(split := [e.strip() for e in name.split(separator) if e.strip()]) > 1
            or (separator == "|" and allows_several and "|" in name)
        }
        alone = names - parts.keys()
        if parts := _lists(parts, alone, separator, has_lists, allows_several, choices, problems):
            texts = {
                cell: [part for name in each for part in parts.get(name, [name])]
                for cell, each in texts.items()
            }
    return texts | literals


def _lists(
    parts: dict[str, list[str]],
    alone: set[str],
    separator: str,
    has_lists: bool,
    allows_several: bool,
    choices: Choices,
    problems: list[str],
) -> dict[str, list[str]]:
    """Those of `parts` that are lists. `has_lists` says that another separator is in use."""
    if not parts or (separator == "|" and allows_several):
        return parts
    uses = Counter(part for each in parts.values() for part in set(each))
    sure = {name: each for name, each in parts.items() if alone.issuperset(each)}
    likely = [n for n, each in parts.items() if all(e in alone or uses[e] > 1 for e in each)]
    partly = {name: each for name, each in parts.items() if not alone.isdisjoint(each)}
    is_unexplained = allows_several and not has_lists
    if separator == ",":  # as in "Deer, red"
        is_list, is_doubtful = bool(sure), bool(partly or likely) or is_unexplained
    elif separator in _SELDOM_IN_NAMES:
        is_list = bool(likely or (partly and separator != "|"))
        is_doubtful = separator == "|" or (is_unexplained and separator == ";")
    else:
        is_usual = (2 if separator == " " else 4) * len(sure) >= len(parts)
        are_tags = len(likely) >= 0.8 * len(parts) or (
            max(map(len, parts.values())) > 3
            and 2 * sum(n for n in uses.values() if n > 1) > uses.total()
        )
        is_list, is_doubtful = (
            allows_several and is_usual,
            is_usual or (is_unexplained and are_tags),
        )
        parts = (sure if separator == " " else partly) if is_list else parts
    example = " ".join([*sure, *likely, *parts][0].split())[:80]
    if is_list and allows_several:
        problems.append(
            f"Cells such as “{example}” were read as several labels "
            "(--read-as names keeps each whole)."
        )
    if is_list or not is_doubtful:
        return parts if is_list else {}
    cause = f"“{example}” may be one name, or several labels with the separator “{separator}”."
    ways = {"several": "They are several labels of one image", "names": "Each cell is one name"}
    if choices.pick(cause, ways, usual="" if allows_several else "names") == "several":
        return parts
    problems.append(
        f"“{example}” is taken for one class (--multi-label allows several labels an image)."
    )
    return {}


def _literal(cell: str) -> list[str] | None:
    """A list as JSON, Python or R writes it."""
    with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        if _NUMPY_LIST.fullmatch(cell):
            return cell[2:-2].split("' '")
        if cell.startswith(('{"', '["', "[{", '[["', "[]")) or _NUMBERS.fullmatch(cell):
            return choices_in(json.loads(cell))
        if found := _R_LIST.fullmatch(cell):
            return choices_in(json.loads(f"[{found[1]}]"))
        if cell.startswith(("['", "('", "{'")) and len(cell) < _LONGEST_LITERAL:
            value = ast.literal_eval(cell)
            return choices_in(sorted(value) if isinstance(value, set | tuple) else value)
    return None
