"""Training data: the frozen trunk's tokens for each image of some class-per-folder trees."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.devices import core_count
from fsl_desktop.embedding.networks.network import Trunk
from fsl_desktop.embedding.runtimes.cpu import CpuRuntime
from fsl_desktop.embedding.runtimes.to_onnx import for_cpu
from fsl_desktop.errors import UnreadableImage
from fsl_desktop.media.decode import decode
from fsl_desktop.support.arrays import Array, chunks
from fsl_desktop.support.progress import Progress, Reporter
from fsl_desktop.training.pretrain import scenes
from fsl_desktop.training.pretrain.trees import Item, split

_SCENE_CLASSES, _SCENE_IMAGES = 6, 10
_SCENES = (scenes.amid_clutter, scenes.anywhere, scenes.by_day_or_night)


@dataclass(frozen=True)
class Corpus:
    items: list[Item]
    stages: list[Array]  # each (items, 1 + side², width) float16, mapped from disk

    def tokens(self, images: Array, device: str) -> list[torch.Tensor]:
        return [torch.from_numpy(stage[images]).to(device) for stage in self.stages]


def plan(trees: Sequence[Path], rng: np.random.Generator) -> list[Item]:
    """The images to train and validate on, and the scenes to make from them."""
    items = split(trees, rng)
    training = [item for item in items if not item.held_out]
    for domain in range(len(trees)):
        own = [item for item in training if item.domain == domain]
        for scene in range(1, len(_SCENES) + 1):
            fixed = training[rng.integers(len(training))].path
            is_fixed = _SCENES[scene - 1] is scenes.by_day_or_night
            for label in rng.permutation(sorted({item.label for item in own}))[:_SCENE_CLASSES]:
                for item in [each for each in own if each.label == label][:_SCENE_IMAGES]:
                    background = fixed if is_fixed else training[rng.integers(len(training))].path
                    items.append(item._replace(scene=scene, background=background))
    return items


def extract(
    items: list[Item],
    trunk: Trunk,
    backbone: Backbone,
    device: str,
    scratch: Path,
    reporter: Reporter,
) -> Corpus:
    """Run the trunk once over every item. Unreadable files are reported and left out."""
    kept: list[Item] = []
    shapes: list[tuple[int, ...]] = []
    for done, (item, stages) in enumerate(_tokens(items, trunk, backbone, device, reporter), 1):
        kept.append(item)
        shapes = [stage.shape for stage in stages]
        for number, stage in enumerate(stages):
            with (scratch / str(number)).open("ab") as file:
                file.write(stage.astype(np.float16).tobytes())
        reporter.report(Progress("Reading images", done, len(items)))
    mapped = [
        np.memmap(scratch / str(n), np.float16, "r", shape=(len(kept), *s))
        for n, s in enumerate(shapes)
    ]
    return Corpus(kept, list(mapped))


def _tokens(
    items: list[Item], trunk: Trunk, backbone: Backbone, device: str, reporter: Reporter
) -> Iterator[tuple[Item, Sequence[Array]]]:
    size = backbone.size
    # On the CPU the head learns from the same 8-bit trunk that will feed it.
    runtime = CpuRuntime(for_cpu(trunk, backbone)) if device == "cpu" else None
    trunk.to(device)

    def picture(index: int) -> Array | None:
        item = items[index]
        try:
            image = decode(item.path, size).image
            if item.background:
                other = decode(item.background, size).image
                image = _SCENES[item.scene - 1](image, other, np.random.default_rng(index))
        except UnreadableImage as error:
            if not item.scene:
                reporter.notify(f"Cannot read {item.path}: {error}")
            return None
        return backbone.frame(image)

    with ThreadPoolExecutor(core_count()) as pool:
        for part in chunks(len(items), 64):
            reporter.check()
            pictures = zip(items[part], pool.map(picture, range(len(items))[part]), strict=True)
            read = [(item, pixels) for item, pixels in pictures if pixels is not None]
            if not read:
                continue
            batch = np.stack([pixels for _, pixels in read])
            if runtime:
                rows = [[s[0] for s in stages] for stages in pool.map(runtime.outputs, batch)]
            else:
                stages = [
                    stage.cpu().numpy() for stage in trunk(torch.tensor(batch, device=device))
                ]
                rows = [list(row) for row in zip(*stages, strict=True)]
            yield from zip((item for item, _ in read), rows, strict=True)
