"""Reading labels from a table: ours, Label Studio's, Timelapse's, AddaxAI's or a one-hot one."""

import json
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from fsl_desktop.errors import FslError
from fsl_desktop.exchange.readers.columns import ColumnChoice, ColumnsNeeded, columns_in
from fsl_desktop.exchange.readers.label_studio import choices_in
from fsl_desktop.exchange.readers.named import NamedLabel
from fsl_desktop.exchange.readers.sheets import Sheet, sheets_of
from fsl_desktop.exchange.writers.csv_table import unescaped
from fsl_desktop.project.records import Status

_HEADER_WITHIN = 50  # rows
_SAMPLED = 200  # rows, to tell a one-hot table by
_STATUSES = {str(status): status for status in Status if status is not Status.WAITING}


class _Layout(NamedTuple):
    sheet: Sheet
    line: int  # of the header
    header: list[str]
    columns: dict[str, int]
    one_hot: tuple[int, ...] = ()  # the columns that are classes, where there is no label column

    def body(self) -> Iterator[tuple[int, list[str]]]:
        """The rows after the header that say anything."""
        for line, cells in self.sheet.rows():
            if line > self.line and cells != self.header and "".join(cells).strip():
                yield line, cells + [""] * (len(self.header) - len(cells))


def read(
    path: Path, choice: ColumnChoice, problems: list[str], allows_several: bool
) -> Iterator[NamedLabel]:
    layout = _layout(path, choice, allows_several)
    delimiter, unverified, barred = layout.sheet.delimiter, 0, ""
    for line, cells in layout.body():
        row = {name: cells[at].strip() for name, at in layout.columns.items()}
        texts = (row["file_name"], row.get("label", ""))
        if delimiter and any("\n" in text and delimiter in text for text in texts):
            raise FslError(f"{path}, line {line}: a quotation mark is never closed.")
        if delimiter and "".join(cells[len(layout.header) :]).strip():
            problems.append(
                f"Line {line} has more cells than the header. "
                f"Put quotes around a name that holds “{delimiter}”."
            )
            continue
        if odd := [cells[at] for at in layout.one_hot if _mark(cells[at]) is None]:
            problems.append(f"Line {line}: “{odd[0]}” is neither 0 nor 1.")
            continue
        marked = [layout.header[at] for at in layout.one_hot if _mark(cells[at])]
        status = _STATUSES.get(_folded(row.get("status", "")), Status.CONFIRMED)
        if not _mark(row.get("verified", "1")):
            status, unverified = Status.ACCEPTED, unverified + 1
        try:
            confidence = _share(row.get("confidence", "")) if status is Status.ACCEPTED else None
        except FslError as error:
            problems.append(f"Line {line}: {error}")
            continue
        if allows_several and layout.one_hot and not marked and status is Status.CONFIRMED:
            status = Status.NONE
        folder = "/".join(filter(None, (row.get("folder"), row.get("subfolder"))))
        labels = marked or _labels(row.get("label", ""), allows_several)
        if not allows_several and status is Status.CONFIRMED and "|" in "".join(labels):
            barred = labels[0]
        yield NamedLabel("Line", line, row["file_name"], labels, folder, status, confidence)
    if barred:
        problems.append(
            f"“{barred}” is taken for one class. If it is several, allow several labels an image "
            "(--multi-label)."
        )
    if unverified:
        problems.append(f"Unverified rows come in as accepted, and do not teach: {unverified:,}.")


def _layout(path: Path, choice: ColumnChoice, allows_several: bool) -> _Layout:
    """The first row, under any delimiter or on any sheet, that names both columns."""
    candidates = []
    for sheet in sheets_of(path):
        for line, cells in _first_rows(sheet):
            candidates.append(
                layout := _Layout(sheet, line, cells, columns_in(cells, choice, path))
            )
            if {"file_name", "label"} <= layout.columns.keys():
                return layout
    named = [each for each in candidates if "file_name" in each.columns and len(each.header) > 1]
    if named and not choice.label and (classes := _one_hot(named[0], allows_several)):
        return named[0]._replace(one_hot=classes)
    headers = (
        [cell.strip() for cell in each.header if cell.strip()] for each in named or candidates
    )
    if len(headings := max(headers, key=len, default=[])) < 2:
        raise FslError(f"{path} has no header row with the columns “file_name” and “label”.")
    raise ColumnsNeeded(path, headings, choice)


def _first_rows(sheet: Sheet) -> list[tuple[int, list[str]]]:
    rows: list[tuple[int, list[str]]] = []
    try:
        rows.extend(islice(sheet.rows(), _HEADER_WITHIN))
    except FslError:
        if not sheet.delimiter:  # a text may just have another delimiter
            raise
    return rows


def _one_hot(layout: _Layout, may_lack_labels: bool) -> tuple[int, ...]:
    """The columns of 0 and 1, if there are several and most rows have a 1 among them."""
    sample = [[_mark(cell) for cell in row] for _, row in islice(layout.body(), _SAMPLED)]
    named = (at for at, name in enumerate(layout.header) if name.strip())
    others = (at for at in named if at not in layout.columns.values())
    classes = tuple(
        at for at in others if sum(row[at] is None for row in sample) <= len(sample) // 3
    )
    marked = sum(any(row[at] for at in classes) for row in sample)
    return (
        classes if len(classes) > 1 and marked > (0 if may_lack_labels else len(sample) / 2) else ()
    )


def _mark(cell: str) -> bool | None:
    """None if it says neither yes nor no."""
    text = _folded(cell).replace(",", ".")
    with suppress(ValueError):
        return {0.0: False, 1.0: True}.get(float(text))
    return {"true": True, "false": False, "": False}.get(text)


def _folded(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().casefold()


def _labels(cell: str, allows_several: bool) -> list[str]:
    if cell.startswith(('{"', '["', "[{")):  # as Label Studio writes several choices
        with suppress(ValueError, RecursionError):
            return choices_in(json.loads(cell))
    names = unescaped(cell).split("|") if allows_several else [unescaped(cell)]
    return [name for name in names if name.strip()]


def _share(cell: str) -> float | None:
    """No share has thousands, so a comma can only be a decimal one."""
    if not (text := _folded(cell).replace(",", ".")):
        return None
    with suppress(ValueError):
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        if 0 <= share <= 1:
            return share
    raise FslError(f"the confidence “{cell}” is not a number from 0 to 1.")
