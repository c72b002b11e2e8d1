"""The `imagefolder` layout of Hugging Face Datasets."""

import json
from collections.abc import Sequence
from pathlib import Path

from fsl_desktop.exchange.rows import ExportItem
from fsl_desktop.exchange.splits import by_split
from fsl_desktop.exchange.writers.copies import Copier
from fsl_desktop.support.formatting import valid_text


def write(entries: Sequence[ExportItem], copier: Copier) -> None:
    # Copies are numbered, since a word such as "test" in a path would be taken for a split.
    for split, own in by_split(entries, lambda each: each.row.split).items():
        (folder := copier.root / split).mkdir(exist_ok=True)
        with (folder / "metadata.jsonl").open("w", encoding="ascii", newline="\n") as file:
            for number, entry in enumerate(own, 1):
                if path := copier.copy(entry, Path(split, "images"), f"{number:06}"):
                    row, name = entry.row, path.removeprefix(f"{split}/")
                    label = row.labels if entry.allows_several else row.label
                    line = {"file_name": name, "label": label, "status": row.status}
                    print(json.dumps(line | {"source": valid_text(row.file_name)}), file=file)
