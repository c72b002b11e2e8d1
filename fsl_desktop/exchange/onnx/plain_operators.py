"""Rewriting a graph of fixed shapes in the few operators that OpenCV 4 runs rightly.

It has no integers or truth values. So comparing, choosing, sorting and indexing become arithmetic
on masks of 0 and 1.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

from fsl_desktop.embedding.runtimes.onnx_session import on_cpu
from fsl_desktop.errors import FslError
from fsl_desktop.exchange.onnx.plain_graph import PlainGraph, Shape, Value, padded
from fsl_desktop.support.arrays import Array

_AS_THEY_ARE = "Add Sub Mul Min Max Abs Exp Log Sqrt Erf Tanh Sigmoid Relu Floor"
_RESHAPING = ("Reshape", "Squeeze", "Unsqueeze", "Flatten", "Identity")
_REDUCING = ("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin")
_ON_PICTURES = {
    "Conv": ("kernel_shape", "strides", "pads", "group"),
    "MaxPool": ("kernel_shape", "strides", "pads"),
    "AveragePool": ("kernel_shape", "strides", "pads"),
}
_ELEMENTWISE: dict[str, Callable[..., Value]] = {
    "Neg": lambda x: x * -1,
    "Not": Value.negated,
    "And": Value.__mul__,
    "Or": lambda a, b: a.apply("Max", b),
    "Greater": lambda a, b: (a - b).is_positive(),
    "Less": lambda a, b: (b - a).is_positive(),
    "GreaterOrEqual": lambda a, b: (b - a).is_positive().negated(),
    "LessOrEqual": lambda a, b: (a - b).is_positive().negated(),
    "Equal": lambda a, b: (a - b).is_zero(),
    "Where": lambda mask, a, b: mask * a + mask.negated() * b,
    "Mod": lambda a, b: a - a.apply("Div", b).apply("Floor") * b,
    "Reciprocal": lambda x: x.graph.constant(1).apply("Div", x),
}


def with_plain_operators(model: onnx.ModelProto) -> onnx.ModelProto:
    return _Rewriting(model).result()


class _Node:
    """One of the original's, with its inputs as they have been rewritten."""

    def __init__(self, node: onnx.NodeProto, rewriting: "_Rewriting") -> None:
        self.kind, self.names = node.op_type, [*node.input]
        self.settings: dict[str, Any] = {
            e.name: helper.get_attribute_value(e) for e in node.attribute
        }
        self.inputs = [rewriting.value(name) for name in node.input if name]
        self.x, self.rank = self.inputs[0], len(rewriting.shapes[node.input[0]])
        self.shapes: list[Shape] = [rewriting.shapes[name] for name in node.output]
        self.input_shapes = [rewriting.shapes[name] for name in node.input if name]
        self.is_whole = rewriting.types[node.output[0]] == TensorProto.INT64
        self._known = rewriting.known

    def parameter(self, place: int, default: Any = None) -> Any:
        """An input that is a constant."""
        name = self.names[place] if place < len(self.names) else ""
        return self._known[name].tolist() if name else default

    def from_last(self, axis: int) -> int:
        return axis % self.rank - self.rank

    def axis(self, default: int) -> int:
        return self.from_last(self.settings.get("axis", default))


class _Rewriting:
    def __init__(self, model: onnx.ModelProto) -> None:
        self._model, self._graph, graph = model, PlainGraph(), model.graph
        self.known: dict[str, Array] = {e.name: numpy_helper.to_array(e) for e in graph.initializer}
        tensors = {
            e.name: e.type.tensor_type for e in (*graph.input, *graph.value_info, *graph.output)
        }
        self.types = {name: each.elem_type for name, each in tensors.items()}
        self.shapes: dict[str, Shape] = {
            n: tuple(d.dim_value for d in e.shape.dim) for n, e in tensors.items()
        }
        self.shapes |= {name: each.shape for name, each in self.known.items()}
        self._inputs = [
            Value(self._graph, padded(self.shapes[e.name]), e.name) for e in graph.input
        ]
        self._values = {each.name: each for each in self._inputs}

    def value(self, name: str) -> Value:
        return self._values.get(name) or self._graph.constant(self.known[name])

    def result(self) -> onnx.ModelProto:
        for node in self._model.graph.node:
            if all(name in self.known for name in node.input if name):
                self.known |= zip(node.output, self._computed(node), strict=True)
                continue
            for name, value in zip(node.output, _rewritten(_Node(node, self)), strict=True):
                self._values[name] = value.reshaped(self.shapes[name])
        outputs = {each.name: self.value(each.name) for each in self._model.graph.output}
        return self._graph.model(self._inputs, outputs)

    def _computed(self, node: onnx.NodeProto) -> list[Array]:
        """The exporter leaves large constants unfolded."""
        given = [numpy_helper.from_array(self.known[e], e) for e in {*node.input} - {""}]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output]
        alone = helper.make_model(
            helper.make_graph([node], "constant", [], outputs, given),
            ir_version=self._model.ir_version,
            opset_imports=self._model.opset_import,
        )
        return list(on_cpu(alone.SerializeToString(), threads=1).run(None, {}))


