"""The model options that several commands share."""

import csv
from argparse import Namespace
from pathlib import Path
from typing import Any

from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.errors import FslError
from fsl_desktop.project import edits, settings
from fsl_desktop.project.project import Project
from fsl_desktop.support.paths import require_parent


def hardware(options: Namespace) -> Hardware:
    return Hardware(options.device or "auto", options.model_folder)


def backbone(options: Namespace) -> Backbone:
    return backbones.resolve(
        options.backbone or backbones.DEFAULT, options.look or backbones.FULL
    ).at_size(options.detail)


def choose_contents(project: Project, options: Namespace) -> None:
    """What an item is, and how many labels it may have."""
    if getattr(options, "burst_gap", None) is not None:
        project.apply(settings.choose_burst_gap(options.burst_gap))
    if getattr(options, "videos", False):
        project.apply(settings.choose_videos(True))
    if getattr(options, "cloud_files", False):
        project.apply(settings.choose_cloud_files())
    if getattr(options, "multi_label", False):
        project.apply(settings.choose_several_labels(project, True))


def choose_model(project: Project, options: Namespace) -> None:
    if options.backbone:
        project.apply(settings.choose_backbone(project, options.backbone))
    if options.look:
        project.apply(settings.choose_look(project, options.look))
    if options.detail is not None:
        project.apply(settings.choose_detail(project, options.detail))
    if getattr(options, "channels", None) is not None:
        project.apply(settings.choose_channels(options.channels))
    if getattr(options, "words", False):
        project.apply(settings.choose_words(project, True))
    if (classes := getattr(options, "classes", None)) is not None:
        if not settings.has_words(project):
            raise FslError(
                "A class without examples is found by its name, so --classes needs --words."
            )
        [names] = csv.reader([" ".join(classes.splitlines()) or " "], skipinitialspace=True)
        project.apply(edits.add_examples(project, {name: [] for name in names}))
    if background := getattr(options, "background", None):
        project.apply(edits.name_background(project, background))
    if options.method:
        project.apply(settings.choose_method(project, options.method))


def given(options: Namespace, *names: str) -> dict[str, Any]:
    """Those of these options that were set."""
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def require_new(path: Path) -> None:
    if path.exists():
        raise FslError(f"{path} exists already. Choose another name, or remove it.")
    require_parent(path)
