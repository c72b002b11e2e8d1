"""Where and when each camera stood, in the columns of Camtrap DP's table of deployments."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from fsl_desktop.errors import FslError, cause
from fsl_desktop.exchange.readers.cells import Missing, mark
from fsl_desktop.exchange.readers.columns import word_of
from fsl_desktop.exchange.readers.sheets import HEADER_WITHIN, sheets_of
from fsl_desktop.exchange.rows import Row
from fsl_desktop.exchange.writers.csv_table import text_cell, unescaped
from fsl_desktop.media.find import folded
from fsl_desktop.support.formatting import quoted

Cells = Mapping[str, str]  # by column, as they were typed
ID, START, END = "deploymentID", "deploymentStart", "deploymentEnd"
REQUIRED = (ID, "latitude", "longitude", START, END)
MEANS_NOTHING = ("NA", "NaN", "nan")  # in the standard's tables
_MOST_BYTES = 10_000_000
_FEATURES = """roadPaved roadDirt trailHiking trailGame roadUnderpass roadOverpass roadBridge
culvert burrow nestSite carcass waterSource fruitingTree"""


def _number(least: float, most: float, cell: str, is_whole: bool = False) -> str:
    """No value has thousands, so a comma is a decimal one."""
    with suppress(ValueError):
        value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-").removesuffix("°"))
        if math.isfinite(value) and least <= value <= most and (value.is_integer() or not is_whole):
            return str(int(value) if is_whole else value)
    limits = f"from {least} to {most}" if most < math.inf else f"of {least} or more"
    raise ValueError(f"a {'whole' if is_whole else 'decimal'} number {limits}")


def _time(cell: str) -> str:
    written = cell.removesuffix("UTC").strip() + "Z" if "UTC" in cell else cell.strip()
    with suppress(ValueError):
        if (time := datetime.fromisoformat(written)).tzinfo:
            return time.isoformat(timespec="seconds")
    raise ValueError("a time with its offset from UTC, such as 2024-05-01T08:00:00+02:00")


def _truth(cell: str) -> str:
    if (value := mark(cell)) is None:
        raise ValueError("true or false")
    return str(value).lower()


def _feature(cell: str) -> str:
    if not (found := [each for each in _FEATURES.split() if word_of(each) == word_of(cell)]):
        raise ValueError(f"one of {', '.join(_FEATURES.split())}")
    return found[0]


_LENGTH, _WHOLE = partial(_number, 0, math.inf), partial(_number, is_whole=True)
# In the standard's order. Each gives a cell as it is written, or says what it should have been.
COLUMNS: dict[str, Callable[[str], str]] = {
    **dict.fromkeys((ID, "locationID", "locationName"), text_cell),
    "latitude": partial(_number, -90, 90),
    "longitude": partial(_number, -180, 180),
    "coordinateUncertainty": partial(_WHOLE, 1, math.inf),
    **dict.fromkeys((START, END), _time),
    **dict.fromkeys(("setupBy", "cameraID", "cameraModel"), text_cell),
    "cameraDelay": partial(_WHOLE, 0, math.inf),
    **dict.fromkeys(("cameraHeight", "cameraDepth"), _LENGTH),
    "cameraTilt": partial(_WHOLE, -90, 90),
    "cameraHeading": partial(_WHOLE, 0, 360),
    "detectionDistance": _LENGTH,
    **dict.fromkeys(("timestampIssues", "baitUse"), _truth),
    "featureType": _feature,
    **dict.fromkeys(
        ("habitat", "deploymentGroups", "deploymentTags", "deploymentComments"), text_cell
    ),
}


class Deployment(NamedTuple):
    name: str
    start: datetime
    end: datetime
    cells: Cells  # every column, as it is written

    @classmethod
    def of(cls, typed: Cells) -> "Deployment":
        name, cells = typed.get(ID, ""), {}
        if name in ("", *MEANS_NOTHING):
            raise FslError(
                f"A deployment needs an ID, and “{name}” means none. Name its subfolder."
            )
        for column, written in COLUMNS.items():
            if not (cell := typed.get(column, "").strip()) and column in REQUIRED:
                raise FslError(f"“{name}” has no {column}.")
            try:
                cells[column] = cell and written(cell)
            except ValueError as error:
                raise FslError(
                    f"The {column} of “{name}” is “{cell[:40]}”, not {error}."
                ) from error
        start, end = (datetime.fromisoformat(cells[column]) for column in (START, END))
        if end < start:
            raise FslError(f"“{name}” ends before it starts.")
        return cls(name, start, end, cells)

    def time_of(self, row: Row) -> datetime:
        """A camera's clock stays in the zone in which it was set up."""
        return datetime.fromisoformat(row.taken).replace(tzinfo=self.start.tzinfo)


