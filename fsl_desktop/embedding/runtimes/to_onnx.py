"""Turning a torch module into the graph that the CPU runtime runs."""

import copy
import logging
import tempfile
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any

import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from timm.layers.attention import Attention
from timm.models.vision_transformer import Block
from torch import Tensor, nn

from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.checkpoints import IMAGE_TEXT
from fsl_desktop.embedding.networks.network import CloseNetwork, DinoTrunk, blank, build
from fsl_desktop.embedding.networks.siglip import TextTower, TowerWithHead, block_layers
from fsl_desktop.media.framing import PATCH_SIDE
from fsl_desktop.support.paths import using_temporary_folder

OPSET = 23
_WEBGPU_OPSET = 21  # its provider lacks the later attention operator
# By order: the first block's MLP and the third's last layer. In DINOv2 their inputs have outliers,
# and rounding them causes more error than all the other layers together.
_EXACT_LAYERS = (2, 3, 11)
_AFTER_BLOCKS = range(48, 60)  # of a tower: its pooling and its head
_EXACT_IN_TOWERS = {*range(3, 48, 4), *_AFTER_BLOCKS}  # and each MLP's last layer


def compile_backbone(backbone: Backbone, weights: Path | None) -> Iterator[bytes]:
    """For a helper process: exporting holds the GIL for seconds."""
    network = build(backbone, weights)
    exact: Container[int] = _EXACT_IN_TOWERS if backbone.base == IMAGE_TEXT else _EXACT_LAYERS
    if isinstance(network, TowerWithHead):
        _even_out(network.trunk, network.channel_sizes)
        _pack_blocks(network.trunk)
        exact = _AFTER_BLOCKS
    yield quantised(network, blank(backbone.size), exact)


def compile_for_webgpu(backbone: Backbone, weights: Path | None) -> Iterator[bytes]:
    """For a helper process. In float32, for any number of pictures."""
    network = build(backbone, weights)
    _fold_layer_scales(network)
    sample = blank(backbone.size).repeat(2, 1, 1, 1)
    yield _exported(
        network, sample, _WEBGPU_OPSET, {0: torch.export.Dim("pictures")}
    ).SerializeToString()


def _exported(
    module: nn.Module, sample: Tensor, opset: int, free: dict[int, Any]
) -> onnx.ModelProto:
    if isinstance(module, CloseNetwork):
        free = free | {
            axis: PATCH_SIDE * torch.export.Dim(f"patches_{axis}", min=2) for axis in (1, 2)
        }
    program = torch.onnx.export(
        module,
        (sample,),
        input_names=["pixels"],
        dynamic_shapes=[free] if free else None,
        opset_version=opset,
        verbose=False,
    )
    assert program
    return program.model_proto


def compile_text_tower(weights: Path, tokens: int) -> Iterator[bytes]:
    """For a helper process."""
    yield quantised(TextTower(weights), torch.zeros(1, tokens, IMAGE_TEXT.width), _EXACT_IN_TOWERS)


def quantised(module: nn.Module, sample: Tensor, exact: Container[int] = _EXACT_LAYERS) -> bytes:
    """The graph for one input like `sample`, with the trunk's linear layers in 8 bits."""
    module = copy.deepcopy(module).eval()
    _fold_layer_scales(module)
    _pack_attention(module)
    graph = _exported(module, sample, OPSET, {})
    del graph.graph.value_info[:]  # the exporter's notes of shapes trip the quantiser's inference
    # The quantiser recommends a pre-processing step, which the exporter has done already.
    logging.getLogger().addFilter(_is_not_advice)
    with using_temporary_folder(), tempfile.TemporaryDirectory() as scratch:
        target = Path(scratch, "quantised.onnx")
        quantize_dynamic(
            graph,
            target,
            op_types_to_quantize=["MatMul"],
            nodes_to_quantize=_linear_layers(graph, exact),
            per_channel=True,
            reduce_range=True,  # processors without VNNI overflow at the full range
            weight_type=QuantType.QInt8,
        )
        return target.read_bytes()


def _is_not_advice(record: logging.LogRecord) -> bool:
    return "pre-processing before quantization" not in record.getMessage()


def _linear_layers(graph: onnx.ModelProto, exact: Container[int]) -> list[str]:
    """The head's small products stay exact: rounding there would reach the embedding unsmoothed."""
    matrices = {
        each.name
        for each in graph.graph.initializer
        if len(each.dims) == 2 and min(each.dims) >= 64
    }
    names = [n.name for n in graph.graph.node if n.op_type == "MatMul" and n.input[1] in matrices]
    names = [name for place, name in enumerate(names) if place not in exact]
    return names or [""]  # an empty list would mean all of them


@torch.no_grad()
def _fold_layer_scales(module: nn.Module) -> None:
    for block in module.modules():
        if isinstance(block, Block):
            for name, layer in (("ls1", "attn.proj"), ("ls2", "mlp.fc2")):
                scale = getattr(getattr(block, name), "gamma", None)
                linear = block.get_submodule(layer)
                if scale is not None and isinstance(linear, nn.Linear) and linear.bias is not None:
                    linear.weight.mul_(scale[:, None])
                    linear.bias.mul_(scale)
                    setattr(block, name, nn.Identity())


class _EvenedLinear(nn.Module):
    """A linear layer whose input survives being rounded with one scale for all its numbers.

    Loud channels hand some of their size to the weights (Xiao et al. 2023), and each token is
    brought to the same size and back.
    """

    def __init__(self, linear: nn.Linear, channel_sizes: Tensor) -> None:
        super().__init__()
        gains = channel_sizes.sqrt()
        self.damping, self.bias = nn.Buffer(1 / gains), linear.bias
        self.weight = nn.Buffer((linear.weight.detach() * gains).T.contiguous())

    def forward(self, tokens: Tensor) -> Tensor:
        damped = tokens * self.damping
        sizes = damped.abs().amax(-1, keepdim=True) + 1e-6
        return (damped / sizes) @ self.weight * sizes + self.bias


def _even_out(trunk: nn.Module, channel_sizes: Tensor) -> None:
    layers = block_layers(trunk)
    parts = channel_sizes.split([each.in_features for each in layers.values()])
    for (name, layer), sizes in zip(layers.items(), parts, strict=True):
        trunk.set_submodule(name, _EvenedLinear(layer, sizes))


class _PackedAttention(nn.Module):
    """timm's attention without its copies: ONNX's operator parts the heads by itself."""

    def __init__(self, attention: Attention) -> None:
        super().__init__()
        self.qkv, self.proj, self.heads = attention.qkv, attention.proj, attention.num_heads

    def forward(self, tokens: Tensor, **_masks: object) -> Tensor:
        query, key, value = self.qkv(tokens).chunk(3, 2)
        mixed = torch.onnx.ops.attention(
            query, key, value, q_num_heads=self.heads, kv_num_heads=self.heads
        )[0]
        projected: Tensor = self.proj(mixed)
        return projected


def _pack_attention(module: nn.Module) -> None:
    for trunk in module.modules():
        if isinstance(trunk, DinoTrunk):
            _pack_blocks(trunk.model)


def _pack_blocks(model: Any) -> None:
    for block in model.blocks:
        block.attn = _PackedAttention(block.attn)
