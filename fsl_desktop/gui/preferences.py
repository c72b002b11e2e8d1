"""What the window remembers on this computer."""

import json
import os
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSettings

from fsl_desktop.support.paths import data_folder

AGREED_DOWNLOAD = "agreed download"  # in bytes, so that a broken one goes on unasked
_RECENT = 8


def _settings() -> QSettings:
    return QSettings(str(data_folder() / "settings.ini"), QSettings.Format.IniFormat)


def recall(name: str, default: Any) -> Any:
    return _settings().value(name, default, type(default))


def remember(name: str, value: object) -> None:
    _settings().setValue(name, value)


def recent_projects() -> list[Path]:
    return [Path(each) for each in recall("recent", [])]


def note_project(path: Path, instead_of: Path | None = None) -> None:
    others = [each for each in recent_projects() if each not in (path, instead_of)]
    remember("recent", [str(each) for each in (path, *others)][:_RECENT])


def folder_projects() -> dict[Path, Path]:
    """The project that was made for each folder, if it is still there."""
    stored: dict[str, str] = json.loads(recall("folders", "{}"))
    return {Path(folder): Path(path) for folder, path in stored.items() if os.path.isfile(path)}


def note_folder(folder: Path, project: Path) -> None:
    known = folder_projects() | {folder.resolve(): project}
    remember("folders", json.dumps({str(key): str(path) for key, path in known.items()}))
