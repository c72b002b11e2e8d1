"""What the window remembers on this computer."""

import hashlib
import os
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSettings

from fsl_desktop.places import data_folder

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


def _folder_key(folder: Path) -> str:
    return f"folders/{hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:24]}"


def project_of(folder: Path) -> Path | None:
    """The project that was made for this folder, if it is still there."""
    path = Path(recall(_folder_key(folder), ""))
    return path if path.is_file() else None


def note_folder(folder: Path, project: Path | None) -> None:
    remember(_folder_key(folder), str(project or ""))
