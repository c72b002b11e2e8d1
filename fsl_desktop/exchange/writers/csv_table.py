"""Writing labels as a CSV file, one row an image."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from fsl_desktop.exchange.rows import Row
from fsl_desktop.support.paths import atomic_file, writing

COLUMNS = ("file_name", "label", "confidence", "status", "folder", "taken")
DETAILS = ("subfolder", "burst", "time_in_video")
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
# The classes "+", "-" and "-1" stay as they are.
_HARMLESS = re.compile(r"[+-]([0-9]+(\.[0-9]+)?)?")


def lines_of(
    rows: Iterable[Row],
    details: bool = False,
    allows_several: bool = False,
    has_split: bool = False,
) -> Iterator[Sequence[object]]:
    """The header first. With `allows_several`, the label's cell holds a list."""
    count = len(COLUMNS) + len(DETAILS) * details
    yield (*COLUMNS, *DETAILS)[:count] + ("split",) * has_split
    yield from (_cells(row, allows_several)[:count] + (row.split,) * has_split for row in rows)


def write(
    lines: Iterable[Sequence[object]], path: Path, may_replace: bool, for_excel: bool = False
) -> None:
    """Excel needs a byte-order mark to read UTF-8, and Python's csv module trips over one."""
    encoding = "utf-8-sig" if for_excel else "utf-8"
    with (
        writing(path),
        atomic_file(path, may_replace) as partial,
        partial.open("w", -1, encoding, "backslashreplace", "") as file,
    ):
        csv.writer(file).writerows(lines)


def joined(labels: Sequence[str]) -> str:
    """Parted by bars, or as JSON where a name holds one."""
    return (
        json.dumps(labels, ensure_ascii=False)
        if any("|" in e for e in labels)
        else "|".join(labels)
    )


def text_cell(text: str) -> str:
    """No cell may be taken for a formula."""
    return f"'{text}" if _is_risky(text) else text


def path_cell(path: str) -> str:
    """A risky one gets `./`, which leaves it a path."""
    return f"./{path}" if _FORMULA.match(path) or path[:1].isspace() else path


def _is_risky(label: str) -> bool:
    return bool(_FORMULA.match(label) and not _HARMLESS.fullmatch(label))


def unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _is_risky(cell[1:]) else cell


def _cells(row: Row, allows_several: bool) -> tuple[object, ...]:
    return (
        path_cell(row.file_name),
        text_cell(joined(row.labels) if allows_several else row.label),
        "" if row.confidence is None else f"{row.confidence:.4f}",
        row.status,
        row.folder,
        row.taken,
        path_cell(row.subfolder),
        row.burst,
        row.time_in_video,
    )
