"""The `imagefolder` layout of Hugging Face Datasets."""

import json
from collections.abc import Sequence
from pathlib import Path

from fsl_desktop.exchange.rows import ExportItem
from fsl_desktop.exchange.writers.copies import Copier
from fsl_desktop.support.formatting import valid_text


def write(entries: Sequence[ExportItem], copier: Copier) -> None:
    # Copies are numbered, since a word such as "test" in a path would be taken for a split.
    with (copier.root / "metadata.jsonl").open("w", encoding="ascii", newline="\n") as file:
        for number, entry in enumerate(entries, 1):
            if path := copier.copy(entry, Path("images"), f"{number:06}"):
                row = entry.row
                source = valid_text(row.file_name)
                label = row.labels if entry.allows_several else row.label
                line = {"file_name": path, "label": label, "status": row.status}
                print(json.dumps(line | {"source": source}), file=file)
