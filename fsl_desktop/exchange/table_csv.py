"""Labels as a CSV file, one row an image."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

from fsl_desktop.errors import FslError, cause
from fsl_desktop.exchange.rows import Row
from fsl_desktop.images.find import is_image
from fsl_desktop.places import replacing

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_HARMLESS = re.compile(
    r"[+-]([0-9]+(\.[0-9]+)?)?"
)  # the classes "+", "-" and "-1" stay as they are


def check_target(path: Path) -> None:
    """Refuse a place that cannot take the file, before the work of filling it."""
    if is_image(path.name) or path.suffix.lower() == ".fsl" or path.is_dir():
        raise FslError(f"{path} is not a name for a CSV file. Choose one that ends in .csv.")
    if not path.absolute().parent.is_dir():
        raise FslError(f"Cannot write {path}: the folder {path.parent} does not exist.")


def write(rows: Iterable[Row], path: Path, for_excel: bool = False) -> None:
    """Excel needs a byte-order mark to read UTF-8, and Python's csv module trips over one."""
    check_target(path)
    encoding = "utf-8-sig" if for_excel else "utf-8"
    try:
        with (
            replacing(path) as partial,
            partial.open("w", -1, encoding, "backslashreplace", "") as file,
        ):
            writer = csv.writer(file)
            writer.writerow(Row._fields)
            writer.writerows(map(_cells, rows))
    except OSError as error:
        raise FslError(f"Cannot write {path}: {cause(error)}.") from error


def _cells(row: Row) -> tuple[str, ...]:
    """No cell may be taken for a formula. A path gets `./`, which leaves it a path."""
    name = f"./{row.file_name}" if _FORMULA.match(row.file_name) else row.file_name
    risky = _FORMULA.match(row.label) and not _HARMLESS.fullmatch(row.label)
    confidence = "" if row.confidence is None else f"{row.confidence:.4f}"
    return (
        name,
        f"'{row.label}" if risky else row.label,
        confidence,
        row.status,
        row.folder,
        row.taken,
    )
