"""FiftyOne's image classification data set."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from fsl_desktop.exchange.rows import ExportItem, class_names
from fsl_desktop.exchange.splits import by_split
from fsl_desktop.exchange.writers.copies import Copier
from fsl_desktop.support.formatting import valid_text


def write(entries: Sequence[ExportItem], copier: Copier) -> None:
    classes = {name: number for number, name in enumerate(class_names(entries))}
    for split, own in by_split(entries, lambda each: each.row.split).items():
        labels: dict[str, object] = {}
        for entry in own:
            if path := copier.copy(entry, Path(split, "data")):
                row = entry.row
                about = {"status": row.status, "source": valid_text(row.file_name)}
                found = [
                    {"label": classes[name], "confidence": row.confidence, "attributes": about}
                    for name in row.labels
                ]
                labels[PurePosixPath(path).stem] = found if entry.allows_several else found[0]
        copier.write_json(Path(split, "labels.json"), {"classes": list(classes), "labels": labels})
