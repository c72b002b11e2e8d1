"""The frozen front's output for each picture, as it is and in a few augmented variants."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.errors import FslError
from fsl_desktop.media.framing import Region
from fsl_desktop.project.sources import PictureSources
from fsl_desktop.support.arrays import Array, chunks
from fsl_desktop.training.augment import varied
from fsl_desktop.training.finetune.tunable import Tunable

_OUTPUTS = 900  # about how many to compute; a new one at every draw would double the time
_MOST_BYTES = 1_000_000_000  # past this, an output is computed each time


def readable(sources: PictureSources, region: Region, size: int) -> Image.Image:
    if (picture := sources.picture(region.least_side(size))) is None:
        raise FslError(f"The example {sources.file.path} can no longer be read.")
    return picture


class FrozenFeatures:
    def __init__(
        self,
        model: Tunable,
        pictures: Sequence[tuple[PictureSources, Region]],
        backbone: Backbone,
        flips: bool,
        device: str,
    ) -> None:
        self._model, self._pictures = model, pictures
        self.variants = int(np.clip(_OUTPUTS // len(pictures), 3, 12))  # the first is unchanged
        self._backbone = backbone
        self._flips, self._device = flips, device
        self._pixels: dict[int, Tensor] = {}
        self._kept: dict[tuple[int, int], list[Tensor]] = {}
        self._bytes = 0

    @torch.no_grad()
    def of(self, images: Array, variants: Array) -> list[Tensor]:
        keys = list(zip(images.tolist(), variants.tolist(), strict=True))
        found = {key: self._kept[key] for key in keys if key in self._kept}
        missing = [key for key in keys if key not in found]
        for part in chunks(len(missing), 8):
            pixels = torch.cat([self._variant(*key) for key in missing[part]])
            outputs = [each.half().cpu() for each in self._model.front(pixels.to(self._device))]
            for key, *rows in zip(missing[part], *outputs, strict=True):
                found[key] = rows
                if self._has_room(rows):
                    self._kept[key] = rows
        columns = zip(*(found[key] for key in keys), strict=True)
        return [torch.stack(column).to(self._device).float() for column in columns]

    def _has_room(self, tensors: list[Tensor]) -> bool:
        self._bytes += sum(each.nbytes for each in tensors)
        return self._bytes <= _MOST_BYTES

    def _variant(self, image: int, variant: int) -> Tensor:
        if (pixels := self._pixels.get(image)) is None:
            sources, region = self._pictures[image]
            picture = readable(sources, region, self._backbone.size)
            pixels = torch.tensor(self._backbone.frame(picture, region))[None]
            if self._has_room([pixels]):
                self._pixels[image] = pixels
        if not variant:
            return pixels
        return varied(
            pixels, self._flips and variant % 2 == 1, np.random.default_rng([image, variant])
        )
