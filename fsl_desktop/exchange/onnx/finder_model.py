"""A project's model of objects as one ONNX file: a picture in, and its objects out."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import onnx
import torch
from onnx import compose, numpy_helper

from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.runtimes.to_onnx import OPSET
from fsl_desktop.exchange.onnx.joining import joined
from fsl_desktop.exchange.onnx.patch_graph import patch_graph
from fsl_desktop.methods.objects.fitting import Templates
from fsl_desktop.methods.objects.levels import Projection, patches_at
from fsl_desktop.methods.objects.naming import PLACES, Namer, described
from fsl_desktop.methods.objects.objectness import Objectness, scores_of
from fsl_desktop.methods.objects.scales import LEVELS, Scales

_PATCHES = [f"{each}_patches" for each in LEVELS]


class FinderParts(NamedTuple):
    backbone: Backbone
    network: bytes  # the graph that the CPU runtime runs
    scales: Scales
    projection: Projection
    decoder: bytes
    templates: Templates
    objectness: Objectness
    namer: Namer
    strictness: float
    unknown_above: float


class _Reducing(torch.nn.Module):
    def __init__(self, projection: Projection) -> None:
        super().__init__()
        self._projection = projection

    def forward(self, *levels: Any) -> list[Any]:
        return [self._projection(each).reshape(*each.shape[:2], -1) for each in levels]


class _Naming(torch.nn.Module):
    """The app's own forward pass, for the exporter to trace."""

    def __init__(self, parts: FinderParts) -> None:
        super().__init__()
        self._parts = parts

    def forward(
        self, image: Any, fine: Any, middle: Any, edges: Any, strengths: Any
    ) -> tuple[Any, ...]:
        """A stand-in for an object comes last, since ONNX cannot reshape what is empty."""
        parts, pad = self._parts, torch.nn.functional.pad
        edges = torch.cat([edges, torch.tensor([[0.0, 0, 1, 1]])])
        inside = [each[patches_at(edges, PLACES, *each.shape[:2])] for each in (fine, middle)]
        objects = described(edges, inside, (fine.shape[1], fine.shape[0]), parts.projection)
        strengths = pad(strengths, (0, 1), value=-1e3)
        scores = scores_of(strengths, objects, parts.templates)
        confidences: Any = parts.objectness.confidences(scores, objects)
        named: Any = parts.namer.name(objects, confidences)
        shares, novelty = named
        kept = torch.nonzero(confidences[:-1] >= parts.strictness)[:, 0]
        height, width = image.shape[:2]
        boxes = torch.stack([edges[:, at] * (height if at % 2 else width) for at in range(4)], 1)
        labels = torch.where(novelty > parts.unknown_above, -1, shares.argmax(1))
        return boxes[kept], labels[kept], (confidences * shares.amax(1))[kept]


def assemble(about: dict[str, str], *given: Any) -> Iterator[bytes]:
    """For a helper process. It takes `FinderParts`' fields, so the caller needs no torch."""
    parts = FinderParts(*given)
    width = parts.backbone.shape.patch_width
    patches = {
        name: torch.rand(*grid, width)
        for name, grid in zip(_PATCHES, [(22, 34), (11, 17), (6, 9)], strict=True)
    }
    image, edges = torch.zeros(50, 70, 3, dtype=torch.uint8), torch.rand(5, 2).repeat(1, 2) / 2
    proposals = {
        "decoder/edges": edges + torch.tensor([0, 0, 0.3, 0.3]),
        "decoder/strengths": torch.rand(5),
    }
    reducing = _traced(_Reducing(parts.projection), patches, [f"decoder/{e}" for e in LEVELS])
    outputs = ["boxes", "labels", "confidences"]
    finer = {name: patches[name] for name in _PATCHES[:2]}
    naming = _traced(_Naming(parts), {"image": image, **finer, **proposals}, outputs)
    network = onnx.load_from_string(parts.network)
    reading = patch_graph(parts.backbone, network, parts.scales)
    decoder = compose.add_prefix_graph(onnx.load_from_string(parts.decoder).graph, "decoder/")
    templates = parts.templates._asdict().items()
    decoder.initializer.extend(numpy_helper.from_array(e, f"decoder/{n}") for n, e in templates)
    yield joined([reading, reducing, decoder, naming], network.ir_version, about)


def _traced(
    module: torch.nn.Module, inputs: dict[str, torch.Tensor], outputs: list[str]
) -> onnx.GraphProto:
    """Its inner names get a prefix, so that they meet no other graph's."""
    free = torch.export.ShapesCollection()
    for each in inputs.values():
        free[each] = dict.fromkeys(range(2 if each.ndim == 3 else 1), torch.export.Dim.DYNAMIC)
    given = tuple(inputs.values())
    program = torch.onnx.export(
        module.eval(),
        given,
        input_names=[*inputs],
        output_names=outputs,
        dynamic_shapes=free.dynamic_shapes(module, given),
        opset_version=OPSET,
        verbose=False,
    )
    assert program
    graph, prefix = program.model_proto.graph, f"{type(module).__name__}/"
    for node in graph.node:
        node.name = prefix + node.name
        for names in (node.input, node.output):
            names[:] = [e if e in ("", *inputs, *outputs) else prefix + e for e in names]
    for constant in graph.initializer:
        constant.name = prefix + constant.name
    return graph
