"""The cells of a CSV file or a workbook, as spreadsheets save them."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from fsl_desktop.errors import FslError, cause
from fsl_desktop.exchange.readers.cells import MISSING_WORDS, Missing

HEADER_WITHIN = 50  # rows
_MOST_BYTES = 100_000_000  # of any file of labels
_MOST_UNPACKED = 200_000_000
_MOST_ROWS, _MOST_COLUMNS, _MOST_SHEETS = 1 << 20, 1 << 14, 1000
_MOST_CELLS = 20_000_000
# What openpyxl leaves of a workbook's escapes: an underscore, and the first half of a line end.
_ESCAPE = re.compile(r"_x005F_(?=x[0-9A-Fa-f]{4}_)|_x000D_(?=\n)")

warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions


class Sheet(NamedTuple):
    """One way to read a file: a workbook's sheet, or a text under one delimiter."""

    rows: Callable[[], Iterator[tuple[int, list[str]]]]  # each with its line
    delimiter: str = ""
    title: str = ""  # where the workbook has several


def refuse_too_large(path: Path) -> None:
    if path.stat().st_size > _MOST_BYTES:
        raise FslError(f"{path} is over {_MOST_BYTES // 10**6} MB: too large for a file of labels.")


def sheets_of(path: Path) -> list[Sheet]:
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return _workbook(path)
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise FslError(
            f"{path} is not UTF-8 text. In a spreadsheet, save it as “CSV UTF-8”."
        ) from error
    return [Sheet(partial(_lines, text, each, path), each) for each in ",;\t|"]


def _lines(text: str, delimiter: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    source = io.StringIO(text)
    # A space may begin a file's name, so it is skipped only where one stands before a quote.
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=f'{delimiter} "' in text)
    line = start = 0
    try:
        for cells in reader:
            written, start = text[start : source.tell()], source.tell()
            if not MISSING_WORDS.isdisjoint(map(str.strip, cells)):
                # Quotes mark a name, unless every cell has them.
                are_bare = [f'"{cell}"' not in written for cell in cells]
                marked = zip(cells, are_bare, strict=True)
                cells = [
                    _noting_missing(e) if bare or not any(are_bare) else e for e, bare in marked
                ]
            yield line + 1, cells
            line = reader.line_num
    except csv.Error as error:
        raise FslError(f"{path}, line {line + 1}: a quotation mark is never closed.") from error


def _workbook(path: Path) -> list[Sheet]:
    import openpyxl  # which is slow to load

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MOST_UNPACKED:
                raise ValueError(f"it unpacks to over {_MOST_UNPACKED // 10**6} MB")
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
        if (count := len(book.worksheets)) > _MOST_SHEETS:
            raise ValueError(f"it has over {_MOST_SHEETS:,} sheets")
        return [Sheet(partial(_cells, e, path), "", e.title * (count > 1)) for e in book.worksheets]
    except Exception as error:  # openpyxl raises nearly anything on a damaged file
        raise _unreadable(path, error) from error


def _cells(sheet: Any, path: Path) -> Iterator[tuple[int, list[str]]]:
    count = 0
    try:
        sheet.reset_dimensions()  # some programs write wrong ones
        for line, row in enumerate(islice(sheet.iter_rows(values_only=True), _MOST_ROWS), 1):
            if (count := count + len(row)) > _MOST_CELLS:
                raise ValueError(f"it has over {_MOST_CELLS:,} cells")
            yield line, [_text(value) for value in row[:_MOST_COLUMNS]]
    except Exception as error:
        raise _unreadable(path, error) from error


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else _noting_missing(_ESCAPE.sub(_unescape, str(value)))


def _unescape(found: re.Match[str]) -> str:
    return "_" * (found[0] == "_x005F_")


def _noting_missing(cell: str) -> str:
    return Missing(cell) if cell.strip() in MISSING_WORDS else cell


def _unreadable(path: Path, error: Exception) -> FslError:
    return FslError(
        f"{path} cannot be read as a workbook ({cause(error)}). If it has a password, or is of "
        "another kind, save its sheet as “CSV UTF-8”."
    )
