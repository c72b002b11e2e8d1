"""A folder of images for each class, as torchvision's ImageFolder reads it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from fsl_desktop.exchange.formats import CLASS_RECORD
from fsl_desktop.exchange.rows import ExportItem
from fsl_desktop.exchange.writers.copies import Copier, Names


def write(entries: Sequence[ExportItem], copier: Copier) -> None:
    write_splits({"": entries}, copier)


def write_splits(splits: Mapping[str, Sequence[ExportItem]], copier: Copier) -> None:
    labels = sorted({entry.row.label for entries in splits.values() for entry in entries})
    folders = Names().claim_all(labels)
    files = {
        path: entry.row.file_name
        for split, entries in splits.items()
        for entry in entries
        if (path := copier.copy(entry, Path(split, folders[entry.row.label])))
    }
    copier.write_json(CLASS_RECORD, {"classes": {v: k for k, v in folders.items()}, "files": files})
