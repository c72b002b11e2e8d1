"""Starting a backbone on a device. Each runtime's libraries are loaded only when it is used."""

from functools import partial
from pathlib import Path
from typing import Protocol

from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.runtimes.batching import Batching
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.progress import SILENT, Reporter


class Running(Protocol):
    """Safe on any thread."""

    @property
    def batch(self) -> int: ...

    def embed(self, pixels: Array) -> Array: ...

    def embed_at_once(self, pixels: Array) -> Array: ...


def start(
    backbone: Backbone, device: str, model_folder: Path | None, reporter: Reporter
) -> Running:
    if device == "cpu":
        from fsl_desktop.embedding.runtimes.cpu import CpuRuntime, prepared_graph

        graph = partial(prepared_graph, backbone, model_folder)
        return CpuRuntime(graph(reporter), again=partial(graph, SILENT))
    if device == "webgpu":
        from fsl_desktop.embedding.runtimes.webgpu import WebGpuRuntime

        return Batching(WebGpuRuntime(backbone, model_folder, reporter))
    from fsl_desktop.embedding.runtimes.gpu import GpuRuntime

    return Batching(GpuRuntime.load(backbone, device, model_folder, reporter))
