"""A backbone as a torch module: framed pixels in, embeddings out."""

import math
from pathlib import Path
from typing import Any

import safetensors.torch
import timm
import torch
from timm.layers.pos_embed import resample_abs_pos_embed
from torch import Tensor, nn
from torch.nn import functional

from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.checkpoints import DINO, IMAGE_TEXT
from fsl_desktop.embedding.networks.head import Head
from fsl_desktop.embedding.networks.light import evenly_lit
from fsl_desktop.embedding.networks.siglip import ImageTower, TowerWithHead
from fsl_desktop.embedding.networks.small import Conv4, Pixels
from fsl_desktop.embedding.views import STAGES
from fsl_desktop.errors import ModelUnavailable, cause
from fsl_desktop.media.framing import PATCH_SIDE

_PRETRAINED_SIZE = 518  # of DINOv2
_MAX_SIDE = 14  # finer feature maps of convolutional networks are pooled to about this


class Trunk(nn.Module):
    """The pretrained network. (n, size, size, 3) uint8 to each stage's (n, 1 + side², width)."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self.mean = nn.Buffer(255 * torch.tensor(model.pretrained_cfg["mean"]), persistent=False)
        self.scale = nn.Buffer(255 * torch.tensor(model.pretrained_cfg["std"]), persistent=False)

    def normalised(self, pixels: Tensor) -> Tensor:
        channels = pixels.permute(0, 3, 1, 2).to(self.mean.dtype)
        return (channels - self.mean[:, None, None]) / self.scale[:, None, None]


class DinoTrunk(Trunk):
    def forward(self, pixels: Tensor) -> list[Tensor]:
        return self.all_stages(self.early_stages(pixels))

    def first_tokens(self, images: Tensor) -> Tensor:
        tokens: Tensor = self.model._pos_embed(self.model.patch_embed(images))
        return tokens

    def stage_blocks(self, stage: int) -> nn.Sequential:
        each = len(self.model.blocks) // STAGES
        blocks: nn.Sequential = self.model.blocks[stage * each : (stage + 1) * each]
        return blocks

    def early_stages(self, pixels: Tensor) -> list[Tensor]:
        """The tokens of all stages but the last, not yet normalised."""
        stages = [self.first_tokens(self.normalised(pixels))]
        for stage in range(STAGES - 1):
            stages.append(self.stage_blocks(stage)(stages[-1]))
        return stages[1:]

    def all_stages(self, early: list[Tensor]) -> list[Tensor]:
        last = self.model.norm(self.stage_blocks(STAGES - 1)(early[-1]))
        return [*(functional.layer_norm(tokens, tokens.shape[-1:]) for tokens in early), last]


class AnyShapeTrunk(DinoTrunk):
    """DINOv2 for the close look: the position embeddings are stretched to the picture's shape."""

    def normalised(self, pixels: Tensor) -> Tensor:
        return super().normalised(evenly_lit(pixels))

    def first_tokens(self, images: Tensor) -> Tensor:
        patches, positions = self.model.patch_embed.proj(images), self.model.pos_embed
        table = positions[:, 1:].unflatten(1, self.model.patch_embed.grid_size).permute(0, 3, 1, 2)
        patches = patches + functional.interpolate(table, patches.shape[2:], mode="bicubic")
        token = (self.model.cls_token + positions[:, :1]).expand(patches.shape[0], -1, -1)
        return torch.cat([token, patches.flatten(2).transpose(1, 2)], 1)


