"""A project's choices of model and strictness, as typed values."""

import hashlib
from pathlib import Path

from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.images.framing import Region
from fsl_desktop.methods.base import DEFAULT_STRICTNESS
from fsl_desktop.project.edits import change_settings
from fsl_desktop.project.project import Edit, Project


def model_choice(project: Project) -> tuple[str, str, str]:
    """Equal for as long as `backbone` would be."""
    name = project.setting("backbone", backbones.DEFAULT)
    return name, project.setting("weights"), project.setting("detail")


def backbone(project: Project) -> Backbone:
    name, weights, detail = model_choice(project)
    if weights:
        chosen = backbones.from_weights(project.store.value("weights", weights) or b"", name)
    else:  # through `checkpoint`, so that someone else's project cannot name a file here
        chosen = backbones.resolve(backbones.checkpoint(name).name)
    return chosen.at_size(int(detail) if detail else None)


def choose_backbone(choice: str | Path) -> Edit:
    """Weights from a file are copied into the project, which must not depend on that file."""
    chosen = backbones.resolve(choice)
    if str(choice) in (chosen.base.name, chosen.base.repository):
        return change_settings("change model", {"backbone": chosen.base.name, "weights": ""})
    key = hashlib.sha256(chosen.trained).hexdigest()[:32]
    name = Path(choice).name.encode("utf-8", "replace").decode()
    edit = change_settings("change model", {"backbone": name, "weights": key})
    return Edit(edit.name, {**edit.tables, "weights": {key: (chosen.trained,)}})


def choose_detail(project: Project, size: int | None) -> Edit:
    backbone(project).at_size(size)  # refuses a size out of range
    return change_settings("change detail", {"detail": str(size or "")})


def strictness(project: Project) -> float:
    return float(project.setting("strictness", str(DEFAULT_STRICTNESS)))


def choose_strictness(value: float) -> Edit:
    return change_settings("change strictness", {"strictness": str(value)})


def camera_region(project: Project) -> Region:
    return Region.parse(project.setting("camera region"))


def choose_camera_region(region: Region) -> Edit:
    return change_settings("set region", {"camera region": str(region)})
