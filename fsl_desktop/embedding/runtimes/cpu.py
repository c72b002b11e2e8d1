"""The CPU runtime: the network in ONNX Runtime, with 8-bit matrix products."""

from contextlib import closing
from pathlib import Path

import numpy as np
import onnxruntime

from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.cache.blobs import BlobCache
from fsl_desktop.embedding.download import fetch
from fsl_desktop.support import helper_process
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.paths import bundled
from fsl_desktop.support.progress import Progress, Reporter


class CpuRuntime:
    """Safe on several threads at once, which is how the cores are kept busy.

    It runs one picture a call: dynamic quantisation takes its scale from the whole input, so in a
    batch a picture's embedding would depend on the others.
    """

    batch = 1

    def __init__(self, graph: bytes) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def embed(self, pixels: Array) -> Array:
        """(n, size, size, 3) uint8 to (n, dimensions)."""
        return np.concatenate([self.outputs(picture)[0] for picture in pixels])

    def outputs(self, picture: Array) -> list[Array]:
        return list(self._session.run(None, {"pixels": picture[None]}))


def prepared_graph(backbone: Backbone, model_folder: Path | None, reporter: Reporter) -> bytes:
    if own := bundled(backbone.base.name, f"{backbone.key}.onnx"):
        return own.read_bytes()
    key = f"{backbone.key} onnx-int8"
    with closing(BlobCache("models")) as cache:
        graph = cache.get(key)
        if graph is None:
            weights = fetch(backbone.base, model_folder, reporter)
            reporter.report(Progress("Preparing the model for this computer (once only)"))
            job = "fsl_desktop.embedding.runtimes.to_onnx:compile_backbone"
            [graph] = helper_process.run(job, backbone, weights, check=reporter.check)
            cache.put(key, graph)
    return graph
