"""Choosing the reader for a source of labels."""

from collections.abc import Callable, Sequence
from pathlib import Path

from fsl_desktop.errors import FslError, cause
from fsl_desktop.exchange.readers import class_folders, csv_table, teachable_machine
from fsl_desktop.exchange.readers.imported import ImportedLabels

_QUOTED = 3  # problems, where there is nothing else


def read(source: Path, folders: Sequence[Path], check: Callable[[], None]) -> ImportedLabels:
    """Safe on a worker. A table's rows are looked for in `folders`. Raises if it has no labels."""
    try:
        if source.is_dir():
            found = class_folders.read(source)
        elif not source.is_file():
            raise FslError(f"{source} {'is not a file' if source.exists() else 'does not exist'}.")
        elif source.suffix.lower() in (".tm", ".zip"):
            found = teachable_machine.read(source, check)
        elif source.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
            raise FslError(f"{source} is a workbook. Save its sheet as “CSV UTF-8”.")
        else:
            found = csv_table.read(source, folders, check)
    except OSError as error:
        raise FslError(f"Cannot read {source}: {cause(error)}.") from error
    if not found.labels:
        raise FslError(" ".join([f"There are no examples in {source}.", *found.problems[:_QUOTED]]))
    return found
