"""`Backbone.frame` as an ONNX graph.

It follows Pillow's bicubic filter to the last level. ONNX's own Resize is off by one here and
there, and the 8-bit network turns that into another label for one image in sixty.
"""

import numpy as np
import onnx
from onnx import parser

from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.media.framing import LEAST_PATCHES, MOST_KEPT_ASPECT, PATCH_SIDE, Region, margin_of

_ONE = float(2**22)  # Pillow's weights are whole multiples of its inverse
_DOUBLE, _UINT8 = onnx.TensorProto.DOUBLE, onnx.TensorProto.UINT8


def _length(name: str, axis: int) -> str:
    return f"""
        @count = Gather(shape, axis{axis})
        @side = Cast<to = {_DOUBLE}>(@count)
        @length = Mul(@side, reach{axis})""".replace("@", f"{name}_")


def _weights(name: str, axis: int, other: str) -> str:
    """(size, the picture's side on that axis): each pixel's share in each result."""
    return f"""
        @start = Mul(@side, near{axis})
        @aspect = Div(@length, {other}_length)
        @kept = Clip(@aspect, one, most_kept)
        @even_step = Div(@length, @size)
        @inner_step = Div(@even_step, @kept)
        @saved = Sub(@even_step, @inner_step)
        @extra = Mul(@saved, margin_gain)
        @extra_steps = Mul(in_margin, @extra)
        @step = Add(@extra_steps, @inner_step)
        @extra_offsets = Mul(margins_before, @extra)
        @results = Range(zero, @size, one)
        @column = Unsqueeze(@results, last)
        @middles = Add(@column, half)
        @inner_offsets = Mul(@middles, @inner_step)
        @offsets = Add(@inner_offsets, @extra_offsets)
        @centres = Add(@offsets, @start)
        @indices = Range(zero, @side, one)
        @places = Add(@indices, half)
        @gaps = Sub(@places, @centres)
        @width = Max(@step, one)
        @signed = Div(@gaps, @width)
        @x = Abs(@signed)
        @xx = Mul(@x, @x)
        @a = Mul(@x, three_halves)
        @b = Sub(@a, five_halves)
        @c = Mul(@b, @xx)
        @inner = Add(@c, one)
        @d = Min(@x, two)
        @e = Sub(two, @d)
        @f = Sub(one, @d)
        @g = Mul(@e, @e)
        @h = Mul(@g, @f)
        @outer = Mul(@h, half)
        @is_inner = Less(@x, one)
        @cubic = Where(@is_inner, @inner, @outer)
        @sum = ReduceSum(@cubic, last)
        @shares = Div(@cubic, @sum)
        @scaled = Mul(@shares, whole)
        @rounded = Round(@scaled)
        {name} = Div(@rounded, whole)""".replace("@", f"{name}_")


def _pass(name: str, left: str, right: str) -> str:
    """Pillow rounds to whole levels after each of its two passes."""
    return f"""
        {name}_exact = MatMul({left}, {right})
        {name}_raised = Add({name}_exact, half)
        {name}_rounded = Floor({name}_raised)
        {name} = Clip({name}_rounded, zero, white)"""


_LONG_SIDE_FIRST = "is_tall = Greater(down_length, sideways_length)"
# It begins with the rows where it drops over twice as many of them as of the columns.
_PILLOWS_ORDER = """
    fewer_rows = Sub(down_side, down_size)
    fewer_columns = Sub(sideways_side, sideways_size)
    doubled = Mul(fewer_columns, two)
    rival = Max(doubled, zero)
    is_tall = Greater(fewer_rows, rival)"""
_SQUARE = """
    down_size = Identity(size)
    sideways_size = Identity(size)"""
_IN_PATCHES = """
    shorter = Min(down_length, sideways_length)
    longer = Max(down_length, sideways_length)
    stretched = Mul(patches, shorter)
    squared = Div(stretched, longer)
    root = Sqrt(squared)
    nearest = Round(root)
    few = Max(nearest, least_patches)
    share = Div(patches, few)
    many = Floor(share)
    is_upright = Less(sideways_length, down_length)
    rows = Where(is_upright, many, few)
    columns = Where(is_upright, few, many)
    down_size = Mul(rows, patch_side)
    sideways_size = Mul(columns, patch_side)"""


def framing_graph(
    backbone: Backbone, region: Region, ir_version: int, opset: int
) -> onnx.ModelProto:
    size, keeps_shape = backbone.size, backbone.keeps_shape and not backbone.is_close
    margin, middles = margin_of(size), np.arange(size if keeps_shape else 1) + 0.5
    columns = {
        "in_margin": np.abs(middles - size / 2) > size / 2 - margin,
        "margins_before": middles - (middles - margin).clip(0, size - 2 * margin),
    }
    sides = "high, wide" if backbone.is_close else f"{size}, {size}"
    numbers = {
        "zero": 0,
        "half": 0.5,
        "one": 1,
        "three_halves": 1.5,
        "two": 2,
        "five_halves": 2.5,
        "white": 255,
        "whole": _ONE,
        "most_kept": MOST_KEPT_ASPECT if keeps_shape else 1,
        "margin_gain": size / (2 * margin),
        "near0": region.top,
        "near1": region.left,
        "reach0": region.bottom - region.top,
        "reach1": region.right - region.left,
    }
    if backbone.is_close:
        patches = (size // PATCH_SIDE) ** 2
        numbers |= {"patches": patches, "least_patches": LEAST_PATCHES, "patch_side": PATCH_SIDE}
    else:
        numbers["size"] = size
    tensors = {name: f"double {{{value:.15f}}}" for name, value in numbers.items()}
    tensors |= {"axis0": "int64 {0}", "axis1": "int64 {1}"}
    tensors |= {"first": "int64[1] {0}", "last": "int64[1] {1}"}
    for name, values in columns.items():
        tensors[name] = f"double[{len(values)}, 1] {{{', '.join(f'{e:.1f}' for e in values)}}}"
    # As nodes, since `compose.add_prefix` does not rename initializers inside the branches.
    constants = "\n".join(f"{name} = Constant<value = {e}>()" for name, e in tensors.items())
    return parser.parse_model(f"""
        <ir_version: {ir_version}, opset_import: ["" : {opset}]>
        framing (uint8[height, width, 3] image) => (uint8[1, {sides}, 3] framed)
        {{
            {constants}
            shape = Shape(image)
            {_length("down", 0)}
            {_length("sideways", 1)}
            {_IN_PATCHES if backbone.is_close else _SQUARE}
            {_weights("down", 0, "sideways")}
            {_weights("sideways", 1, "down")}
            across = Transpose(sideways)
            planes = Transpose<perm = [2, 0, 1]>(image)
            levels = Cast<to = {_DOUBLE}>(planes)
            {_LONG_SIDE_FIRST if keeps_shape else _PILLOWS_ORDER}
            squeezed = If(is_tall) <
                then_branch = tall () => (double[3, {sides}] tall_result) {{
                    {_pass("low", "down", "levels")}
                    {_pass("tall_result", "low", "across")}
                }},
                else_branch = wide () => (double[3, {sides}] wide_result) {{
                    {_pass("narrow", "levels", "across")}
                    {_pass("wide_result", "down", "narrow")}
                }}>
            bytes = Cast<to = {_UINT8}>(squeezed)
            picture = Transpose<perm = [1, 2, 0]>(bytes)
            framed = Unsqueeze(picture, first)
        }}""")
