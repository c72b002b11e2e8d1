"""Finding the project that belongs to a folder, or making one, with no questions asked."""

from contextlib import ExitStack, closing, suppress
from pathlib import Path

from fsl_desktop.errors import FslError
from fsl_desktop.gui import preferences
from fsl_desktop.project import edits
from fsl_desktop.project.project import Project
from fsl_desktop.support.paths import data_folder, unused


def own_folder() -> Path:
    return data_folder() / "projects"


def blank(name: str) -> Project:
    own_folder().mkdir(parents=True, exist_ok=True)
    return Project.new(unused(own_folder(), name[:60].strip(". ") or "Untitled", ".fsl"))


def for_folder(folder: Path) -> Project:
    """The project made for it before, even under an earlier name of the folder; else a new one."""
    folder, known = folder.resolve(), preferences.folder_projects()
    project = (
        Project.open(known[folder])
        if folder in known
        else _relinked(folder, known) or blank(folder.name)
    )
    with ExitStack() as on_failure:
        on_failure.enter_context(closing(project))
        project.write(edits.add_folder(project, folder).tables)
        on_failure.pop_all()
    if project.path:
        preferences.note_folder(folder, project.path)
    return project


def _relinked(folder: Path, known: dict[Path, Path]) -> Project | None:
    recent = preferences.recent_projects()
    for old, path in known.items():
        if path in recent and not old.exists():
            with suppress(FslError), ExitStack() as unless_found:
                project = unless_found.enter_context(closing(Project.open(path)))
                for key, each in project.shown_folders().items():
                    if Path(each.path) == old and key in project.files.folder:
                        project.write(edits.relink_folder(project, key, folder).tables)
                        unless_found.pop_all()
                        return project
    return None
