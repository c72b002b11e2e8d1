"""Reading labels from a table: ours, another tool's, or one with a column for each class."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path

from fsl_desktop.errors import FslError
from fsl_desktop.exchange.readers import label_studio
from fsl_desktop.exchange.readers.cells import Missing, folded, is_score, mark, share
from fsl_desktop.exchange.readers.class_columns import class_columns
from fsl_desktop.exchange.readers.columns import (
    ColumnChoice,
    ColumnsNeeded,
    columns_in,
    further_label_columns,
    is_label_heading,
    word_of,
)
from fsl_desktop.exchange.readers.label_lists import names_by_cell
from fsl_desktop.exchange.readers.named import Importing, NamedLabel
from fsl_desktop.exchange.readers.sheets import HEADER_WITHIN, Sheet, sheets_of
from fsl_desktop.exchange.writers.csv_table import unescaped
from fsl_desktop.media.find import is_image, is_video
from fsl_desktop.project.records import Status
from fsl_desktop.support.formatting import quoted
from fsl_desktop.support.progress import checked

_STATUSES = {str(status): status for status in Status if status is not Status.WAITING}
BY_MACHINE = re.compile(
    r"machine|auto(matic|mated)?|model|ai|computervision|prediction|suggested|pending"
    r"|(un|not)(verified|reviewed|checked|confirmed)|(needs|to)(review|check)|megadetector.*"
    r"|speciesnet.*|deepfaune.*|addaxai.*|yolo.*"
)
_BY_PERSON = re.compile(r"human|manual|person|expert|user")
_REJECTED = ("rejected", "wrong", "incorrect", "invalid")
_GUESSED_HEADING = re.compile(
    r"pred(ict|$|label|class).*|.*prediction|(model|ai|machine)(label|class)"
)
_BROAD_LABELS = ("person", "human", "vehicle", "blank", "empty")


@dataclass
class _Table:
    sheet: Sheet
    line: int  # of the header
    header: list[str]
    columns: dict[str, int]
    classes: dict[int, str] = field(default_factory=dict)  # by place, if there is no label column

    @cached_property
    def body(self) -> list[tuple[int, list[str]]]:
        """The rows after the header that say anything."""
        rows = [
            (line, cells)
            for line, cells in self.sheet.rows()
            if line > self.line and cells != self.header and "".join(cells).strip()
        ]
        width = len(self.header)
        # R's write.table numbers the rows, and gives that column no heading.
        start = all(
            len(cells) == width + 1 and cells[0].isdecimal() and cells[-1] for _, cells in rows
        )
        return [(line, cells[start:] + [""] * (width - len(cells))) for line, cells in rows]

    @property
    def unit(self) -> str:
        return f"Sheet “{self.sheet.title}”, line" if self.sheet.title else "Line"


def read(path: Path, reading: Importing) -> Iterator[NamedLabel]:
    tables, notes = _tables(path, reading), Counter[str]()
    if "lead_time" in (first := tables[0]).columns:
        tasks = [(line, dict(zip(first.header, cells, strict=False))) for line, cells in first.body]
        yield from label_studio.read_flat(tasks, "Line", reading)
        return
    places = [_label_columns(table, reading) for table in tables]
    cells = {
        unescaped(row[at].strip())
        for table, own in zip(tables, places, strict=True)
        for _, row in table.body
        for at in own
    }
    is_our_own = {"status", "confidence"} <= first.columns.keys()
    names = names_by_cell(
        cells, is_our_own, reading.allows_several, reading.choices, reading.problems
    )
    for table, own in zip(tables, places, strict=True):
        _note_unread_columns(table, own, {e for each in names.values() for e in each}, reading)
        yield from _rows(path, table, own, names, reading, notes)
    reading.problems += [f"{note}: {count:,}." for note, count in notes.items()]


def _rows(
    path: Path,
    table: _Table,
    label_columns: list[int],
    names: dict[str, list[str]],
    reading: Importing,
    notes: Counter[str],
) -> Iterator[NamedLabel]:
    """`notes` counts the rows to which each remark applies."""
    are_guesses = _holds_guesses(table, label_columns, reading)
    for line, cells in checked(table.body, reading.check):
        if problem := _problem(path, table, line, cells):
            reading.problems.append(f"{table.unit} {line}{problem}")
            continue
        row = {name: cells[at].strip() for name, at in table.columns.items()}
        if _says_absent(row):
            notes["Rows that reject their label, or say that it is absent, were left out"] += 1
            continue
        given = [cells[at] for at in label_columns]
        given[1:] = [each for each in given[1:] if mark(each) is not False]  # such as "none"
        is_stated = folded(row.get("status", "")) in _STATUSES or "names" in reading.choices.made
        if not is_stated and (missing := [e for e in given if isinstance(e, Missing)]):
            given = [each for each in given if not isinstance(each, Missing)]
            if not given:
                notes[
                    f"Rows with {missing[0].strip()} have no label (--read-as names keeps it)"
                ] += 1
        labels = [name for at, name in table.classes.items() if mark(cells[at])]
        labels += [name for cell in given for name in names[unescaped(cell.strip())]]
        if not labels and folded(row.get("broad_label", "")) in _BROAD_LABELS:
            labels = [row["broad_label"]]
        status = _status(row, are_guesses, "checked" in reading.choices.made, notes)
        is_answered = any(not isinstance(cells[at], Missing) for at in table.classes)
        if reading.allows_several and is_answered and not labels and status is Status.CONFIRMED:
            status = Status.NONE
        confidence = (
            share(written := row.get("confidence", "")) if status is Status.ACCEPTED else None
        )
        if status is Status.ACCEPTED and confidence is None and mark(written) is not False:
            notes["Rows whose confidence is not from 0 to 1 come in without it"] += 1
        name = cells[table.columns["file_name"]].rstrip()
        folder, is_rough = _folder(row, name.strip())
        hints = (table.sheet.title, row.get("place", ""))
        yield NamedLabel(
            table.unit, line, name, labels, folder, status, confidence, is_rough, hints
        )


def _problem(path: Path, table: _Table, line: int, cells: list[str]) -> str:
    """Why a row cannot be read, as words that follow its number."""
    delimiter, name = table.sheet.delimiter, cells[table.columns["file_name"]]
    label = cells[table.columns["label"]] if "label" in table.columns else ""
    if delimiter and any("\n" in text and delimiter in text for text in (name, label)):
        raise FslError(f"{path}, line {line}: a quotation mark is never closed.")
    if delimiter and "".join(cells[len(table.header) :]).strip():
        return (
            f" has more cells than the header. Put quotes around a name that holds “{delimiter}”."
        )
    if odd := [cells[at] for at in table.classes if mark(cells[at]) is None]:
        return f": “{odd[0]}” is neither a count, nor yes or no."
    return ""


def _says_absent(row: dict[str, str]) -> bool:
    is_denied = mark(row.get("present", "1")) is False or folded(row.get("status", "")) in _REJECTED
    return is_denied or ("status" not in row and row.get("confidence") == "0")


def _status(
    row: dict[str, str], are_guesses: bool, all_checked: bool, notes: Counter[str]
) -> Status:
    if mark(row.get("deleted", "")):
        notes["Rows that are flagged for deletion come in as excluded"] += 1
        return Status.EXCLUDED
    status = _STATUSES.get(folded(row.get("status", "")), Status.CONFIRMED)
    makers = [word_of(row[name]) for name in ("status", "method", "verified") if name in row]
    if "verified" in row:  # which may hold a date or initials
        is_guess = mark(row["verified"]) is False or bool(BY_MACHINE.fullmatch(makers[-1]))
    else:
        is_scored = are_guesses and bool(row.get("confidence", "yes"))
        is_guess = any(map(BY_MACHINE.fullmatch, makers)) or (is_scored and not _is_vouched(row))
    if is_guess and status is Status.CONFIRMED and not all_checked:
        notes["Unverified rows come in as accepted, and do not teach"] += 1
        return Status.ACCEPTED
    return status


def _is_vouched(row: dict[str, str]) -> bool:
    """Whether it says who gave its label."""
    status, method = folded(row.get("status", "")), word_of(row.get("method", ""))
    return status in _STATUSES or any(e.fullmatch(method) for e in (_BY_PERSON, BY_MACHINE))


def _holds_guesses(table: _Table, label_columns: list[int], reading: Importing) -> bool:
    """Whether it looks like a model's output, with nothing to say which rows a person checked."""
    if "verified" in table.columns:
        return False
    headings = [table.header[at] for at in label_columns]
    signs = [each for each in headings if _GUESSED_HEADING.fullmatch(word_of(each))]
    if (at := table.columns.get("confidence")) is not None:
        scored = (cells for _, cells in table.body if is_score(cells[at]))
        rows = ({name: cells[place] for name, place in table.columns.items()} for cells in scored)
        signs += [table.header[at]] * (not all(map(_is_vouched, rows)))
    if not signs:
        return False
    cause = f"The column {quoted(signs[:1])} suggests that a model gave these labels."
    ways = {
        "guesses": "A model gave them, so they do not teach",
        "checked": "A person gave or checked them, so they are examples",
    }
    if reading.choices.pick(cause, ways, usual="guesses") == "checked":
        return False
    reading.problems.append(f"{cause[:-1]} (--read-as checked says that a person did).")
    return True


