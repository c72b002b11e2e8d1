"""The WebGPU runtime, which reaches Direct3D 12, Metal and Vulkan.

It runs in a helper process, so that a driver that crashes or hangs takes nothing else with it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnxruntime

from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.model_files import fetch
from fsl_desktop.embedding.runtimes.cpu import compiled
from fsl_desktop.embedding.runtimes.onnx_session import session_options
from fsl_desktop.errors import DeviceMissing
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.helper_process import Helper, HelperLost
from fsl_desktop.support.progress import Reporter

_PIXELS_A_BATCH = 16 * 224**2
_PATIENCE = 120.0  # seconds; the first batch also compiles the shaders
_MISSING = (
    "GPU (WebGPU) is not available on this computer. "
    "Update the graphics driver, or choose another device."
)


class WebGpuRuntime:
    """Raises RuntimeError where the device fails, and DeviceMissing where there is none."""

    def __init__(self, backbone: Backbone, model_folder: Path | None, reporter: Reporter) -> None:
        graph = float_graph(backbone, model_folder, reporter)
        self.batch = max(2, min(32, _PIXELS_A_BATCH // backbone.size**2))
        self._helper = Helper(f"{__name__}:start", (graph,), stays=True)
        with _as_runtime_error():
            self._helper.reply(reporter.check, _PATIENCE)

    def embed(self, pixels: Array) -> Array:
        """(n, height, width, 3) uint8 to (n, dimensions)."""
        with _as_runtime_error():
            rows: Array = self._helper.ask(pixels, _PATIENCE)
        if not np.isfinite(rows).all():
            raise RuntimeError("it gave numbers that are not finite")
        return rows


def float_graph(backbone: Backbone, model_folder: Path | None, reporter: Reporter) -> bytes:
    return compiled(
        f"{backbone.key} onnx-float32",
        "compile_for_webgpu",
        lambda: (backbone, fetch(backbone.base, model_folder, reporter)),
        reporter,
    )


@contextmanager
def _as_runtime_error() -> Iterator[None]:
    try:
        yield
    except HelperLost as error:
        raise RuntimeError("its driver crashed or hung") from error


def look_for_device() -> Iterator[None]:
    """For a helper process. It tries a graph that takes no time to make."""
    from onnx import parser

    graph = '<ir_version: 10, opset_import: ["" : 21]> g (float[1] x) => (float[1] y) {y = Neg(x)}'
    start(parser.parse_model(graph).SerializeToString())
    yield None


def start(graph: bytes) -> Callable[[Array], Array]:
    """For a helper process."""
    try:
        import onnxruntime_ep_webgpu as plugin
    except ImportError as error:
        raise DeviceMissing(_MISSING) from error
    onnxruntime.register_execution_provider_library("webgpu", plugin.get_library_path())
    found = [each for each in onnxruntime.get_ep_devices() if each.ep_name == plugin.get_ep_name()]
    if not found:
        raise DeviceMissing(_MISSING)
    options = session_options(threads=1)
    options.add_provider_for_devices(found[:1], {})
    try:
        session = onnxruntime.InferenceSession(graph, options, enable_fallback=False)
    except Exception as error:
        if "adapter" in str(error).lower():
            raise DeviceMissing(_MISSING) from error
        raise
    return lambda pixels: session.run(None, {"pixels": pixels})[0]
