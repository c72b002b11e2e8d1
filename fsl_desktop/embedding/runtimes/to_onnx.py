"""Turning a torch module into a graph for the CPU or for WebGPU."""

import copy
import logging
import tempfile
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from timm.models.vision_transformer import Block
from torch import Tensor, nn

from fsl_desktop.embedding.backbones import FULL, Backbone
from fsl_desktop.embedding.checkpoints import IMAGE_TEXT
from fsl_desktop.embedding.networks.network import CloseNetwork, DinoTrunk, blank, build
from fsl_desktop.embedding.networks.siglip import TextTower, TowerWithHead
from fsl_desktop.embedding.runtimes.attention import OneQueryPool, pack_attention
from fsl_desktop.embedding.runtimes.smoothing import channel_sizes, smooth
from fsl_desktop.embedding.runtimes.token_merging import merge_tokens
from fsl_desktop.media import drawn
from fsl_desktop.media.framing import PATCH_SIDE
from fsl_desktop.support.paths import using_temporary_folder

OPSET = 23
_WEBGPU_OPSET = 21  # its provider lacks the later attention operator
# Linear layers that stay in float, by place: each block has qkv, proj, fc1 and fc2.
_EXACT_LAYERS = (2, 3, 11)  # their inputs have outliers
_EXACT_WHEN_SMOOTHED = (1, 2)  # the patches of a plain ground, such as a page, all round one way
_AFTER_BLOCKS = range(48, 60)  # of a tower: its pooling and its head
_EXACT_IN_TOWERS = {*range(3, 48, 4), *_AFTER_BLOCKS}  # and each MLP's last layer
_LOUD_IN_DINO, _LOUD_IN_TOWER = r"\.[02]\.mlp\.fc2", r"\.[01]\.|fc2"


def compile_backbone(backbone: Backbone, weights: Path | None) -> Iterator[bytes]:
    """For a helper process: exporting holds the GIL for seconds."""
    yield for_cpu(build(backbone, weights), backbone)


def for_cpu(module: nn.Module, backbone: Backbone) -> bytes:
    """The graph of a backbone's network, or of its trunk alone."""
    module = copy.deepcopy(module).eval()
    _fold_layer_scales(module)
    exact: Container[int] = _EXACT_IN_TOWERS if backbone.base == IMAGE_TEXT else _EXACT_LAYERS
    if isinstance(module, TowerWithHead):
        smooth(module.trunk, module.channel_sizes.sqrt(), _LOUD_IN_TOWER)
        pack_attention(module.trunk)
        module.trunk.attn_pool = OneQueryPool(module.trunk.attn_pool)
        exact = _AFTER_BLOCKS
    for trunk in [each for each in module.modules() if isinstance(each, DinoTrunk)]:
        if backbone.look == FULL:  # the others' stored projects expect their own rounding
            smooth(trunk.model, _gains(trunk, backbone), _LOUD_IN_DINO)
            exact = _EXACT_WHEN_SMOOTHED
            for block in trunk.model.blocks:
                block.mlp.act = nn.GELU("tanh")  # nearly twice as fast, and within the rounding
        pack_attention(trunk.model)
        if not backbone.is_close:  # which needs each patch as it is
            merge_tokens(trunk.model, spares_clutter=backbone.look == FULL)
    return _quantised(module, blank(backbone.size), exact)


def _gains(trunk: DinoTrunk, backbone: Backbone) -> Tensor:
    """The fourth root of the channels' sizes, as more would round the weights too coarsely."""
    rng = np.random.default_rng(0)
    pixels = np.stack([backbone.frame(drawn.leaf(kind, rng)) for kind in drawn.KINDS])
    sizes = channel_sizes(trunk.model, lambda: trunk(torch.tensor(pixels)))
    return torch.exp2((2 * sizes.log2()).round() / 8)  # in steps, to be the same on any processor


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
    yield _quantised(TextTower(weights), torch.zeros(1, tokens, IMAGE_TEXT.width), _EXACT_IN_TOWERS)


def _quantised(module: nn.Module, sample: Tensor, exact: Container[int]) -> bytes:
    """The graph for one input like `sample`, with the trunk's linear layers in 8 bits."""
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
