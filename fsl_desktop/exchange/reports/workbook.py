"""A summary as an Excel workbook: the counts, every image, and how the labels were made."""

import io
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from fsl_desktop.exchange.reports.summary import MADE_BY, Summary
from fsl_desktop.exchange.rows import Row
from fsl_desktop.exchange.writers.csv_table import COLUMNS, DETAILS, joined
from fsl_desktop.support.arrays import chunks
from fsl_desktop.support.formatting import valid_text
from fsl_desktop.support.paths import using_temporary_folder
from fsl_desktop.support.progress import Reporter, checked

_MOST_ROWS = 1_048_575  # that a sheet holds under its header
# Excel reads _x000D_ as that character, so its underscore is written so too, with what XML lacks.
_ESCAPED = re.compile("[\\x00-\\x08\\x0b-\\x1f\\ufffe\\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_EFFORT = ("camera", "days", "days_from", "label", "events", "per_100_days")
_WIDE = {
    "camera": 26,
    "file_name": 44,
    "folder": 44,
    "subfolder": 26,
    "label": 22,
    "taken": 20,
    "about": 130,
}


def bytes_of(summary: Summary, reporter: Reporter) -> bytes:
    import openpyxl  # which is slow to load

    book, content = openpyxl.Workbook(write_only=True), io.BytesIO()
    try:
        with using_temporary_folder():  # where each sheet is gathered
            _fill(book, summary, reporter)
            book.save(content)
    finally:
        for sheet in book.worksheets:  # one that is left open prints a traceback when it is freed
            for unfinished in (sheet._rows, sheet._writer):
                with suppress(Exception):
                    unfinished.close()
    return content.getvalue()


def _fill(book: Any, summary: Summary, reporter: Reporter) -> None:
    book.properties.creator = MADE_BY
    header, *lines = summary.table()
    _add_sheet(book, "Summary", header, lines)
    if summary.efforts:
        rates = (
            (
                e.camera,
                round(e.days, 2),
                "deployment" if e.is_stated else "pictures",
                name,
                e.events[name],
                e.rate(name),
            )
            for e in summary.efforts
            for name in summary.seen_labels
        )
        _add_sheet(book, "Cameras", _EFFORT, rates)
    rows = list(summary.rows.values())
    for number, part in enumerate(chunks(max(1, len(rows)), _MOST_ROWS), 1):
        images = (_cells(row) for row in checked(rows[part], reporter.check))
        _add_sheet(book, "Images" + f" {number}" * (number > 1), (*COLUMNS, *DETAILS), images)
    _add_sheet(
        book,
        "About",
        ["about"],
        ([line] for line in (*summary.trust, *summary.method, *summary.cautions)),
    )


def _escape(found: re.Match[str]) -> str:
    return f"_x{ord(found[0]):04X}_"


def _cells(row: Row) -> tuple[object, ...]:
    label = joined(row.labels) if len(row.labels) > 1 else row.label
    taken = datetime.fromisoformat(row.taken) if row.taken else None
    details = (row.subfolder, row.burst, row.time_in_video)
    return (row.file_name, label, row.confidence, str(row.status), row.folder, taken, *details)


def _add_sheet(
    book: Any, title: str, header: Sequence[object], lines: Iterable[Sequence[object]]
) -> None:
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    sheet = book.create_sheet(title)
    sheet.freeze_panes = "A2"
    for column, name in enumerate(header, 1):
        sheet.column_dimensions[get_column_letter(column)].width = _WIDE.get(str(name), 13)

    def cell(value: object) -> Any:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, _ESCAPED.sub(_escape, valid_text(value)))
        text.data_type = "s"  # or a leading "=" would make it a formula
        return text

    titles = [cell(name) for name in header]
    for each in titles:
        each.font = Font(bold=True)
    sheet.append(titles)
    for line in lines:
        sheet.append([cell(value) for value in line])
