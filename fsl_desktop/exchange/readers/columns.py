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
        *(
            "relativepath",
            "photo",
            "picture",
            "img",
            "imagefile",
            "imageid",
            "id",
            "absolutepath",
            "fullpath",
        ),
    ),
    "label": (
        *("label", "class", "classname", "category", "labels", "choice", "species"),
        *("classificationlabel", "commonname", "scientificname", "classes", "categories"),
        *("label1", "class1", "species1", "tag1", "tags", "tag", "choices", "taxonomy"),
    ),
    "status": ("status",),
    "confidence": (
        *("confidence", "classificationconfidence", "classificationprobability", "conf"),
        *("probability", "prob", "score", "maxconf", "cvconfidence", "confidence1", "score1"),
    ),
    "folder": ("folder", "absolutepath"),  # ours, and AddaxAI's
    "subfolder": ("relativepath",),  # Timelapse's
    "directory": ("directory", "dir", "folderpath", "filepath", "fullpath", "path", "imagepath"),
    "place": ("station", "stationid", "site", "camera", "cameraid", "location", "deploymentid"),
    "verified": ("humanverified", "isverified", "verified", "validated", "reviewed"),
    "method": ("classificationmethod", "identifiedby", "classifiedby", "labelsource"),
    "present": ("present", "presence", "ispresent"),
    "deleted": ("deleteflag", "markfordeletion", "delete", "deleted"),
    "broad_label": ("observationtype", "detectioncategory"),  # AddaxAI's, where it has no species
    "lead_time": ("leadtime",),  # which only Label Studio writes
}
_ORDINAL = "(second(ary)?|2nd|third|3rd|other|additional|extra)"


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


def word_of(heading: str) -> str:
    folded = unicodedata.normalize("NFKC", heading).casefold()
    return re.sub(r"[\W_]", "", folded) or folded.strip()


def columns_in(cells: Sequence[str], choice: ColumnChoice, path: Path) -> dict[str, int]:
    """The place of each column that this row would name, if it were the header."""
    words, found = [word_of(cell) for cell in cells], dict[str, str]()
    chosen = {name: (word_of(heading),) for name, heading in choice._asdict().items() if heading}
    for name, choices in (chosen | _HEADINGS | chosen).items():
        if word := next((w for w in choices if w in words and w not in found.values()), None):
            found[name] = word
    if {"file_name", "label"} <= found.keys():
        for name, word in found.items():
            if words.count(word) > 1:
                raise FslError(f"{path} has two “{name}” columns. Rename one.")
    return {name: words.index(word) for name, word in found.items()}


def further_label_columns(cells: Sequence[str], columns: dict[str, int]) -> list[int]:
    """Those that go on from the label's, as “Species 2” and “second species” do."""
    words = [word_of(cell) for cell in cells]
    if {"score2", "confidence2"} & {*words}:  # a model's second best
        return []
    base = re.escape(words[columns["label"]].rstrip("1"))
    further = re.compile(rf"{_ORDINAL}{base}s?|{base}(\d+|[bc]|{_ORDINAL})")
    return [at for at, e in enumerate(words) if further.fullmatch(e) and at not in columns.values()]


def is_label_heading(heading: str) -> bool:
    return word_of(heading) in _HEADINGS["label"]
