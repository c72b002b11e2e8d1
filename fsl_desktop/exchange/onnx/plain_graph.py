"""Building an ONNX graph of fixed shapes in which every tensor is float32, with four axes or more.

OpenCV 4 holds all tensors so, and misreads those of other kinds.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from fsl_desktop.support.arrays import Array

Shape = tuple[int, ...]
OPSET, _IR_VERSION = 13, 7
_STEEP = np.full((1, 1, 1, 1), 1e20, np.float32)
_INFINITE = 1e9  # a true infinity, times the 0 of a mask, would be no number


def padded(shape: Sequence[int]) -> Shape:
    return (1,) * (4 - len(shape)) + tuple(shape)


class PlainGraph:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def node(
        self, kind: str, inputs: Sequence["Value | Array"], shape: Shape, **settings: Any
    ) -> "Value":
        """An array is stored as it is, for a layer's weights or parameters."""
        names = [self._stored(e) if isinstance(e, np.ndarray) else e.name for e in inputs]
        name = f"{kind}{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [name], name, **settings))
        return Value(self, shape, name)

    def constant(self, values: Any) -> "Value":
        array = np.asarray(values, np.float32).clip(-_INFINITE, _INFINITE)
        return Value(self, padded(array.shape), known=array.reshape(padded(array.shape)))

    def model(self, inputs: Sequence["Value"], outputs: dict[str, "Value"]) -> onnx.ModelProto:
        ends = [helper.make_node("Identity", [e.name], [name], name) for name, e in outputs.items()]
        given, taken = (
            [
                helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, e.shape)
                for name, e in each
            ]
            for each in (((e.name, e) for e in inputs), outputs.items())
        )
        return helper.make_model(
            helper.make_graph([*self._nodes, *ends], "fsl", given, taken, self._constants),
            producer_name="fsl-desktop",
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid("", OPSET)],
        )

    def _stored(self, array: Array) -> str:
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return str(self._constants[-1].name)


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor. Its axes are counted from the last, as -1."""

    graph: PlainGraph
    shape: Shape
    name: str = ""
    known: Array | None = None  # of a constant, which has no name

    def apply(self, kind: str, *others: "Value | float") -> "Value":
        """An operator that works on each element."""
        values = [self, *(e if isinstance(e, Value) else self.graph.constant(e) for e in others)]
        shape = np.broadcast_shapes(*(each.shape for each in values))
        inputs = [e.reshaped((1,) * (len(shape) - len(e.shape)) + e.shape).given for e in values]
        if (
            kind == "Add"
            and self.name.startswith("MatMul")
            and isinstance(bias := inputs[1], np.ndarray)
        ):
            # OpenCV 5 joins the two, and then takes only a bias of one axis.
            inputs[1] = bias.ravel() if bias.size == bias.shape[-1] else bias
        return self.graph.node(kind, inputs, shape)

    def __add__(self, other: "Value | float") -> "Value":
        return self.apply("Add", other)

    def __sub__(self, other: "Value | float") -> "Value":
        return self.apply("Sub", other)

    def __mul__(self, other: "Value | float") -> "Value":
        return self.apply("Mul", other)

    def __matmul__(self, other: "Value") -> "Value":
        if self.known is not None:  # weights must come second
            return (other.swapped(-2) @ self.swapped(-2)).swapped(-2)
        batch = np.broadcast_shapes(self.shape[:-2], other.shape[:-2])
        second = other.given
        if other.known is not None and other.known.size == np.prod(other.shape[-2:]):
            second = other.known.reshape(other.shape[-2:])
        return self.graph.node("MatMul", [self, second], (*batch, self.shape[-2], other.shape[-1]))

    @property
    def given(self) -> "Value | Array":
        return self if self.known is None else self.known

    def is_positive(self) -> "Value":
        """1 or 0."""
        return self.graph.node("Mul", [self, _STEEP], self.shape).clipped(0, 1)

    def is_zero(self) -> "Value":
        return self.apply("Abs").is_positive().negated()

    def negated(self) -> "Value":
        """Of 1 and 0."""
        return self * -1 + 1

    def clipped(self, least: float, most: float) -> "Value":
        limits = [np.array(each, np.float32) for each in (least, most)]
        return self.graph.node("Clip", [self, *limits], self.shape)

    def reshaped(self, shape: Sequence[int]) -> "Value":
        if (shape := padded(shape)) == self.shape:
            return self
        if self.known is not None:
            return self.graph.constant(self.known.reshape(shape))
        return self.graph.node("Reshape", [self, np.array(shape, np.int64)], shape)

    def transposed(self, order: Sequence[int]) -> "Value":
        if self.known is not None:
            return self.graph.constant(self.known.transpose(order))
        shape, long = tuple(self.shape[e] for e in order), [e for e in order if self.shape[e] > 1]
        if long == sorted(long):
            return self.reshaped(shape)
        return self.graph.node("Transpose", [self], shape, perm=order)

    def swapped(self, axis: int) -> "Value":
        """With the last."""
        order = [*range(len(self.shape))]
        order[axis], order[-1] = order[-1], order[axis]
        return self.transposed(order)

    def sliced(self, axis: int, start: int, stop: int) -> "Value":
        start, stop, _ = slice(start, stop).indices((shape := [*self.shape])[axis])
        shape[axis] = stop - start
        limits = [np.array([each], np.int64) for each in (start, stop, len(shape) + axis)]
        return self.graph.node("Slice", [self, *limits], tuple(shape))

    def reduced(self, kind: str, axes: Sequence[int] = (-1,)) -> "Value":
        """The axes stay, with a length of 1."""
        places = sorted(len(self.shape) + each for each in axes if self.shape[each] > 1)
        shape = tuple(1 if at in places else each for at, each in enumerate(self.shape))
        if not places:
            return self
        if kind == "ReduceSum":
            return self.graph.node(kind, [self, np.array(places, np.int64)], shape, keepdims=1)
        return self.graph.node(kind, [self], shape, axes=places, keepdims=1)

    def joined(self, others: Sequence["Value"], axis: int) -> "Value":
        shape = [*self.shape]
        shape[axis] += sum(each.shape[axis] for each in others)
        inputs = [each.given for each in (self, *others)]
        return self.graph.node("Concat", inputs, tuple(shape), axis=len(shape) + axis)