class Deployments:
    """All that they say has been checked."""

    def __init__(self, typed: Iterable[Cells]) -> None:
        self._typed = [*typed]
        self.all = [*map(Deployment.of, self._typed)]
        self._by_key = {_key(each.name): each for each in self.all}
        if twice := Counter(_key(each.name) for each in self.all) - Counter([*self._by_key]):
            raise FslError(f"Two deployments have the ID {quoted(twice)}.")
        self._found: dict[tuple[str, str], Deployment | None] = {}

    @classmethod
    def finished(cls, typed: Iterable[Cells]) -> "Deployments":
        """Without those that a person has only begun, for work that can do without."""
        found = {}
        for each in typed:
            with suppress(FslError):
                found[_key(Deployment.of(each).name)] = each
        return cls(found.values())

    def holding(self, rows: Iterable[Row]) -> "Deployments":
        """For a part of the pictures. The others would count as having seen nothing."""
        used = {each.name for each in map(self.find, rows) if each}
        return Deployments(each for each in self._typed if each[ID] in used)

    def find(self, row: Row) -> Deployment | None:
        if (place := (row.folder, row.subfolder)) not in self._found:
            self._found[place] = self._by_key.get(id_for(*place, self._by_key))
        return self._found[place]

    def require_for(self, rows: Iterable[Row]) -> None:
        lacking = (row.subfolder or Path(row.folder).name for row in rows if not self.find(row))
        if names := sorted(set(lacking)):
            raise FslError(
                f"There is no deployment for the pictures in {quoted(names, 10)}. A deploymentID "
                f"is the name of a subfolder, and those given are "
                f"{quoted((each.name for each in self.all), 10)}."
            )

    def require_subfolders(self, rows: Iterable[Row], folders: Sequence[Path]) -> None:
        """A misspelled one would count as days at work on which nothing was seen."""
        known = {key for row in {(e.folder, e.subfolder) for e in rows} for key in _keys_for(*row)}
        unknown = (each.name for key, each in self._by_key.items() if key not in known)
        if names := [e for e in unknown if not any((folder / e).is_dir() for folder in folders)]:
            raise FslError(
                f"The project has no subfolder for the deployment {quoted(names, 10)}. Correct "
                "its deploymentID or, for a camera that took no picture, make an empty subfolder."
            )


def id_for(folder: str, subfolder: str, names: Iterable[str]) -> str:
    """The one of these that means this subfolder, if any does."""
    by_key = {_key(name): name for name in names}
    return next(filter(None, map(by_key.get, _keys_for(folder, subfolder))), "")


def _keys_for(folder: str, subfolder: str) -> list[str]:
    """The IDs that can mean it: each stretch of its path, the deepest and longest first."""
    steps = _key(f"{folder}/{subfolder}").split("/")
    top = _key(folder).count("/") + 1
    return ["/".join(steps[a:b]) for b in range(len(steps), top - 1, -1) for a in range(b)]


def read(path: Path, notify: Callable[[str], None]) -> list[Cells]:
    """From CSV or a workbook. Every cell is checked."""
    try:
        if not path.is_file() or path.stat().st_size > _MOST_BYTES:
            raise FslError(f"{path} is not a table of at most {_MOST_BYTES // 10**6} MB.")
        header, body = _table(path)
    except OSError as error:
        raise FslError(f"Cannot read {path}: {cause(error)}.") from error
    spelled = {word_of(name): name for name in COLUMNS}
    names, found = [spelled.get(word_of(heading), "") for heading in header], list[Cells]()
    if missing := [name for name in REQUIRED if name not in names]:
        raise FslError(f"{path} has no column {quoted(missing, 5)}.")
    if twice := [name for name in COLUMNS if names.count(name) > 1]:
        raise FslError(f"{path} has two “{twice[0]}” columns. Rename one.")
    if others := [e for e, name in zip(header, names, strict=True) if e.strip() and not name]:
        notify(f"These columns are not Camtrap DP's, and were left out: {quoted(others, 10)}.")
    for line, cells in body:
        given = (each for each in zip(names, cells, strict=False) if each[0])
        found.append({n: unescaped(e.strip()) for n, e in given if not isinstance(e, Missing)})
        try:
            if "".join(cells[len(header) :]).strip():
                raise FslError("It has more cells than the header.")
            Deployment.of(found[-1])
        except FslError as error:
            raise FslError(f"{path}, line {line}: {error}") from error
    if not Deployments(found).all:
        raise FslError(f"{path} has no deployment under its header.")
    return found


def _table(path: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header is the row, of any sheet or delimiter, that names the most required columns."""
    wanted, best = {*map(word_of, REQUIRED)}, (0, 0, list[str]())
    sheets = sheets_of(path)
    chosen = sheets[:1]
    for sheet in sheets:
        with suppress(FslError):  # a text may just have another delimiter
            for line, cells in islice(sheet.rows(), HEADER_WITHIN):
                if (count := len(wanted & {*map(word_of, cells)})) > best[0]:
                    best, chosen = (count, line, cells), [sheet]
    _, start, header = best
    rows = (each for sheet in chosen for each in sheet.rows() if each[0] > start)
    return header, [
        (line, cells) for line, cells in rows if "".join(cells).strip() and cells != header
    ]


def _key(name: str) -> str:
    return folded(name).replace("\\", "/").removeprefix("./").strip("/")
