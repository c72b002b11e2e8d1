"""The cells of a CSV file or a workbook, as spreadsheets save them."""

import csv
import io
import warnings
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from fsl_desktop.errors import FslError, cause

_MOST_UNPACKED = 200_000_000
_MOST_ROWS, _MOST_COLUMNS, _MOST_SHEETS = 1 << 20, 1024, 50
_MOST_CELLS = 20_000_000

warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions


class Sheet(NamedTuple):
    """One way to read a file: a workbook's sheet, or a text under one delimiter."""

    rows: Callable[[], Iterator[tuple[int, list[str]]]]  # each with its line
    delimiter: str = ""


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
    reader, line = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), 0
    try:
        for cells in reader:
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
        return [Sheet(partial(_cells, each, path)) for each in book.worksheets[:_MOST_SHEETS]]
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
    return "" if value is None else str(value)


def _unreadable(path: Path, error: Exception) -> FslError:
    return FslError(
        f"{path} cannot be read as a workbook ({cause(error)}). If it has a password, or is of "
        "another kind, save its sheet as “CSV UTF-8”."
    )
