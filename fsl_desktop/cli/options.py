"""Applying the flags that several commands share."""

import csv
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from fsl_desktop.abilities import EVERY_FEATURE, Abilities, Feature
from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.errors import FslError
from fsl_desktop.project import edits, model_choice, settings
from fsl_desktop.project.clocks import ClockScope
from fsl_desktop.project.project import Project
from fsl_desktop.support.paths import require_parent

_CLASSES_BY_NAME = Abilities("--classes", EVERY_FEATURE, {Feature.WORDS}, "leave it out")
_DESCRIPTIONS = replace(_CLASSES_BY_NAME, title="--describe")


def hardware(options: Namespace) -> Hardware:
    return Hardware(options.device or "auto", options.model_folder)


def backbone(options: Namespace) -> Backbone:
    return backbones.resolve(
        options.backbone or backbones.DEFAULT, options.look or backbones.FULL
    ).at_size(options.detail)


def choose_settings(project: Project, options: Namespace) -> None:
    """Call it again after an import, which may bring another project's settings."""
    if getattr(options, "strictness", None) is not None:
        project.apply(settings.choose_strictness(options.strictness))
    choose_contents(project, options)
    choose_model(project, options)


def choose_contents(project: Project, options: Namespace) -> None:
    """Which files are read, and how they make up subjects."""
    if getattr(options, "burst_gap", None) is not None:
        project.apply(settings.choose_burst_gap(options.burst_gap))
    if getattr(options, "clock_shift", None) is not None:
        project.apply(
            settings.shift_clock(project, ClockScope(), round(3600 * options.clock_shift))
        )
    if getattr(options, "videos", False):
        project.apply(settings.choose_videos(True))
    if getattr(options, "cloud_files", False):
        project.apply(settings.choose_cloud_files())


def choose_model(project: Project, options: Namespace) -> None:
    given = vars(options) | {"several_labels": vars(options).get("multi_label")}
    changes: dict[str, Any] = {
        name: given[name]
        for name in model_choice.Changes.__annotations__
        if given.get(name) is not None and given[name] is not False
    }
    project.apply(model_choice.choose(project, **changes))
    if given.get("channels") is not None:
        project.apply(settings.choose_channels(options.channels))


def choose_classes(project: Project, options: Namespace) -> None:
    if getattr(options, "classes", None) is not None:
        model_choice.combination(project).require(_CLASSES_BY_NAME)
        [names] = csv.reader([" ".join(options.classes.splitlines()) or " "], skipinitialspace=True)
        project.apply(edits.add_examples(project, {name: [] for name in names}))
    for name, description in getattr(options, "describe", None) or ():
        model_choice.combination(project).require(_DESCRIPTIONS)
        project.apply(edits.describe_named_class(project, name, description))
    if getattr(options, "background", None):
        project.apply(edits.name_background(project, options.background))


def given(options: Namespace, *names: str) -> dict[str, Any]:
    """Those of these options that were set."""
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def require_new(path: Path) -> None:
    if path.exists():
        raise FslError(f"{path} exists already. Choose another name, or remove it.")
    require_parent(path)


def check_save(options: Namespace) -> None:
    if options.save:
        if options.project:
            raise FslError("--save goes with --examples. To add to a project, open its window.")
        require_new(options.save)
