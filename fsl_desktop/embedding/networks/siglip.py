"""SigLIP 2 (Tschannen et al. 2025), whose two towers put pictures and words in one space."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import timm
import torch
from safetensors import safe_open
from timm.layers.activations import GELUTanh
from timm.layers.norm import LayerNorm
from timm.models.vision_transformer import Block
from torch import Tensor, nn

from fsl_desktop.embedding.views import TOWER_BLOCK, TOWER_VIEWS

_DEPTH, _WIDTH, _HEADS = 12, 768, 12
_SIDE, _CENTRE_PULL = 14, 4.0  # in patches; and see `head`
_PARTS = ("weight", "bias")
_BLOCK_NAMES = {
    "norm1": "layer_norm1",
    "norm2": "layer_norm2",
    "attn.proj": "self_attn.out_proj",
    "mlp.fc1": "mlp.fc1",
    "mlp.fc2": "mlp.fc2",
}
_POOL_NAMES = {
    "norm": "post_layernorm",
    "patch_embed.proj": "embeddings.patch_embedding",
    "attn_pool.proj": "head.attention.out_proj",
    "attn_pool.norm": "head.layernorm",
    "attn_pool.mlp.fc1": "head.mlp.fc1",
    "attn_pool.mlp.fc2": "head.mlp.fc2",
}
Read = Callable[[str], Tensor]


class ImageTower(nn.Module):
    """(n, 224, 224, 3) uint8 to (n, width), of unit length."""

    def __init__(self, weights: Path) -> None:
        super().__init__()
        read = _reader(weights, "vision_model")
        state = _blocks(read) | _renamed(read, _POOL_NAMES)
        state["pos_embed"] = read("embeddings.position_embedding.weight")[None]
        state["attn_pool.latent"] = read("head.probe")
        for part in _PARTS:
            packed = read(f"head.attention.in_proj_{part}")
            state[f"attn_pool.q.{part}"] = packed[:_WIDTH]
            state[f"attn_pool.kv.{part}"] = packed[_WIDTH:]
        self.trunk = timm.create_model(
            "vit_base_patch16_siglip_224", num_classes=0, act_layer="gelu_tanh"
        )
        self.trunk.load_state_dict(state)
        self.eval().requires_grad_(False)

    def forward(self, pixels: Tensor) -> Tensor:
        return nn.functional.normalize(self.trunk(self._scaled(pixels)).float())

    def _scaled(self, pixels: Tensor) -> Tensor:
        return (
            pixels.permute(0, 3, 1, 2).to(self.trunk.get_parameter("pos_embed").dtype) / 127.5 - 1
        )


class TowerWithHead(ImageTower):
    """After that embedding come the TOWER_VIEWS, each with a trained projection."""

    def __init__(self, weights: Path) -> None:
        super().__init__(weights)
        self.projections = nn.ParameterList(torch.zeros(_WIDTH, view.size) for view in TOWER_VIEWS)
        # The usual size of each input of each linear layer, for the CPU's rounding.
        inputs = sum(each.in_features for each in block_layers(self.trunk).values())
        self.channel_sizes = nn.Buffer(torch.ones(inputs))
        steps = torch.linspace(-1, 1, 2 * _SIDE + 1)[1::2].square()
        nearness = -_CENTRE_PULL * (steps[:, None] + steps).flatten()
        self.centre = nn.Buffer(nearness.softmax(0), persistent=False)

    def pool(self, pixels: Tensor) -> list[Tensor]:
        """The views before projection."""
        trunk: Any = self.trunk
        middle = trunk.blocks[:TOWER_BLOCK](
            trunk._pos_embed(trunk.patch_embed(self._scaled(pixels)))
        )
        token = trunk.attn_pool(trunk.norm(trunk.blocks[TOWER_BLOCK:](middle)))
        patches = nn.functional.layer_norm(middle.float(), [_WIDTH])
        return [nn.functional.normalize(token.float()), self.centre @ patches, patches.std(1)]

    def forward(self, pixels: Tensor) -> Tensor:
        pooled = self.pool(pixels)
        views = (view @ each for view, each in zip(pooled, self.projections, strict=True))
        return torch.cat([pooled[0], *views], 1)


class TextTower(nn.Module):
    """(n, tokens, width) to (n, width), of unit length.

    The table of tokens is half of the whole model, so its rows are looked up outside.
    """

    def __init__(self, weights: Path) -> None:
        super().__init__()
        read = _reader(weights, "text_model")
        self.positions = nn.Buffer(read("embeddings.position_embedding.weight"), persistent=False)
        layers = {"act_layer": GELUTanh, "norm_layer": LayerNorm}
        self.blocks = nn.Sequential(
            *(Block(_WIDTH, _HEADS, qkv_bias=True, **layers) for _ in range(_DEPTH))  # type: ignore[arg-type]
        )
        self.norm, self.head = nn.LayerNorm(_WIDTH, 1e-6), nn.Linear(_WIDTH, _WIDTH)
        last = _renamed(read, {"norm": "final_layer_norm", "head": "head"})
        self.load_state_dict(_blocks(read) | last)
        self.eval().requires_grad_(False)

    def forward(self, tokens: Tensor) -> Tensor:
        last = self.blocks(tokens + self.positions)[:, -1]
        return nn.functional.normalize(self.head(self.norm(last)))


def block_layers(trunk: nn.Module) -> dict[str, nn.Linear]:
    named = trunk.named_modules()
    return {n: e for n, e in named if n.startswith("blocks.") and isinstance(e, nn.Linear)}


def _reader(weights: Path, tower: str) -> Read:
    file = safe_open(weights, "pt")
    return lambda name: file.get_tensor(f"{tower}.{name}")


def _renamed(read: Read, names: dict[str, str]) -> dict[str, Tensor]:
    return {f"{new}.{p}": read(f"{old}.{p}") for new, old in names.items() for p in _PARTS}


def _blocks(read: Read) -> dict[str, Tensor]:
    """From the layout of `transformers` to timm's."""
    state: dict[str, Tensor] = {}
    for index in range(_DEPTH):
        old, new = f"encoder.layers.{index}", f"blocks.{index}"
        state |= _renamed(read, {f"{new}.{n}": f"{old}.{o}" for n, o in _BLOCK_NAMES.items()})
        for part in _PARTS:
            state[f"{new}.attn.qkv.{part}"] = torch.cat(
                [read(f"{old}.self_attn.{each}_proj.{part}") for each in "qkv"]
            )
    return state