def _rewritten(node: _Node) -> Sequence[Value]:
    """Each output, in any shape that has its elements in their order."""
    kind, x = node.kind, node.x
    if kind in _RESHAPING:
        return [x]
    if kind in _AS_THEY_ARE.split():
        return [x.apply(kind, *node.inputs[1:])]
    if kind in _ELEMENTWISE:
        return [_ELEMENTWISE[kind](*node.inputs)]
    if kind in (*_REDUCING, "ReduceL2"):
        axes = [*map(node.from_last, node.parameter(1) or range(node.rank))]
        is_plain = kind in _REDUCING
        return [
            x.reduced(kind, axes) if is_plain else (x * x).reduced("ReduceSum", axes).apply("Sqrt")
        ]
    if kind in _ON_PICTURES:
        settings = {name: e for name, e in node.settings.items() if name in _ON_PICTURES[kind]}
        weights = [np.float32(node.parameter(at)) for at in range(1, len(node.inputs))]
        return [x.graph.node(kind, [x, *map(np.asarray, weights)], node.shapes[0], **settings)]
    if kind not in _RULES:
        raise FslError(f"This model uses the operator {kind}, which OpenCV 4 cannot run.")
    found = _RULES[kind](node)
    return [found] if isinstance(found, Value) else found


def _cast(node: _Node) -> Value:
    """Whatever is made an integer is whole already."""
    return node.x.is_zero().negated() if node.settings["to"] == TensorProto.BOOL else node.x


def _div(node: _Node) -> Value:
    """OpenCV crashes where it takes a division by a constant for the start of a GELU."""
    x, divisor = node.inputs
    if node.is_whole:
        return x.apply("Div", divisor).apply("Floor")
    return (
        x.apply("Div", divisor)
        if divisor.known is None
        else x * x.graph.constant(1 / divisor.known)
    )


def _pow(node: _Node) -> Value:
    return node.x * node.x if node.parameter(1) == 2 else node.x.apply("Pow", node.inputs[1])


def _clip(node: _Node) -> Value:
    limit = float(np.finfo(np.float32).max)
    return node.x.clipped(node.parameter(1, -limit), node.parameter(2, limit))


def _transpose(node: _Node) -> Value:
    added = len(node.x.shape) - node.rank
    return node.x.transposed([*range(added), *(added + each for each in node.settings["perm"])])


def _slice(node: _Node) -> Value:
    x, starts = node.x, node.parameter(1)
    assert {*node.parameter(4, [1])} == {1}
    axes = node.parameter(3, range(len(starts)))
    for axis, start, stop in zip(axes, starts, node.parameter(2), strict=True):
        x = x.sliced(node.from_last(axis), start, stop)
    return x


def _split(node: _Node) -> list[Value]:
    axis = node.axis(0)
    ends = np.cumsum([0, *(each[axis] for each in node.shapes)]).tolist()
    return [node.x.sliced(axis, *ends[at : at + 2]) for at in range(len(node.shapes))]


def _tile(node: _Node) -> Value:
    x = node.x
    for axis, count in enumerate(node.parameter(1)):
        x = x.joined([x] * (count - 1), node.from_last(axis)) if count > 1 else x
    return x


def _matmul(node: _Node) -> Value:
    first, second = node.inputs
    return first @ (second.swapped(-2) if len(node.input_shapes[1]) == 1 else second)


def _gemm(node: _Node) -> Value:
    assert node.settings.get("alpha", 1) == node.settings.get("beta", 1) == 1
    pairs = zip(node.inputs, ("transA", "transB"), strict=False)
    first, second = (e.swapped(-2) if node.settings.get(name) else e for e, name in pairs)
    return first @ second + node.inputs[2] if len(node.inputs) > 2 else first @ second


def _softmax(node: _Node) -> Value:
    x = node.x.swapped(axis := node.axis(-1))
    return x.graph.node("Softmax", [x], x.shape, axis=len(x.shape) - 1).swapped(axis)


def _layer_normalization(node: _Node) -> Value:
    centred = node.x - node.x.reduced("ReduceMean", axes := range(node.axis(-1), 0))
    variance = (centred * centred).reduced("ReduceMean", axes) + node.settings["epsilon"]
    scaled = centred.apply("Div", variance.apply("Sqrt")) * node.inputs[1]
    return scaled + node.inputs[2] if len(node.inputs) > 2 else scaled