def _folder(row: dict[str, str], name: str) -> tuple[str, bool]:
    """With whether it is only where the image once lay. A column may hold the file's whole path."""
    parts, is_rough = [], "folder" not in row and "directory" in row
    for column in ("directory" if is_rough else "folder", "subfolder"):
        text = row.get(column, "").replace("\\", "/")
        if is_image(text) or is_video(text):
            ending = name.replace("\\", "/").removeprefix("./")
            is_its_path = f"/{text}".casefold().endswith(f"/{ending}".casefold())
            text, is_rough = text[: -len(ending)].rstrip("/") * is_its_path, True
            if text and column != "subfolder":
                return text, True
        parts.append(text)
    return "/".join(filter(None, parts)), is_rough


def _label_columns(table: _Table, reading: Importing) -> list[int]:
    if "label" not in table.columns:
        return []
    further = further_label_columns(table.header, table.columns)
    is_only_one = reading.columns.label and not reading.allows_several
    return [table.columns["label"], *further * (not is_only_one)]


def _note_unread_columns(
    table: _Table, read: list[int], labels: set[str], reading: Importing
) -> None:
    """Those that are headed like labels or like one of the classes, or that hold the classes."""
    further = further_label_columns(table.header, table.columns) if read else []
    words, unread = {name for name in labels if mark(name) is None}, []
    for at, heading in enumerate(table.header if read else ()):
        if at not in (*read, *table.columns.values()):
            others = {cells[at].strip() for _, cells in table.body if cells[at] != cells[read[0]]}
            values = {each for each in others if mark(each) is not False}
            is_named = is_label_heading(heading) or heading.strip() in words or at in further
            if values and (is_named or values & words):
                unread.append(heading.strip())
    if unread:
        reading.problems.append(
            f"The labels are from “{table.header[read[0]].strip()}”. These columns may hold "
            f"others, and were not read: {quoted(unread, 10)} (--label-column chooses one)."
        )


