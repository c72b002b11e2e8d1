"""Writing labels as a CSV file, one row an image."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

from fsl_desktop.exchange.rows import Row
from fsl_desktop.support.paths import atomic_file, writing

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
# The classes "+", "-" and "-1" stay as they are.
_HARMLESS = re.compile(r"[+-]([0-9]+(\.[0-9]+)?)?")


def write(rows: Iterable[Row], path: Path, for_excel: bool = False) -> None:
    """Excel needs a byte-order mark to read UTF-8, and Python's csv module trips over one."""
    encoding = "utf-8-sig" if for_excel else "utf-8"
    with (
        writing(path),
        atomic_file(path) as partial,
        partial.open("w", -1, encoding, "backslashreplace", "") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(Row._fields)
        writer.writerows(map(_cells, rows))


def _is_risky(label: str) -> bool:
    return bool(_FORMULA.match(label) and not _HARMLESS.fullmatch(label))


def unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _is_risky(cell[1:]) else cell


def _cells(row: Row) -> tuple[str, ...]:
    """No cell may be taken for a formula. A path gets `./`, which leaves it a path."""
    guarded = _FORMULA.match(row.file_name) or row.file_name[0].isspace()
    name = f"./{row.file_name}" if guarded else row.file_name
    label = f"'{row.label}" if _is_risky(row.label) else row.label
    confidence = "" if row.confidence is None else f"{row.confidence:.4f}"
    return name, label, confidence, row.status, row.folder, row.taken
