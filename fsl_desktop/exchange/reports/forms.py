"""Writing a summary in the form that its file's ending names."""

import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from fsl_desktop.exchange.reports import page, workbook
from fsl_desktop.exchange.reports.summary import MADE_BY, Summary
from fsl_desktop.exchange.writers import csv_table
from fsl_desktop.support.paths import atomic_file, writing
from fsl_desktop.support.progress import Reporter

SUFFIXES = (".csv", ".xlsx", ".html")


def write(
    summary: Summary, path: Path, reporter: Reporter, overwrite: bool, for_excel: bool = False
) -> None:
    """An earlier summary is always replaced."""
    suffix, may_replace = path.suffix.lower(), overwrite or is_summary(path)
    if suffix == ".csv":
        guards: list[Callable[[str], str]] = [csv_table.path_cell] * len(summary.by)
        guards += [csv_table.text_cell] * 8
        lines = (
            [guard(str(cell)) for guard, cell in zip(guards, line, strict=False)]
            for line in summary.table()
        )
        csv_table.write(lines, path, may_replace, for_excel)
        return
    if suffix == ".xlsx":
        content = workbook.bytes_of(summary, reporter)
    else:
        content = page.html_of(summary, reporter).encode("utf-8", "replace")
    with writing(path), atomic_file(path, may_replace) as partial:
        partial.write_bytes(content)


def is_summary(path: Path) -> bool:
    """Whether it is one that was written here, and so can be made again."""
    with suppress(OSError, KeyError, zipfile.BadZipFile), path.open("rb") as file:
        if path.suffix.lower() == ".xlsx":
            return MADE_BY.encode() in zipfile.ZipFile(file).read("docProps/core.xml")
        start = file.read(400)
        return b"label,images,confirmed" in start or MADE_BY.encode() in start
    return False
