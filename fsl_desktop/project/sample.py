"""The sample project."""

from contextlib import closing
from pathlib import Path

import numpy as np

from fsl_desktop.media import drawn
from fsl_desktop.project import edits
from fsl_desktop.project.project import Project
from fsl_desktop.support.paths import atomic_file, data_folder

_PICTURES_A_KIND, _EXAMPLES_A_KIND = 24, 5
_UNTAUGHT = "Ginkgo"  # left for the user to find among the unknown images


def sample_project() -> Path:
    """Draw the pictures and make the project, unless an earlier run has. Safe on any thread."""
    folder = data_folder() / "sample" / "Drawn leaves"
    folder.mkdir(parents=True, exist_ok=True)
    kinds = np.random.default_rng(0).permutation(list(drawn.KINDS) * _PICTURES_A_KIND).tolist()
    by_kind: dict[str, list[Path]] = {kind: [] for kind in drawn.KINDS}
    for number, kind in enumerate(kinds, 1):
        by_kind[kind].append(path := folder / f"drawn-{number:03}.jpg")
        if not path.exists():
            with atomic_file(path) as partial:
                drawn.leaf(kind, np.random.default_rng(number)).save(partial, "JPEG", quality=90)
    path = folder.with_suffix(".fsl")
    if not path.exists():
        with closing(Project.new()) as project:
            examples = {
                k: paths[-_EXAMPLES_A_KIND:] for k, paths in by_kind.items() if k != _UNTAUGHT
            }
            project.apply(edits.add_folder(project, folder))
            project.apply(edits.add_examples(project, examples))
            project.apply(edits.change_settings("", {"sample": "drawn"}))
            project.save_as(path)
    return path
