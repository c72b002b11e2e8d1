"""The model options that several commands share."""

from argparse import Namespace
from pathlib import Path

from fsl_desktop.engine.reader import Hardware
from fsl_desktop.errors import FslError
from fsl_desktop.project import settings
from fsl_desktop.project.project import Project


def hardware(options: Namespace) -> Hardware:
    return Hardware(options.device or "auto", options.model_folder)


def choose_model(project: Project, options: Namespace) -> None:
    if options.backbone:
        project.apply(settings.choose_backbone(options.backbone))
    if options.detail is not None:
        project.apply(settings.choose_detail(project, options.detail))


def require_new(path: Path) -> None:
    if path.exists():
        raise FslError(f"{path} exists already. Choose another name, or remove it.")
    if not path.absolute().parent.is_dir():
        raise FslError(f"Cannot write {path}: the folder {path.parent} does not exist.")
