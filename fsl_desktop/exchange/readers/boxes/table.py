"""Reading a table with a row for each box."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from fsl_desktop.errors import FslError
from fsl_desktop.exchange.readers.boxes.named import NamedBox, NamedPicture, from_corner, numbers
from fsl_desktop.exchange.readers.columns import columns_in, word_of
from fsl_desktop.exchange.readers.named import Importing
from fsl_desktop.exchange.readers.sheets import HEADER_WITHIN, Sheet, sheets_of
from fsl_desktop.exchange.writers.csv_table import unescaped
from fsl_desktop.project.records import Status
from fsl_desktop.support.progress import checked

_EDGES = (
    ("left", "top", "right", "bottom"),
    ("xmin", "ymin", "xmax", "ymax"),
    ("x0", "y0", "x1", "y1"),
    ("x1", "y1", "x2", "y2"),
)
_CORNER_AND_SIDES = (
    ("left", "top", "width", "height"),
    ("bboxx", "bboxy", "bboxwidth", "bboxheight"),
)


def read(path: Path, reading: Importing) -> list[NamedPicture]:
    for sheet in sheets_of(path):
        rows = sheet.rows()
        for _, cells in islice(rows, HEADER_WITHIN):
            words = [*map(word_of, cells)]
            if own := next((e for e in _EDGES + _CORNER_AND_SIDES if {*e} <= {*words}), None):
                if twice := [each for each in own if words.count(each) > 1]:
                    raise FslError(f"It has two “{twice[0]}” columns. Rename one.")
                columns = columns_in(cells, reading.columns, path)
                if {"file_name", "label"} <= columns.keys():
                    columns |= {f"edge {n}": words.index(each) for n, each in enumerate(own)}
                    return _pictures(rows, columns, own in _EDGES, sheet, reading)
    raise FslError(
        "It has no header row with the columns file_name, label, left, top, right and bottom."
    )


def _pictures(
    rows: Iterator[tuple[int, list[str]]],
    columns: dict[str, int],
    are_edges: bool,
    sheet: Sheet,
    reading: Importing,
) -> list[NamedPicture]:
    pictures, guesses = dict[tuple[str, str], NamedPicture](), 0
    for line, cells in checked(rows, reading.check):
        row = {name: cells[at] if at < len(cells) else "" for name, at in columns.items()}
        place, status = f"Line {line}", row.get("status", "").strip().casefold()
        guesses += (is_guess := status in (Status.PREDICTED, Status.UNKNOWN))
        if not any(map(str.strip, cells)) or is_guess or status == Status.UNREADABLE:
            continue
        if not row["file_name"].strip():
            raise FslError(f"{place} names no image.")
        name, folder = key = row["file_name"].rstrip(), row.get("folder", "").strip()
        picture = pictures.setdefault(key, NamedPicture([name], [], folder))
        texts = [
            row.get(each, "").strip() for each in (*map("edge {}".format, range(4)), "confidence")
        ]
        *edges, score = (e if sheet.delimiter == "," else e.replace(",", ".") for e in texts)
        if any(edges) or row["label"].strip():
            values = numbers(edges, place)
            scored = numbers([score], place, 1)[0] if score and not status else None
            label = unescaped(row["label"].strip())
            picture.boxes.append(
                NamedBox(place, label, values if are_edges else from_corner(*values), scored)
            )
    if guesses:
        reading.problems.append(
            f"Rows that are only a model's answer were left out: {guesses:,}. "
            "To bring one in, set its status to “confirmed”."
        )
    return [*pictures.values()]
