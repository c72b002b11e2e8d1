"""Labels that name their images, as tables and other tools' files give them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from fsl_desktop.errors import FslError
from fsl_desktop.exchange.readers.columns import USUAL_COLUMNS, ColumnChoice
from fsl_desktop.exchange.readers.imported import ImportedLabel, ImportedLabels
from fsl_desktop.exchange.readers.matching import Matcher
from fsl_desktop.media.find import natural_order
from fsl_desktop.project.classes import class_name
from fsl_desktop.project.records import Status
from fsl_desktop.support.choices import NO_CHOICES, Choices
from fsl_desktop.support.formatting import quoted
from fsl_desktop.support.progress import Check, checked

_GUESSES = (Status.PREDICTED, Status.UNKNOWN, Status.UNREADABLE)


@dataclass
class Importing:
    """One reading of a source: what its project allows, what a person chose, what was left out."""

    folders: Sequence[Path]  # in which the images are looked for
    check: Check
    columns: ColumnChoice = USUAL_COLUMNS
    choices: Choices = NO_CHOICES
    allows_several: bool = False
    videos: bool = False
    keywords: str | None = None  # the source is a folder of tagged pictures; their parent, if any
    problems: list[str] = field(default_factory=list)


class NamedLabel(NamedTuple):
    unit: str  # what the file is made of, such as "Line"
    number: int
    file_name: str
    labels: Sequence[str]
    folder: str = ""
    status: Status = Status.CONFIRMED
    confidence: float | None = None
    may_have_moved: bool = False  # the folder is only where the image once lay
    hints: Sequence[str] = ()  # names that may be its folder's, such as a station's


def matched(named: Iterable[NamedLabel], source: Path, reading: Importing) -> ImportedLabels:
    """With each one's image found."""
    rows, problems = list(checked(named, reading.check)), list[str]()
    stated = [row for row in rows if row.status not in _GUESSES]
    usable = [row for row in stated if row.labels or row.status in (Status.NONE, Status.EXCLUDED)]
    bare_names = [row.file_name for row in usable if not row.folder]
    matcher = Matcher(source, reading.folders, bare_names, reading.check)
    by_file: dict[object, list[tuple[NamedLabel, ImportedLabel]]] = {}
    for row in checked(_where_they_are_now(usable, matcher, reading.problems), reading.check):
        try:
            label = _label(row, matcher)
            by_file.setdefault(label.source, []).append((row, label))
        except FslError as error:
            problems.append(f"{row.unit} {row.number}: {error}")
    labels, several, contradicted = [], list[str](), list[str]()
    for file, given in by_file.items():
        given = [each for each in given if each[1].status is not Status.ACCEPTED] or given
        (row, first), statuses = given[0], {label.status for _, label in given}
        names = tuple(dict.fromkeys(name for _, label in given for name in label.names))
        if len(statuses) == 1 and (reading.allows_several or len(names) < 2):
            labels.append(first._replace(names=names))
            continue
        several += [row.file_name] * (len(statuses) == 1)
        if len({(label.names, label.status) for _, label in given}) > 1:
            numbers = " and ".join(str(row.number) for row, _ in given[:10])
            contradicted.append(
                f"{row.unit}s {numbers} give {file} different labels, so it gets none."
            )
        else:
            problems.append(
                f"{row.unit} {row.number}: “{row.file_name}” has several labels "
                f"({quoted(names, 10)}), so it was left out. The project allows one "
                "(--multi-label allows several)."
            )
    if several:
        ways = {
            "several": "Allow several labels an image",
            "one": "Keep to one, and leave those out",
        }
        reading.choices.pick(f"Some images have several labels: {quoted(several)}.", ways, "one")
    problems = sorted(reading.problems + problems, key=_in_order) + contradicted
    if blank := len(stated) - len(usable):
        problems.append(f"Rows with no label were left out: {blank:,}.")
    if guessed := len(rows) - len(stated):
        problems.append(
            f"Rows that are only a model's answer were left out: {guessed:,}. "
            "To bring one in, confirm it, or set its status to “confirmed”."
        )
    return ImportedLabels(labels, problems)


def _in_order(problem: str) -> str:
    """What is said of the whole file comes first, and then each row's by its number."""
    return natural_order(problem) * problem.startswith(("Line ", "Sheet ", "Task ", "Image "))


def _where_they_are_now(
    rows: list[NamedLabel], matcher: Matcher, problems: list[str]
) -> list[NamedLabel]:
    """A table from another computer may begin all its paths with folders that are not here."""
    places = [(row.file_name, row.folder) for row in rows if row.may_have_moved and row.folder]
    if not (folders := matcher.moved_folders(places)):
        return rows
    old, new = next(iter(folders.items()))
    problems.append(
        f"There is no {old} here, so its images were looked for in {new or 'any folder'}."
    )
    return [row._replace(folder=folders.get(row.folder, row.folder)) for row in rows]


def _label(row: NamedLabel, matcher: Matcher) -> ImportedLabel:
    has_class = row.status in (Status.CONFIRMED, Status.ACCEPTED)
    names = tuple(dict.fromkeys(map(class_name, row.labels))) if has_class else ()
    if not row.file_name.strip():
        raise FslError("it names no image.")
    try:
        file = matcher.find(row.file_name, row.folder, row.hints)
    except FslError as error:
        raise FslError(f"“{row.file_name.strip()}” {error}.") from error
    return ImportedLabel(file, names, row.status, row.confidence)
