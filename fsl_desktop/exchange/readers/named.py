"""Labels that name their images, as tables and other tools' files give them."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from fsl_desktop.errors import FslError
from fsl_desktop.exchange.readers.imported import ImportedLabel, ImportedLabels
from fsl_desktop.exchange.readers.matching import Matcher
from fsl_desktop.media.find import natural_order
from fsl_desktop.project.classes import class_name
from fsl_desktop.project.records import Status
from fsl_desktop.support.progress import Check, checked

_GUESSES = (Status.PREDICTED, Status.UNKNOWN, Status.UNREADABLE)


class NamedLabel(NamedTuple):
    unit: str  # what the file is made of, such as "Line"
    number: int
    file_name: str
    labels: Sequence[str]
    folder: str = ""
    status: Status = Status.CONFIRMED
    confidence: float | None = None


def matched(
    named: Iterable[NamedLabel],
    source: Path,
    folders: Sequence[Path],
    problems: list[str],
    check: Check,
    allows_several: bool,
) -> ImportedLabels:
    """With each one's image found. What is left out is added to `problems`."""
    rows = list(checked(named, check))
    stated = [row for row in rows if row.status not in _GUESSES]
    usable = [row for row in stated if row.labels or row.status in (Status.NONE, Status.EXCLUDED)]
    matcher = Matcher(source, folders, [row.file_name for row in usable if not row.folder], check)
    by_file: dict[object, list[tuple[NamedLabel, ImportedLabel]]] = {}
    for row in checked(usable, check):
        try:
            label = _label(row, matcher, allows_several)
            by_file.setdefault(label.source, []).append((row, label))
        except FslError as error:
            problems.append(f"{row.unit} {row.number}: {error}")
    problems.sort(key=natural_order)
    labels = []
    for file, given in by_file.items():
        given = [each for each in given if each[1].status is not Status.ACCEPTED] or given
        if allows_several and len({label.status for _, label in given}) == 1:
            names = dict.fromkeys(name for _, label in given for name in label.names)
            labels.append(given[0][1]._replace(names=tuple(names)))
        elif len({(label.names, label.status) for _, label in given}) > 1:
            numbers = " and ".join(str(row.number) for row, _ in given[:10])
            problems.append(
                f"{given[0][0].unit}s {numbers} give {file} different labels, so it gets none."
            )
        else:
            labels.append(given[0][1])
    if blank := len(stated) - len(usable):
        problems.append(f"Rows with no label were left out: {blank:,}.")
    if guessed := len(rows) - len(stated):
        problems.append(
            f"Rows that are only a model's answer were left out: {guessed:,}. "
            "To bring one in, confirm it, or set its status to “confirmed”."
        )
    return ImportedLabels(labels, problems)


def _label(row: NamedLabel, matcher: Matcher, allows_several: bool) -> ImportedLabel:
    has_class = row.status in (Status.CONFIRMED, Status.ACCEPTED)
    names = tuple(dict.fromkeys(map(class_name, row.labels))) if has_class else ()
    if not row.file_name:
        raise FslError("it names no image.")
    if len(names) > 1 and not allows_several:
        listed = ", ".join(f"“{name}”" for name in names[:10])
        raise FslError(
            f"“{row.file_name}” has several labels ({listed}), so it was left out. The "
            "project allows one."
        )
    try:
        file = matcher.find(row.file_name, row.folder)
    except FslError as error:
        raise FslError(f"“{row.file_name}” {error}.") from error
    return ImportedLabel(file, names, row.status, row.confidence)
