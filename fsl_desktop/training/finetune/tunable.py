"""A backbone cut in two: a frozen front, whose output can be kept, and a tail that learns."""

import copy

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from fsl_desktop.embedding.networks.network import AnyNetwork, DinoTrunk, Network
from fsl_desktop.embedding.networks.siglip import ImageTower
from fsl_desktop.embedding.networks.small import Conv4, Pixels, ink
from fsl_desktop.embedding.views import STAGES, VIEWS
from fsl_desktop.errors import FslError

_MOST_TOKENS = 8000  # in one pass that keeps its activations: about 1 GB with DINOv2-S


class Tunable:
    """This one tunes only the head: a timm model's last blocks cannot be told in general."""

    changing_views = tuple(True for _ in VIEWS)

    def __init__(self, network: Network) -> None:
        self.network: nn.Module = network
        self._trunk, self._head = network.trunk, network.head
        self._learn(self._head)

    def _learn(self, *modules: nn.Module) -> None:
        self.parameters = [p for module in modules for p in module.requires_grad_().parameters()]
        self._start = copy.deepcopy(self.parameters)

    def front(self, pixels: Tensor) -> list[Tensor]:
        stages: list[Tensor] = self._trunk(pixels)
        return stages

    def tail(self, kept: list[Tensor]) -> Tensor:
        embeddings: Tensor = self._head(kept)
        return embeddings

    @torch.no_grad()
    def start_again(self) -> None:
        for parameter, start in zip(self.parameters, self._start, strict=True):
            parameter.copy_(start)

    def learned(self) -> dict[str, Tensor]:
        return {name: p.detach() for name, p in self.network.named_parameters() if p.requires_grad}


class _Dino(Tunable):
    """The last blocks."""

    changing_views = tuple(view.stage == STAGES - 1 for view in VIEWS)

    def __init__(self, network: Network, trunk: DinoTrunk) -> None:
        self.network, self._dino, self._head = network, trunk, network.head
        self._learn(trunk.stage_blocks(STAGES - 1))

    def front(self, pixels: Tensor) -> list[Tensor]:
        return self._dino.early_stages(pixels)

    def tail(self, kept: list[Tensor]) -> Tensor:
        count, tokens = kept[0].shape[:2]
        if count * tokens <= _MOST_TOKENS or not torch.is_grad_enabled():
            return self._finish(*kept)
        parts = zip(*(each.split(max(1, _MOST_TOKENS // tokens)) for each in kept), strict=True)
        return torch.cat([checkpoint(self._finish, *part, use_reentrant=False) for part in parts])

    def _finish(self, *early: Tensor) -> Tensor:
        return super().tail(self._dino.all_stages(list(early)))


class _Conv4(Tunable):
    """The last two blocks."""

    def __init__(self, network: Conv4) -> None:
        self.network, self._blocks = network, network.trunk
        self._learn(self._blocks[2:])

    def front(self, pixels: Tensor) -> list[Tensor]:
        return [self._blocks[:2](ink(pixels))]

    def tail(self, kept: list[Tensor]) -> Tensor:
        features: Tensor = self._blocks[2:](*kept)
        return features.flatten(1)


def cut(network: AnyNetwork) -> Tunable:
    if isinstance(network, Pixels | ImageTower):
        raise FslError("Raw pixels have nothing to fine-tune. Choose another model.")
    if isinstance(network, Conv4):
        return _Conv4(network)
    trunk = network.trunk
    return _Dino(network, trunk) if isinstance(trunk, DinoTrunk) else Tunable(network)
