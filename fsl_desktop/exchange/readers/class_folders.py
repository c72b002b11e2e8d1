"""Reading a folder of images for each class."""

import json
from pathlib import Path

from fsl_desktop.errors import FslError
from fsl_desktop.exchange.formats import CLASS_RECORD
from fsl_desktop.exchange.readers.imported import ImportedLabel, ImportedLabels
from fsl_desktop.media.class_layout import class_folders
from fsl_desktop.support.choices import Choices
from fsl_desktop.support.progress import Check


def read(folder: Path, videos: bool, choices: Choices, check: Check) -> ImportedLabels:
    names = _recorded_names(folder / CLASS_RECORD)
    problems: list[str] = []
    labels = [
        ImportedLabel(path, (names.get(name, name),))
        for name, paths in class_folders(
            folder, problems.append, names, videos, choices, check
        ).items()
        for path in paths
    ]
    return ImportedLabels(
        labels, ["It needs a subfolder of images for each class."] * (not labels) + problems
    )


def _recorded_names(record: Path) -> dict[str, str]:
    if not record.is_file():
        return {}
    try:
        return {key: str(name) for key, name in json.loads(record.read_bytes())["classes"].items()}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise FslError(f"{record} is damaged. Remove it to use the folders' names.") from error
