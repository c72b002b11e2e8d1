"""`fsl-desktop train`. Training is imported after the checks, since torch is slow to load."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from tqdm import tqdm

from fsl_desktop.abilities import Abilities
from fsl_desktop.cli import options as shared
from fsl_desktop.cli.terminal import terminal_reporter
from fsl_desktop.embedding import devices
from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.combination import Combination
from fsl_desktop.embedding.model_files import fetch
from fsl_desktop.errors import FslError
from fsl_desktop.media.find import require_folder
from fsl_desktop.methods import catalogue
from fsl_desktop.support.paths import atomic_file, writing
from fsl_desktop.support.progress import Reporter
from fsl_desktop.training.pretrain import trees

if TYPE_CHECKING:
    from fsl_desktop.training.loop import Validation

_SHAPE = ("ways", "shots", "queries", "rate")
_TRAINING = Abilities("Training")


def train(options: Namespace) -> None:
    for tree in options.data:
        require_folder(tree)
    shared.require_new(options.out)
    start = shared.backbone(options)
    Combination(start).require(_TRAINING)
    is_head = start.base.family.has_head and options.method in (None, catalogue.DEFAULT)
    with terminal_reporter() as reporter:
        trained = (_head if is_head else _method)(options, start, reporter)
    with writing(options.out), atomic_file(options.out, may_replace=False) as partial:
        partial.write_bytes(trained.trained)
    _checkpoint(options).unlink(missing_ok=True)
    print(f"Wrote {options.out}. Use it with --backbone {options.out}")


def _head(options: Namespace, start: Backbone, reporter: Reporter) -> Backbone:
    if shared.given(options, *_SHAPE) or options.freeze_backbone:
        raise FslError(
            "A pretrained backbone's head has a recipe of its own. --ways, --shots, --queries, "
            "--rate and --freeze-backbone go with --method or --backbone conv4."
        )
    device = devices.for_torch(options.device or "auto")
    from fsl_desktop.training.pretrain import train_head

    recipe = train_head.Recipe(**shared.given(options, "episodes", "seed"))
    weights = fetch(start.base, options.model_folder, reporter)
    return train_head.train(options.data, start, weights, recipe, device, reporter, _validated)


def _method(options: Namespace, start: Backbone, reporter: Reporter) -> Backbone:
    method = catalogue.entry(options.method or "prototypical")
    network_learns = start.base.architecture == "conv4" and not options.freeze_backbone
    if not method.module:
        raise FslError(f"“{method.name}” trains only a pretrained backbone. Choose another method.")
    if not (network_learns or method.has_weights):
        raise FslError(
            f"There is nothing to train: “{method.name}” has no weights of its own, "
            "and the backbone stays as it is."
        )
    device = devices.for_torch(options.device or "auto")
    items = trees.split(options.data, np.random.default_rng(options.seed))
    from fsl_desktop.training.pretrain.features import Features, Frozen, Learning
    from fsl_desktop.training.pretrain.train_method import MethodRecipe, MethodTraining

    features: Features
    if network_learns:
        features = Learning(items, start, reporter)
    else:
        features = Frozen(items, start, shared.hardware(options), reporter)
    recipe = MethodRecipe(method.name, **shared.given(options, "episodes", "seed", *_SHAPE))
    training = MethodTraining(features, start, recipe, device)
    return training.run(_checkpoint(options), reporter, _validated)


def _checkpoint(options: Namespace) -> Path:
    return Path(f"{options.out}.checkpoint")


def _validated(result: "Validation") -> None:
    tqdm.write(f"episode {result.episode}: {result.accuracy:.1f}% right on validation episodes")
