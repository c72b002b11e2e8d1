"""Preparing a transformer's linear layers for inputs that are rounded to 8 bits with one scale.

Loud channels hand some of their size to the weights (Xiao et al. 2023).
"""

import re
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from fsl_desktop.embedding.networks.siglip import block_layers

# Whose last outputs each layer is a weighted sum of. The last third of `qkv` is the values.
_SOURCES = {"attn.qkv": "norm1", "attn.proj": "attn.qkv", "mlp.fc1": "norm2"}


@torch.no_grad()
def channel_sizes(model: nn.Module, run: Callable[[], object]) -> Tensor:
    """Of all the blocks' linear layers' inputs while `run` runs, each token counting alike."""
    layers, squares = block_layers(model).values(), dict[nn.Module, Tensor]()

    def note(layer: nn.Module, inputs: Sequence[Tensor]) -> None:
        shares = functional.normalize(inputs[0], dim=2).square().mean((0, 1))
        squares[layer] = squares.get(layer, 0) + shares

    hooks = [each.register_forward_pre_hook(note) for each in layers]
    run()
    for hook in hooks:
        hook.remove()
    sizes = [squares[each].sqrt() for each in layers]
    return torch.cat([(each / each.mean()).clamp_min(0.1) for each in sizes])


@torch.no_grad()
def smooth(model: Any, gains: Tensor, with_loud_tokens: str) -> None:
    """Each input channel is divided by its gain, in the layer before it where that can be done.

    Only the layers whose names match the pattern take longer: they scale each token too. A pattern
    that matches a block's `qkv` must match its `proj`.
    """
    layers = block_layers(model)
    parts = gains.split([each.in_features for each in layers.values()])
    for (name, layer), gain in zip(layers.items(), parts, strict=True):
        _, place, kind = name.split(".", 2)
        if re.search(with_loud_tokens, name):
            model.set_submodule(name, _ScaledByToken(layer, gain))
        elif kind in _SOURCES:
            source = model.blocks[int(place)].get_submodule(_SOURCES[kind])
            layer.weight.mul_(gain)
            source.weight[-len(gain) :].transpose(0, -1).div_(gain)
            source.bias[-len(gain) :].div_(gain)


class _ScaledByToken(nn.Module):
    """A linear layer that brings each token to the same size, and back."""

    def __init__(self, linear: nn.Linear, gains: Tensor) -> None:
        super().__init__()
        self.damping, self.bias = nn.Buffer(1 / gains), linear.bias
        self.weight = nn.Buffer((linear.weight.detach() * gains).T.contiguous())

    def forward(self, tokens: Tensor) -> Tensor:
        damped = tokens * self.damping
        sizes = damped.abs().amax(-1, keepdim=True) + 1e-6
        return (damped / sizes) @ self.weight * sizes + self.bias
