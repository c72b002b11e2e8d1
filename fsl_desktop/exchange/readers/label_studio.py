"""Reading Label Studio's JSON and JSON-MIN exports."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fsl_desktop.errors import FslError, cause
from fsl_desktop.exchange.readers.named import NamedLabel
from fsl_desktop.media.find import is_image
from fsl_desktop.project.records import Status

# A key at the top of another tool's file, and that format's name.
_OTHERS = {
    "detection_categories": "MegaDetector's output",
    "categories": "a COCO file",
    "shapes": "a LabelMe file",
    "classes": "a FiftyOne data set",
}
_FLAT_LABELS = ("choice", "choices", "label", "class", "category")


def read(path: Path, problems: list[str]) -> Iterator[NamedLabel]:
    tasks, drawn = _tasks(path), 0
    for number, task in enumerate(tasks, 1):
        data = task["data"] if isinstance(task.get("data"), dict) else task
        texts = [each for each in (data.get("image"), *data.values()) if isinstance(each, str)]
        name = next(
            (text for text in texts if is_image(text.partition("?X-")[0])), "".join(texts[:1])
        )
        answers = [
            each for each in _objects(task.get("annotations")) if not each.get("was_cancelled")
        ]
        values = [part.get("value") for each in answers for part in _objects(each.get("result"))]
        if data is task:
            values = [next((task[key] for key in _FLAT_LABELS if key in task), None)]
        labels = [label for value in values for label in choices_in(value)]
        drawn += bool(any(values) and not labels)
        is_guess = not answers and bool(task.get("predictions"))
        status = Status.PREDICTED if is_guess else Status.CONFIRMED
        yield NamedLabel("Task", number, name, labels, status=status)
    if drawn:
        problems.append(f"Only choices are read. Tasks with boxes or shapes instead: {drawn:,}.")


def choices_in(value: object) -> list[str]:
    """From a result's value, a list of those, or plain names."""
    found: list[object] = []
    for each in value if isinstance(value, list) else [value]:
        choices = each.get("choices") if isinstance(each, dict) else each
        found += choices if isinstance(choices, list) else [choices]
    return [str(each) for each in found if isinstance(each, str | int) and str(each).strip()]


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