class TimmTrunk(Trunk):
    """Any timm model, through its feature maps. Its pooled output stands for the class token."""

    def forward(self, pixels: Tensor) -> list[Tensor]:
        model, images = self.model, self.normalised(pixels)
        if model.pretrained_cfg.get("fixed_input_size"):
            size = model.pretrained_cfg["input_size"][1:]
            images = functional.interpolate(images, size, mode="bilinear")
        if hasattr(model, "forward_intermediates"):
            last, maps = model.forward_intermediates(images)
        else:
            last = model.forward_features(images)
            maps = [last]
        pooled = model.forward_head(last, pre_logits=True)
        step = max(1, len(maps) // STAGES)
        depths = [max(0, len(maps) - 1 - step * back) for back in reversed(range(STAGES))]
        stages = [_tokens(maps[depth]) for depth in depths]
        if pooled.shape[1] == stages[-1].shape[2]:
            stages[-1] = torch.cat([pooled[:, None], stages[-1][:, 1:]], 1)
        return [functional.layer_norm(tokens, tokens.shape[-1:]) for tokens in stages]


def _tokens(features: Tensor) -> Tensor:
    patches = functional.avg_pool2d(features, math.ceil(features.shape[2] / _MAX_SIDE))
    patches = patches.flatten(2).transpose(1, 2)
    return torch.cat([patches.mean(1, keepdim=True), patches], 1)


class Network(nn.Module):
    def __init__(self, trunk: Trunk, backbone: Backbone) -> None:
        super().__init__()
        self.trunk = trunk.eval()
        with torch.no_grad():
            widths = [tokens.shape[2] for tokens in trunk(blank(backbone.size))]
        self.head = Head(widths, backbone.prior.view_sizes)

    def forward(self, pixels: Tensor) -> Tensor:
        embeddings: Tensor = self.head(self.trunk(pixels))
        return embeddings


class CloseNetwork(Network):
    """Each row is the embedding, and then every patch as the last two stages see it."""

    def forward(self, pixels: Tensor) -> Tensor:
        return self.rows(self.trunk(pixels), [side // PATCH_SIDE for side in pixels.shape[1:3]])

    def rows(self, stages: list[Tensor], grid: list[int]) -> Tensor:
        patches = torch.stack([tokens[:, 1:].float() for tokens in stages[-2:]], 2)
        return torch.cat([self.head.project(self.head.pool(stages, grid)), patches.flatten(1)], 1)


def blank(size: int) -> Tensor:
    return torch.zeros(1, size, size, 3, dtype=torch.uint8)


AnyNetwork = Network | Conv4 | Pixels | ImageTower


def build(backbone: Backbone, weights: Path | None) -> AnyNetwork:
    """`weights` is the pretrained network's file, which the small networks do not have."""
    base = backbone.base
    try:
        network: AnyNetwork
        if weights and base == IMAGE_TEXT:
            network = (TowerWithHead if backbone.trained else ImageTower)(weights)
        elif weights:
            trunk = _trunk(backbone, safetensors.torch.load_file(weights))
            network = (CloseNetwork if backbone.is_close else Network)(trunk, backbone)
        else:
            with torch.random.fork_rng([]):
                torch.manual_seed(0)  # untrained, it must still be the same network every time
                network = Conv4() if base.architecture == "conv4" else Pixels()
        trained = {name: torch.tensor(each) for name, each in backbone.tensors.items()}
        network.load_state_dict(network.state_dict() | trained)
    except (RuntimeError, safetensors.SafetensorError, OSError) as error:
        source = f" from {weights}" if weights else ""
        raise ModelUnavailable(f"Cannot load {base.name}{source}: {cause(error)}") from error
    return network.eval().requires_grad_(False)


def _trunk(backbone: Backbone, state: dict[str, Tensor]) -> Trunk:
    if backbone.base.family == DINO:
        size = _PRETRAINED_SIZE if backbone.is_close else backbone.size
        model = timm.create_model(backbone.base.architecture, img_size=size, num_classes=0)
        model.load_state_dict(_timm_names(state, size // PATCH_SIDE))
        return AnyShapeTrunk(model) if backbone.is_close else DinoTrunk(model)
    model = timm.create_model(backbone.base.architecture)
    model.load_state_dict(state)
    return TimmTrunk(model)


def _timm_names(state: dict[str, Tensor], side: int) -> dict[str, Tensor]:
    """A DINOv2 checkpoint in the layout of `transformers`, as timm wants it."""
    positions = state["embeddings.position_embeddings"]
    renamed = {
        "cls_token": state["embeddings.cls_token"],
        "pos_embed": resample_abs_pos_embed(positions, [side, side], antialias=False),
    }
    depth = sum(name.endswith("layer_scale1.lambda1") for name in state)
    for part in ("weight", "bias"):
        renamed[f"patch_embed.proj.{part}"] = state[
            f"embeddings.patch_embeddings.projection.{part}"
        ]
        renamed[f"norm.{part}"] = state[f"layernorm.{part}"]
        for index in range(depth):
            old, new = f"encoder.layer.{index}", f"blocks.{index}"
            renamed[f"{new}.attn.qkv.{part}"] = torch.cat(
                [state[f"{old}.attention.attention.{n}.{part}"] for n in ("query", "key", "value")]
            )
            renamed[f"{new}.attn.proj.{part}"] = state[f"{old}.attention.output.dense.{part}"]
            for name in ("norm1", "norm2", "mlp.fc1", "mlp.fc2"):
                renamed[f"{new}.{name}.{part}"] = state[f"{old}.{name}.{part}"]
            for number in (1, 2):
                renamed[f"{new}.ls{number}.gamma"] = state[f"{old}.layer_scale{number}.lambda1"]
    return renamed