def _tables(path: Path, reading: Importing) -> list[_Table]:
    """Each sheet that has a header. A text is one, under the first delimiter that gives it one."""
    sheets = sheets_of(path)
    groups = [sheets] if sheets and sheets[0].delimiter else [[each] for each in sheets]
    candidates = [_possible_headers(path, group, reading.columns) for group in groups]
    found = [_table_among(each, reading) for each in candidates]
    if tables := [each for each in found if each]:
        unread = (own for own, table in zip(candidates, found, strict=True) if not table)
        if titles := [own[0].sheet.title for own in unread if len(own) > 1]:
            reading.problems.append(
                f"These sheets have no header of images and labels, and were not read: "
                f"{quoted(titles, 10)}."
            )
        return tables
    rows = [each for own in candidates for each in own]
    named = [each for each in rows if "file_name" in each.columns and len(each.header) > 1]
    headers = ([cell.strip() for cell in each.header if cell.strip()] for each in named or rows)
    if len(headings := max(headers, key=len, default=[])) < 2:
        raise FslError(f"{path} has no header row with the columns “file_name” and “label”.")
    raise ColumnsNeeded(path, headings, reading.columns)


def _possible_headers(path: Path, sheets: list[Sheet], choice: ColumnChoice) -> list[_Table]:
    """The first rows, up to one that names both columns."""
    found = []
    for sheet in sheets:
        for line, cells in _first_rows(sheet):
            if "".join(cells).strip():
                found.append(_Table(sheet, line, cells, columns_in(cells, choice, path)))
                if "file_name" in (own := found[-1].columns) and own.keys() & {
                    "label",
                    "lead_time",
                }:
                    return found[-1:]
    return found


def _table_among(candidates: list[_Table], reading: Importing) -> _Table | None:
    named = (each for each in candidates if "file_name" in each.columns and len(each.header) > 1)
    if not (table := next(named, None)) or table.columns.keys() & {"label", "lead_time"}:
        return table
    if not reading.columns.label:
        table.classes = class_columns(
            table.header,
            [cells for _, cells in table.body],
            table.columns.values(),
            reading.allows_several,
            reading.choices,
            reading.problems,
        )
    return table if table.classes else None


def _first_rows(sheet: Sheet) -> list[tuple[int, list[str]]]:
    rows: list[tuple[int, list[str]]] = []
    try:
        rows.extend(islice(sheet.rows(), HEADER_WITHIN))
    except FslError:
        if not sheet.delimiter:  # a text may just have another delimiter
            raise
    return rows
