"""The GPU runtime: the network in torch, in half precision and in batches."""

from pathlib import Path

import numpy as np
import torch

from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.devices import exclusive
from fsl_desktop.embedding.model_files import fetch
from fsl_desktop.embedding.networks.network import AnyNetwork, build
from fsl_desktop.embedding.runtimes.batching import MOST_BATCH
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.progress import Reporter

_PIXELS_A_BATCH = 128 * 154**2


def batch_for(backbone: Backbone) -> int:
    return max(2, min(MOST_BATCH, _PIXELS_A_BATCH // backbone.size**2))


class GpuRuntime:
    """Raises RuntimeError where the device cannot embed even one picture."""

    def __init__(self, network: AnyNetwork, device: str, batch: int) -> None:
        with exclusive(device):
            self._network = network.to(device)
            self._network.trunk.half()  # pooling stays in float32, where squares cannot overflow
        self._device = device
        self.batch = batch

    @classmethod
    def load(
        cls, backbone: Backbone, device: str, model_folder: Path | None, reporter: Reporter
    ) -> "GpuRuntime":
        network = build(backbone, fetch(backbone.base, model_folder, reporter))
        return cls(network, device, batch_for(backbone))

    def embed(self, pixels: Array) -> Array:
        """(n, size, size, 3) uint8 to (n, dimensions)."""
        parts = []
        with exclusive(self._device), torch.inference_mode():
            while len(pixels):
                batch = torch.tensor(pixels[: self.batch])
                try:
                    parts.append(self._network(batch.to(self._device)).cpu().numpy())
                    pixels = pixels[len(batch) :]
                except RuntimeError as error:
                    # MPS has no class for this error, only the words.
                    if "out of memory" not in str(error) or len(batch) == 1:
                        raise
                    self.batch = len(batch) // 2
        embeddings = np.concatenate(parts)
        if not np.isfinite(embeddings).all():
            raise RuntimeError("the model overflows in half precision")
        return embeddings
