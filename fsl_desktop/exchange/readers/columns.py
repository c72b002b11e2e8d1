"""Which of a table's columns mean what."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fsl_desktop.errors import FslError

# By preference, as they read with only their letters left.
_HEADINGS = {
    "file_name": (
        *("filename", "file", "filepath", "path", "imagepath", "imagename", "image"),
        *("relativepath", "imageid", "id"),
    ),
    "label": ("label", "class", "classname", "category", "labels", "choice", "species"),
    "status": ("status",),
    "confidence": ("confidence",),
    "folder": ("folder", "absolutepath"),  # ours, and AddaxAI's
    "subfolder": ("relativepath",),  # Timelapse's
    "verified": ("humanverified",),
}


class ColumnChoice(NamedTuple):
    """Headings that a person has named. An empty one is looked for as usual."""

    file_name: str = ""
    label: str = ""


USUAL_COLUMNS = ColumnChoice()


class ColumnsNeeded(FslError):
    def __init__(self, path: Path, headings: Sequence[str], choice: ColumnChoice) -> None:
        wanted = f"“{choice.file_name or 'file_name'}” and “{choice.label or 'label'}”"
        listed = ", ".join(f"“{each[:40]}”" for each in headings[:20])
        super().__init__(f"{path} has no header row with the columns {wanted}. It has {listed}.")
        self.headings = list(headings)


def _word(heading: str) -> str:
    folded = unicodedata.normalize("NFKC", heading).casefold()
    return re.sub(r"[\W_]", "", folded) or folded.strip()


def columns_in(cells: Sequence[str], choice: ColumnChoice, path: Path) -> dict[str, int]:
    """The place of each column that this row would name, if it were the header."""
    words, found = [_word(cell) for cell in cells], dict[str, str]()
    chosen = {name: (_word(heading),) for name, heading in choice._asdict().items() if heading}
    for name, choices in (chosen | _HEADINGS | chosen).items():
        if word := next((w for w in choices if w in words and w not in found.values()), None):
            found[name] = word
    if {"file_name", "label"} <= found.keys():
        for name, word in found.items():
            if words.count(word) > 1:
                raise FslError(f"{path} has two “{name}” columns. Rename one.")
    return {name: words.index(word) for name, word in found.items()}
