"""`fsl-desktop train`."""

from argparse import Namespace

from tqdm import tqdm

from fsl_desktop.cli import options as shared
from fsl_desktop.cli.terminal import watching
from fsl_desktop.embedding import backbones, devices
from fsl_desktop.embedding.download import fetch
from fsl_desktop.images.find import require_folder
from fsl_desktop.places import replacing


def train(options: Namespace) -> None:
    for tree in options.data:
        require_folder(tree)
    shared.require_new(options.out)
    start = backbones.resolve(options.backbone or backbones.DEFAULT).at_size(options.detail)
    device = devices.resolve(options.device or "auto")
    from fsl_desktop.episodes import train as training  # after the checks: torch is slow to import

    def validated(result: training.Validation) -> None:
        tqdm.write(f"episode {result.episode}: {result.accuracy:.1f}% right on validation episodes")

    recipe = training.Recipe(options.episodes or training.Recipe.episodes, options.seed)
    with watching() as watcher:
        weights = fetch(start.base, options.model_folder, watcher)
        trained = training.train(options.data, start, weights, recipe, device, watcher, validated)
    with replacing(options.out) as partial:
        partial.write_bytes(trained.trained)
    print(f"Wrote {options.out}. Use it with --backbone {options.out}")
