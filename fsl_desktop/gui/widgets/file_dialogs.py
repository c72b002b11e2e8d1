"""File dialogs, which start where the last one ended."""

import sys
from collections.abc import Iterable
from pathlib import Path

from PySide6.QtCore import QProcess, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog, QWidget

from fsl_desktop.gui import preferences
from fsl_desktop.support.paths import is_inside, unused

PROJECTS = "fsl-desktop projects (*.fsl)"
BOXES = "Boxes (*.csv *.xlsx *.json *.xml *.txt *.yaml *.yml)"
TABLES = "Tables (*.csv *.tsv *.xlsx);;All files (*)"
LABELS = "Labels (*.csv *.tsv *.xlsx *.json *.xml *.tm *.zip *.fsl);;All files (*)"


def _start() -> Path:
    return Path(preferences.recall("place", str(Path.home())))


def _chosen(text: str) -> Path | None:
    if not text:
        return None
    preferences.remember("place", str(Path(text).parent))
    return Path(text)


def folder(parent: QWidget, title: str) -> Path | None:
    return _chosen(QFileDialog.getExistingDirectory(parent, title, str(_start())))


def file(parent: QWidget, title: str, kinds: str) -> Path | None:
    return _chosen(QFileDialog.getOpenFileName(parent, title, str(_start()), kinds)[0])


def files(parent: QWidget, title: str, kinds: str) -> list[Path]:
    names = QFileDialog.getOpenFileNames(parent, title, str(_start()), kinds)[0]
    _chosen(names[0] if names else "")
    return [Path(name) for name in names]


def new_file(
    parent: QWidget, title: str, name: str, kinds: dict[str, str]
) -> tuple[Path, str] | None:
    """`kinds` maps each filter to its suffix. The dialog itself asks before replacing a file."""
    dialog = QFileDialog(parent.window(), title, str(_start()))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilters(list(kinds))
    dialog.setDefaultSuffix(next(iter(kinds.values())))
    dialog.filterSelected.connect(lambda kind: dialog.setDefaultSuffix(kinds[kind]))
    dialog.selectFile(name)
    while dialog.exec() and (path := _chosen(dialog.selectedFiles()[0])):
        kind = dialog.selectedNameFilter()
        # A suffix that was typed counts for more than the filter.
        for each in (kind, *kinds):
            if path.suffix.lower() == f".{kinds[each]}":
                return path, each
        whole = path.with_name(f"{path.name}.{kinds[kind]}")  # Qt takes any dot for a suffix
        if not whole.exists():
            return whole, kind
        dialog.selectFile(str(whole))
    return None


def new_folder(parent: QWidget, title: str, name: str, outside: Iterable[Path]) -> Path | None:
    """A folder of that name in the chosen one, or the chosen one itself if it is empty.

    Where that would lie in one of the folders `outside`, it goes beside that folder instead.
    """
    if (chosen := folder(parent, f"{title}: where should it go?")) is None:
        return None
    if holder := next((each for each in outside if is_inside(chosen, each)), None):
        return unused(holder.parent, name)
    return unused(chosen, name) if any(chosen.iterdir()) else chosen


def reveal(path: Path) -> None:
    """In the file manager: open a folder, or show a file in its folder."""
    if path.is_file() and sys.platform == "win32":
        QProcess.startDetached("explorer", ["/select,", str(path)])
    elif path.is_file() and sys.platform == "darwin":
        QProcess.startDetached("open", ["-R", str(path)])
    else:
        QDesktopServices.openUrl(QUrl.fromLocalFile(path if path.is_dir() else path.parent))
