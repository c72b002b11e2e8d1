"""The close look's embeddings by a network that is being fine-tuned on square pictures."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.networks.network import CloseNetwork, DinoTrunk, Network, build
from fsl_desktop.media.framing import PATCH_SIDE, Region
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.project.sources import PictureSources
from fsl_desktop.support.arrays import Array
from fsl_desktop.training.finetune.frozen_features import readable


class CloseFeatures:
    """It shares that network's blocks, and keeps what the frozen ones make of each picture."""

    def __init__(
        self,
        backbone: Backbone,
        weights: Path | None,
        tuned: torch.nn.Module,
        pictures: Sequence[tuple[PictureSources, Region]],
        device: str,
    ) -> None:
        network = build(backbone, weights).to(device)
        assert isinstance(network, CloseNetwork)
        assert isinstance(network.trunk, DinoTrunk)
        assert isinstance(tuned, Network)
        network.trunk.model.blocks = tuned.trunk.model.blocks
        self._network, self._trunk, self._backbone = network, network.trunk, backbone
        self._pictures, self._device = pictures, device
        self._fronts: dict[int, tuple[list[Tensor], list[int]]] = {}

    @torch.no_grad()
    def embed(self, images: Array) -> Embeddings:
        found = []
        for image in images.tolist():
            early, grid = self._fronts.get(image) or self._front(image)
            stages = self._trunk.all_stages([each.to(self._device).float() for each in early])
            row = self._network.rows(stages, grid).cpu().numpy()
            found.append(Embeddings.of_network(row, self._backbone.shape, grid))
        return Embeddings.joined(found)

    def _front(self, image: int) -> tuple[list[Tensor], list[int]]:
        sources, region = self._pictures[image]
        pixels = self._backbone.frame(readable(sources, region, self._backbone.size), region)
        early = self._trunk.early_stages(torch.tensor(pixels)[None].to(self._device))
        grid = [side // PATCH_SIDE for side in pixels.shape[:2]]
        return self._fronts.setdefault(image, ([each.half().cpu() for each in early], grid))
