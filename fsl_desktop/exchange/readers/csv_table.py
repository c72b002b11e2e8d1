"""Reading labels from a CSV file, as spreadsheets save it."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from fsl_desktop.errors import FslError
from fsl_desktop.exchange.readers.imported import ImportedLabel, ImportedLabels
from fsl_desktop.exchange.readers.matching import Matcher
from fsl_desktop.exchange.writers.csv_table import unescaped
from fsl_desktop.project.classes import class_name
from fsl_desktop.project.records import Status
from fsl_desktop.support.progress import checked

if TYPE_CHECKING:
    from _csv import Reader

_MOST_BYTES = 100_000_000
_HEADER_WITHIN = 50  # rows
# By preference, as they read with only their letters left.
_HEADINGS = {
    "file_name": ("filename", "file", "filepath", "path", "imagepath", "imagename", "image"),
    "label": ("label", "class", "classname", "category"),
    "status": ("status",),
    "confidence": ("confidence",),
    "folder": ("folder",),
}
_GUESSES = (Status.PREDICTED, Status.UNKNOWN, Status.UNREADABLE)


def read(path: Path, folders: Sequence[Path], check: Callable[[], None]) -> ImportedLabels:
    matcher, found = Matcher(path.absolute().parent, folders, check), ImportedLabels()
    by_file: dict[object, dict[int, ImportedLabel]] = {}
    guessed = blank = 0
    for line, row in checked(_rows(path, found.problems), check):
        if row.get("status", "").strip().casefold() in _GUESSES:
            guessed += 1
            continue
        try:
            if label := _label(row, matcher):
                by_file.setdefault(label.source, {})[line] = label
            else:
                blank += 1
        except FslError as error:
            found.problems.append(f"Line {line}: {error}")
    for source, labels in by_file.items():
        if len({(each.name, each.status) for each in labels.values()}) > 1:
            lines = " and ".join(map(str, labels))
            found.problems.append(f"Lines {lines} give {source} different labels, so it gets none.")
        else:
            found.labels.append(next(iter(labels.values())))
    if blank:
        found.problems.append(f"Rows with no label were left out: {blank:,}.")
    if guessed:
        found.problems.append(
            f"Rows that are only a model's answer were left out: {guessed:,}. "
            "To bring one in, set its status to “confirmed”."
        )
    return found


def _label(row: dict[str, str], matcher: Matcher) -> ImportedLabel | None:
    stated = row.get("status", "").strip().casefold()
    status = Status(stated) if stated in (Status.ACCEPTED, Status.NONE, Status.EXCLUDED) else None
    name = ""
    if status not in (Status.NONE, Status.EXCLUDED):
        if not row["label"].strip():
            return None
        name = class_name(unescaped(row["label"].strip()))
    if not row["file_name"].strip():
        raise FslError("its file_name is empty.")
    try:
        file = matcher.find(row["file_name"].strip(), row.get("folder", ""))
    except FslError as error:
        raise FslError(f"“{row['file_name'].strip()}” {error}.") from error
    confidence = _share(row.get("confidence", "")) if status == Status.ACCEPTED else None
    return ImportedLabel(file, name, status or Status.CONFIRMED, confidence)


def _share(cell: str) -> float | None:
    """No share has thousands, so a comma can only be a decimal one."""
    text = unicodedata.normalize("NFKC", cell).strip().replace(",", ".")
    if not text:
        return None
    with suppress(ValueError):
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        if 0 <= share <= 1:
            return share
    raise FslError(f"the confidence “{cell}” is not a number from 0 to 1.")


def _rows(path: Path, problems: list[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row after the header that says anything, with its line."""
    text = _text(path)
    delimiter, place, header, columns = _header(text, path)
    reader = _reader(text, delimiter)
    line = 0
    try:
        for number, cells in enumerate(reader):
            first, line = line + 1, reader.line_num
            if number <= place or cells == header or not "".join(cells).strip():
                continue
            row = {name: "".join(cells[at : at + 1]) for name, at in columns.items()}
            if "".join(cells[len(header) :]).strip():
                problems.append(
                    f"Line {first} has more cells than the header. "
                    f"Put quotes around a name that holds “{delimiter}”."
                )
            elif any(
                "\n" in row[name] and delimiter in row[name] for name in ("file_name", "label")
            ):
                raise FslError(f"{path}, line {first}: a quotation mark is never closed.")
            else:
                yield first, row
    except csv.Error as error:
        raise FslError(f"{path}, line {line + 1}: a quotation mark is never closed.") from error


def _reader(text: str, delimiter: str) -> "Reader":
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)


def _text(path: Path) -> str:
    if path.stat().st_size > _MOST_BYTES:
        raise FslError(
            f"{path} is over {_MOST_BYTES // 10**6} MB: too large for a table of labels."
        )
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise FslError(
            f"{path} is not UTF-8 text. In a spreadsheet, save it as “CSV UTF-8”."
        ) from error


def _header(text: str, path: Path) -> tuple[str, int, list[str], dict[str, int]]:
    """The delimiter under which some row names both columns; that row's place; its columns."""
    for delimiter in ",;\t|":
        with suppress(csv.Error):
            for place, cells in enumerate(islice(_reader(text, delimiter), _HEADER_WITHIN)):
                words = [re.sub(r"[\W_]", "", cell.casefold()) for cell in cells]
                named = {
                    column: word
                    for column, choices in _HEADINGS.items()
                    if (word := next((each for each in choices if each in words), None))
                }
                if {"file_name", "label"} <= named.keys():
                    for column, word in named.items():
                        if words.count(word) > 1:
                            raise FslError(f"{path} has two “{column}” columns. Rename one.")
                    return delimiter, place, cells, {c: words.index(w) for c, w in named.items()}
    raise FslError(f"{path} has no header row with the columns “file_name” and “label”.")
