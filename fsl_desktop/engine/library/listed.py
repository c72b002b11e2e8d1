"""A project in memory for files that a program names, which lie in no one folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from fsl_desktop.media.content import identity
from fsl_desktop.media.find import natural_order
from fsl_desktop.project.edit_builder import EditBuilder
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Decision, File, Folder, Origin, Status

_UNLABELLED, _OTHERS = 1, 2  # folders with no path, of which the first is shown


def listed_project(
    examples: Mapping[str, Sequence[Path]], unlabelled: Sequence[Path], several_labels: bool
) -> tuple[Project, dict[int, str]]:
    """The project, and each class's name as it was first spelled."""
    project = Project.new()
    project.write({"folders": {_UNLABELLED: Folder(""), _OTHERS: Folder("", shown=False)}})
    builder, free = EditBuilder(project), dict.fromkeys(map(str, unlabelled), _UNLABELLED)
    names: dict[int, str] = {}
    by_picture: dict[str, int] = {}
    decisions: dict[int, Decision] = {}
    for name, paths in examples.items():
        names.setdefault(key := builder.class_id(str(name)), name)
        # In the order that a scan finds them, on which the folds of the fit depend.
        for path in sorted(map(str, paths), key=natural_order):
            decision = Decision.now(Status.CONFIRMED, key, Origin.DROPPED)
            picture = identity(Path(path)) if several_labels else ""
            if item := by_picture.get(picture):
                decisions[item] = decision.joined(decisions[item])
                continue
            decisions[item := builder.new_item(File(free.pop(path, _OTHERS), path))] = decision
            if picture:
                by_picture[picture] = item
    project.write(builder.edit("", decisions).tables)
    project.add_files([File(_UNLABELLED, path) for path in free])
    return project, names
