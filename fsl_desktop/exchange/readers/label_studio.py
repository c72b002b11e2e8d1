"""Reading Label Studio's exports: JSON, and the flat JSON-MIN and CSV."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from fsl_desktop.errors import FslError, cause
from fsl_desktop.exchange.readers.columns import is_label_heading, word_of
from fsl_desktop.exchange.readers.named import Importing, NamedLabel
from fsl_desktop.media.find import is_image, is_video
from fsl_desktop.project.records import Status
from fsl_desktop.support.formatting import quoted

# A key at the top of another tool's file, and that format's name.
_OTHERS = {
    "detection_categories": "MegaDetector's output",
    "categories": "a COCO file",
    "shapes": "a LabelMe file",
    "classes": "a FiftyOne data set",
}
_BOOKKEEPING = frozenset(
    {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement", ""}
)
_Steps = tuple[str, ...]  # a choice, or the way to one through a taxonomy


class _Task(NamedTuple):
    number: int
    image: str
    answers: dict[str, list[_Steps]]  # by question; empty for one that is not a choice
    status: Status = Status.CONFIRMED


def read(path: Path, reading: Importing) -> Iterator[NamedLabel]:
    tasks = list(enumerate(_tasks(path), 1))
    if not any(isinstance(task.get("data"), dict) for _, task in tasks):
        return read_flat(tasks, "Task", reading)
    return _labels([_nested(*each) for each in tasks], "Task", reading, are_questions=True)


def read_flat(
    rows: Sequence[tuple[int, Mapping[str, Any]]], unit: str, reading: Importing
) -> Iterator[NamedLabel]:
    """Here a question cannot be told from a field that came with the image, but by its name."""
    tasks = []
    for number, row in rows:
        key, image = _image(row)
        answers = {
            n: _steps(_parsed(v))
            for n, v in row.items()
            if n not in {key, *_BOOKKEEPING} and v != ""
        }
        tasks.append(_Task(number, image, answers))
    return _labels(tasks, unit, reading, are_questions=False)


def choices_in(value: object) -> list[str]:
    """From a result's value, a list of those, or plain names."""
    return [steps[-1] for steps in _steps(value)]


def _nested(number: int, task: dict[str, Any]) -> _Task:
    given = [each for each in _objects(task.get("annotations")) if not each.get("was_cancelled")]
    # Those that were made from predictions in bulk were never opened, and so took no time.
    own = [e for e in given if not e.get("parent_prediction") or e.get("lead_time")]
    answers = defaultdict[str, list[_Steps]](list)
    for part in (part for each in own or given for part in _objects(each.get("result"))):
        answers[str(part.get("from_name", ""))] += _steps(part.get("value"))
    status = Status.CONFIRMED if own else Status.ACCEPTED if given else Status.PREDICTED
    data = task["data"] if isinstance(task.get("data"), dict) else {}
    return _Task(
        number,
        _image(data)[1],
        answers,
        status if given or task.get("predictions") else Status.CONFIRMED,
    )


def _labels(
    tasks: list[_Task], unit: str, reading: Importing, are_questions: bool
) -> Iterator[NamedLabel]:
    asked = _questions(tasks, reading, are_questions)
    chosen = [[steps for name in asked for steps in task.answers.get(name, ())] for task in tasks]
    endings = Counter(steps[-1] for steps in {steps for each in chosen for steps in each})
    for task, own in zip(tasks, chosen, strict=True):
        # A taxonomy may list the branches above a choice too, and use a name on several branches.
        ends = [e for e in own if not any(o != e and o[: len(e)] == e for o in own)]
        labels = [" / ".join(steps) if endings[steps[-1]] > 1 else steps[-1] for steps in ends]
        yield NamedLabel(unit, task.number, task.image, labels, status=task.status)
    others = (task.answers for task, own in zip(tasks, chosen, strict=True) if not own)
    if count := sum([] in answers.values() for answers in others):
        reading.problems.append(
            f"Only choices are read. Tasks with boxes, shapes or text instead: {count:,}."
        )


def _questions(tasks: list[_Task], reading: Importing, are_questions: bool) -> list[str]:
    """Those whose answers are the labels."""
    names = [*dict.fromkeys(name for task in tasks for name, own in task.answers.items() if own)]
    if wanted := reading.columns.label:
        if not (named := [name for name in names if word_of(name) == word_of(wanted)]):
            raise FslError(f"No question is called “{wanted}”. There are {quoted(names, 20)}.")
        return named
    fields = dict.fromkeys(name for task in tasks for name in task.answers)
    known = [] if are_questions else [name for name in fields if is_label_heading(name)]
    if known and not set(known) & set(names):  # it holds shapes, and the others are no labels
        return known
    are_apart = are_questions and all(sum(map(bool, e.answers.values())) < 2 for e in tasks)
    if len(names) < 2 or are_apart or (are_questions and reading.allows_several):
        return names
    ways = {f"question-{n}": f"The answers to “{name}”" for n, name in enumerate(names, 1)}
    usual = next((way for way, name in zip(ways, names, strict=True) if name in known), "")
    ways |= {"several": "Allow several labels an image, and take them all"}
    cause = f"The labels could be the answers to any of {quoted(names, 20)}."
    if (way := reading.choices.pick(cause, ways, usual)) == "several":
        return names
    chosen = names.pop([*ways].index(way))
    reading.problems.append(f"The labels are from “{chosen}”, and not from {quoted(names, 20)}.")
    return [chosen]


def _image(data: Mapping[str, Any]) -> tuple[str, str]:
    """The field that names it, which may be called anything, and its address."""
    texts = [(k, v) for k, v in ({"image": None} | dict(data)).items() if isinstance(v, str)]
    paths = ((key, text) for key, text in texts if _is_media(text.partition("?X-")[0]))
    return next(paths, texts[0] if texts else ("", ""))


def _is_media(address: str) -> bool:
    return is_image(address) or is_video(address)


def _parsed(value: object) -> object:
    """A CSV cell may hold JSON."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _steps(value: object) -> list[_Steps]:
    found: list[object] = []
    for each in value if isinstance(value, list) else [value]:
        choices = each.get("choices", each.get("taxonomy")) if isinstance(each, dict) else [each]
        found += choices if isinstance(choices, list) else [choices]
    ways = (each if isinstance(each, list) else [each] for each in found)
    names = ((str(e).strip() for e in way if isinstance(e, str | int)) for way in ways)
    return [steps for way in names if (steps := tuple(filter(None, way)))]


def _tasks(path: Path) -> list[dict[str, Any]]:
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise FslError(f"{path} is not valid JSON in UTF-8 ({cause(error)}).") from error
    if tasks := _objects([content] if isinstance(content, dict) and "data" in content else content):
        return tasks
    keys = content if isinstance(content, dict) else {}
    kind = next((name for key, name in _OTHERS.items() if key in keys), "JSON of an unknown kind")
    raise FslError(
        f"{path} is {kind}. Of JSON files only Label Studio's are read. "
        "Convert it to a CSV file with the columns file_name and label."
    )


def _objects(value: object) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
