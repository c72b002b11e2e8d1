"""Finding the classes of a table that has a column for each, of marks or of counts."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from fsl_desktop.exchange.readers.cells import mark
from fsl_desktop.exchange.readers.columns import word_of
from fsl_desktop.support.choices import Choices
from fsl_desktop.support.formatting import quoted

# Columns of marks or whole numbers that say something other than what a picture shows.
_NOT_CLASSES = re.compile(
    r"(is)?(dark|favou?rite|publicity|checked|analy[sz]ed|done|problem|review|needsreview|valid"
    r"|train(ing)?set|test(set)?|val|blurry|corrupt(ed)?|duplicate|exclude|keep|flash)|istrain"
    r"|.*flag(ged)?|(total)?(count|number)|total|n|nimages|individuals|temp(erature)?[cf]?|year"
    r"|month|day|hour|minute|date|time|datetime|width|height|fold|split|index|row|rating"
    r"|cam|trap|plot|(image)?quality|sequence|episode|event|frame|burst|moonphase|utcoffset|unnamed\d+"
)
_ID = re.compile(r"(.*[\W_]|.*[a-z](?=I))?(id|Id|ID)")
_COUNT_WORD = re.compile(r"^(n|num|count)[ _.]+|[ _.]+(n|count)$|(?<=[a-z])Count$", re.IGNORECASE)
_FLAG_SHARE = 0.2  # of the labelled rows


def class_columns(
    header: Sequence[str],
    rows: Sequence[Sequence[str]],
    taken: Collection[int],
    allows_several: bool,
    choices: Choices,
    problems: list[str],
) -> dict[int, str]:
    """Each one's class, by its place. Empty unless there are several, and they mark something."""
    marks, left_out = {}, []
    for at in (at for at, name in enumerate(header) if name.strip() and at not in taken):
        meanings = {cell: mark(cell) for cell in {row[at] for row in rows}}
        said = [meanings[row[at]] for row in rows]
        if not any(said):
            if None not in said:
                marks[at] = np.zeros(len(rows), bool)
            continue
        is_other = _NOT_CLASSES.fullmatch(word_of(header[at])) or _ID.fullmatch(header[at].strip())
        if is_other or 3 * said.count(None) > len(rows):
            left_out.append(header[at].strip())
        else:
            marks[at] = np.array(said, bool)
    if len(marks) < 2 or not any(each.any() for each in marks.values()):
        return {}
    for at in _flags(marks, header, allows_several, choices):
        left_out.append(header[at].strip())
        del marks[at]
    names = {at: header[at].strip() for at in marks}
    if all(_COUNT_WORD.search(names[at]) for at in marks if marks[at].any()):
        names = {at: _COUNT_WORD.sub("", name, 1) or name for at, name in names.items()}
    if left_out:
        problems.append(f"These columns were not taken for classes: {quoted(left_out, 20)}.")
    return names


def _flags(
    marks: dict[int, np.ndarray], header: Sequence[str], allows_several: bool, choices: Choices
) -> list[int]:
    """Columns that may be no class, if a person says so: one that is marked in every row or, with
    one label an image, one that is often marked but never alone."""
    counts = np.sum([*marks.values()], 0)
    often = max(2, _FLAG_SHARE * np.count_nonzero(counts))
    found = [at for at, own in marks.items() if own.all()] or [
        at
        for at, own in marks.items()
        if not allows_several and own.sum() >= often and (counts[own] > 1).all()
    ]
    if not 0 < len(found) < sum(each.any() for each in marks.values()) - 1:
        return []
    names = quoted(header[at].strip() for at in found)
    ways = {
        "flags": f"Leave out {names}, as no class",
        "several": "Allow several labels an image, with a class for every column",
    }
    cause = f"{names} is marked together with other columns, so it may be no class."
    return found if choices.pick(cause, ways) == "flags" else []
