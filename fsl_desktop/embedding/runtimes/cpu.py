"""The CPU runtime: the network in ONNX Runtime, with 8-bit matrix products."""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.cache.blobs import BlobCache
from fsl_desktop.embedding.devices import PRECISIONS, core_count
from fsl_desktop.embedding.model_files import fetch
from fsl_desktop.embedding.runtimes.onnx_session import on_cpu
from fsl_desktop.support import helper_process
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.paths import bundled
from fsl_desktop.support.progress import Progress, Reporter

_MOST_THREADS = 4


class CpuRuntime:
    """Safe on several threads at once, which is how the cores are kept busy.

    It runs one picture a call: dynamic quantisation takes its scale from the whole input, so in a
    batch a picture's embedding would depend on the others.
    """

    batch = 1

    def __init__(self, graph: bytes, again: Callable[[], bytes] | None = None) -> None:
        """The graph is too large to keep, so `embed_at_once` gets it `again`."""
        self._again, self._session = again, on_cpu(graph, threads=1)

    @cached_property
    def _on_all_cores(self) -> Any:
        threads = min(core_count(), _MOST_THREADS)
        return on_cpu(self._again(), threads) if self._again else self._session

    def embed_at_once(self, pixels: Array) -> Array:
        """As `embed`, for one picture that a person is waiting for."""
        embedding: Array = self._on_all_cores.run(None, {"pixels": pixels})[0]
        return embedding

    def embed(self, pixels: Array) -> Array:
        """(n, size, size, 3) uint8 to (n, dimensions)."""
        return np.concatenate([self.outputs(picture)[0] for picture in pixels])

    def outputs(self, picture: Array) -> list[Array]:
        return list(self._session.run(None, {"pixels": picture[None]}))


def prepared_graph(backbone: Backbone, model_folder: Path | None, reporter: Reporter) -> bytes:
    if own := bundled(backbone.base.name, f"{backbone.key}.onnx"):
        return own.read_bytes()
    return compiled(
        f"{backbone.key} onnx-{PRECISIONS['cpu']}",
        "compile_backbone",
        lambda: (backbone, fetch(backbone.base, model_folder, reporter)),
        reporter,
    )


def compiled(
    key: str, job: str, arguments: Callable[[], Sequence[object]], reporter: Reporter
) -> bytes:
    """A graph from the cache, or else from this function of `to_onnx`."""
    with closing(BlobCache("models")) as cache:
        if (graph := cache.get(key)) is None:
            given, job = arguments(), f"fsl_desktop.embedding.runtimes.to_onnx:{job}"
            reporter.report(Progress("Preparing the model for this computer (once only)"))
            [graph] = helper_process.run(job, *given, check=reporter.check)
            cache.put(key, graph)
    return graph