def _resize(node: _Node) -> Value:
    x, mode = node.x, {b"linear": "bilinear", b"cubic": "bicubic"}[node.settings["mode"]]
    for axis in (-1, -2):
        each_line = torch.eye(x.shape[axis])[None, None]
        size = x.shape[axis], node.shapes[0][axis]
        weights = torch.nn.functional.interpolate(each_line, size, mode=mode).numpy()
        x = (x.swapped(axis) @ x.graph.constant(weights)).swapped(axis)
    return x


def _cumulative_sum(node: _Node) -> Value:
    x = node.x.swapped(axis := node.from_last(node.parameter(1)))
    return (x @ x.graph.constant(np.tri(x.shape[-1]).T)).swapped(axis)


def _places(x: Value) -> Value:
    return x.graph.constant(np.arange(x.shape[-1]))


def _extreme_place(node: _Node) -> Value:
    """The first, where several are equal."""
    x = (node.x * (1 if node.kind == "ArgMax" else -1)).swapped(axis := node.axis(0))
    is_behind = (x.reduced("ReduceMax") - x).is_positive()
    return (is_behind * x.shape[-1] + _places(x)).reduced("ReduceMin").swapped(axis)


def _rows(x: Value, axis: int) -> tuple[Value, Shape]:
    """(rows, 1, that axis), and the shape that the rows had."""
    x = x.swapped(axis)
    return x.reshaped((int(np.prod(x.shape[:-1])), 1, x.shape[-1])), x.shape[:-1]


def _picked(values: Value, masks: Value, rows: Shape, axis: int) -> Value:
    """`masks` is (rows, wanted, all), with one 1 along its last axis."""
    return (masks * values).reduced("ReduceSum").reshaped((*rows, masks.shape[-2])).swapped(axis)


def _top(node: _Node) -> list[Value]:
    """An element's rank is the number of those that come before it."""
    (x, rows), constant = _rows(node.x, axis := node.axis(-1)), node.x.graph.constant
    lead = (x - x.swapped(-2)) * (1 if node.settings.get("largest", 1) else -1)
    is_before = lead.is_positive() + lead.is_zero() * constant(np.tri(x.shape[-1], k=-1))
    ranks = is_before.reduced("ReduceSum").swapped(-2)
    masks = (ranks - constant(np.arange(node.parameter(1)[0])[:, None])).is_zero()
    return [_picked(each, masks, rows, axis) for each in (x, _places(x))]


def _gather_elements(node: _Node) -> Value:
    (x, rows), (places, _) = (_rows(each, node.axis(0)) for each in node.inputs)
    return _picked(x, _masks(places.swapped(-2), x.shape[-1]), rows, node.axis(0))


def _masks(places: Value, count: int) -> Value:
    """From a column of places."""
    if places.known is not None:
        return places.graph.constant(places.known % count == np.arange(count))
    return (places - places.graph.constant(np.arange(count))).is_zero()


def _gather(node: _Node) -> Value:
    """GatherND is that along the first axis, where its places have one number each."""
    x, places, axis = node.x, node.inputs[1], node.axis(0)
    assert node.kind == "Gather" or node.input_shapes[1][-1] == 1
    if places.known is not None and places.known.size == 1:
        start = int(places.known.item()) % x.shape[axis]
        return x.sliced(axis, start, start + 1)
    before, count = int(np.prod(x.shape[:axis])), x.shape[axis]
    masks = _masks(places.reshaped((int(np.prod(places.shape)), 1)), count)
    return masks @ x.reshaped((before, count, int(np.prod(x.shape)) // before // count))


_RULES: dict[str, Callable[[_Node], Value | list[Value]]] = {
    "ArgMax": _extreme_place,
    "ArgMin": _extreme_place,
    "Cast": _cast,
    "Clip": _clip,
    "Concat": lambda node: node.x.joined(node.inputs[1:], node.axis(0)),
    "CumSum": _cumulative_sum,
    "Div": _div,
    "Expand": lambda node: node.x + node.x.graph.constant(np.zeros(node.shapes[0])),
    "Gather": _gather,
    "GatherElements": _gather_elements,
    "GatherND": _gather,
    "Gemm": _gemm,
    "LayerNormalization": _layer_normalization,
    "MatMul": _matmul,
    "Pow": _pow,
    "Resize": _resize,
    "Slice": _slice,
    "Softmax": _softmax,
    "Split": _split,
    "Tile": _tile,
    "TopK": _top,
    "Transpose": _transpose,
}
