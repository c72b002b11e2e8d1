"""A folder of images for each class, as torchvision's ImageFolder and Ultralytics read it."""

from collections.abc import Sequence
from pathlib import Path

from fsl_desktop.errors import FslError
from fsl_desktop.exchange.formats import CLASS_RECORD
from fsl_desktop.exchange.rows import ExportItem, class_names
from fsl_desktop.exchange.writers.copies import Copier, Names


def write(entries: Sequence[ExportItem], copier: Copier) -> None:
    entries = _in_every_split(entries, copier)
    folders = Names().claim_all(class_names(entries))
    files = {
        path: entry.row.file_name
        for entry in entries
        if (path := copier.copy(entry, Path(entry.row.split, folders[entry.row.label])))
    }
    copier.write_json(CLASS_RECORD, {"classes": {v: k for k, v in folders.items()}, "files": files})


def _in_every_split(entries: Sequence[ExportItem], copier: Copier) -> list[ExportItem]:
    """The readers number a split's classes by its own folders, so each needs them all."""
    pairs = {(entry.row.label, entry.row.split) for entry in entries}
    splits = {split for _, split in pairs}
    lacking = {name for name, _ in pairs if any((name, each) not in pairs for each in splits)}
    for name in sorted(lacking):
        copier.reporter.notify(
            f"Left out the class “{name}”: every split needs it, and it has too few images that "
            "are not near copies or of one take."
        )
    if not (kept := [entry for entry in entries if entry.row.label not in lacking]):
        raise FslError("No class has enough different images to give one to each split.")
    return kept
