"""The user's own files, copied into a folder for each of their labels."""

from collections.abc import Sequence
from pathlib import Path

from fsl_desktop.exchange.rows import ExportItem, class_names
from fsl_desktop.exchange.writers.copies import Copier, Names
from fsl_desktop.project.records import Status

_WITHOUT_LABEL = {Status.UNKNOWN: "Unsure", Status.NONE: "None of these"}


def write(entries: Sequence[ExportItem], copier: Copier) -> None:
    names = Names()
    folders = names.claim_all(class_names(entries))
    others = {status: names.claim(name) for status, name in _WITHOUT_LABEL.items()}
    for entry in entries:
        own = [folders[name] for name in entry.row.labels] or [others[entry.row.status]]
        copier.copy_file(entry, [*map(Path, own)])
