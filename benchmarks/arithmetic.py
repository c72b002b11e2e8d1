"""Each network's share of one core's arithmetic limit.

python benchmarks/arithmetic.py

The limit is the rate of large matrix products in the same runtime, in 8 bits and in float32. The
share is the time that a network's products would take at those rates, over the time that it takes.
"""

import json
import math
import tempfile
import timeit
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.runtimes.cpu import prepared_graph
from fsl_desktop.embedding.runtimes.onnx_session import on_cpu, session_options
from fsl_desktop.embedding.tower import trained_tower
from fsl_desktop.support.progress import SILENT

SIDE = 1536


def seconds(session, given):
    inputs = {session.get_inputs()[0].name: given}
    return min(timeit.repeat(lambda: session.run(None, inputs), number=1, repeat=8))


def best_rate(operator, kinds, given, weights):
    """Multiplications a second."""
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["" : 21]> g ({kinds[0]}[N, N] x) => ({kinds[1]}[N, N] y)'
        f"{{y = {operator}(x, w)}}"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((SIDE,) * 2, weights), "w"))
    return SIDE**3 / seconds(on_cpu(model.SerializeToString(), 1), np.ones((SIDE,) * 2, given))


def multiplications(graph, pixels):
    """In 8 bits, and in float32."""
    options, counts = session_options(1), np.zeros(2)
    with tempfile.TemporaryDirectory() as scratch:
        options.enable_profiling, options.profile_file_prefix = True, f"{scratch}/profile"
        (session := onnxruntime.InferenceSession(graph, options)).run(None, {"pixels": pixels})
        events = json.loads(Path(session.end_profiling()).read_bytes())
    for node in (each["args"] for each in events if each["cat"] == "Node"):
        kind = node["op_name"]
        if kind.endswith(("MatMul", "Gemm", "Attention", "Conv")):
            [given], [made] = (node[f"{e}_type_shape"][0].values() for e in ("input", "output"))
            depths = {
                "Attention": 2 * math.prod(given[:-1]),
                "Conv": math.prod(given) / math.prod(made[2:]),
            }
            counts[int("Quantize" not in kind)] += math.prod(made) * depths.get(kind, given[-1])
    return counts


def main():
    rates = [
        best_rate("MatMulInteger", ("uint8", "int32"), np.uint8, np.int8),
        best_rate("MatMul", ("float", "float"), np.float32, np.float32),
    ]
    print("billions a second, in 8 bits and in float32:", np.round(np.divide(rates, 1e9)))
    looks = {each: backbones.resolve(look=each) for each in ("quick", "full", "close")}
    for name, backbone in (looks | {"image tower": trained_tower()}).items():
        graph = prepared_graph(backbone, None, SILENT)
        pixels = np.random.default_rng(0).integers(256, size=(1, *[backbone.size] * 2, 3))
        counts = multiplications(graph, pixels := pixels.astype(np.uint8))
        taken = seconds(on_cpu(graph, 1), pixels)
        share = (counts / rates).sum() / taken
        print(f"{name}: {counts.sum() / 1e9:.1f} billion in {1000 * taken:.0f} ms, {share:.0%}")


if __name__ == "__main__":
    main()
