"""FiftyOne's image classification data set."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from fsl_desktop.exchange.rows import ExportItem
from fsl_desktop.exchange.writers.copies import Copier
from fsl_desktop.support.formatting import valid_text


def write(entries: Sequence[ExportItem], copier: Copier) -> None:
    classes = {name: n for n, name in enumerate(sorted({entry.row.label for entry in entries}))}
    labels = {}
    for entry in entries:
        if path := copier.copy(entry, Path("data")):
            row = entry.row
            labels[PurePosixPath(path).stem] = {
                "label": classes[row.label],
                "confidence": row.confidence,
                "attributes": {
                    "status": row.status,
                    "source": valid_text(row.file_name),
                },
            }
    copier.write_json("labels.json", {"classes": list(classes), "labels": labels})
