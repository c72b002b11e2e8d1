"""File dialogs, which start where the last one ended."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from fsl_desktop.gui import preferences
from fsl_desktop.support.paths import unused

PROJECTS = "fsl-desktop projects (*.fsl)"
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
        if path.suffix.lower() == f".{kinds[kind]}":
            return path, kind
        whole = path.with_name(f"{path.name}.{kinds[kind]}")  # Qt takes any dot for a suffix
        if not whole.exists():
            return whole, kind
        dialog.selectFile(str(whole))
    return None


def new_folder(parent: QWidget, title: str, name: str) -> Path | None:
    """A folder of that name in the chosen one, or the chosen one itself if it is empty."""
    chosen = folder(parent, f"{title}: where should it go?")
    if chosen is None or not any(chosen.iterdir()):
        return chosen
    return unused(chosen, name)
