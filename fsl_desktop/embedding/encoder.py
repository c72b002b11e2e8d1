"""What turns framed pictures into embeddings, and the computer that it runs on."""

import itertools
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from PIL import Image

from fsl_desktop.embedding import device_trials, devices
from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.runtimes import starting
from fsl_desktop.embedding.runtimes.batching import MOST_BATCH
from fsl_desktop.errors import Cancelled, cause
from fsl_desktop.media.framing import PATCH_SIDE, Region
from fsl_desktop.methods.embeddings import Embeddings, EmbeddingShape
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.progress import SILENT, Progress, Reporter


class GpuFailed(Cancelled):
    """The work must start again on the CPU: what the GPU gave cannot be mixed with it."""


@dataclass(frozen=True)
class Hardware:
    """The choices that belong to a computer, not to a project."""

    device: str = "auto"
    model_folder: Path | None = None
    asks_over: float = math.inf  # bytes of the image-text model, before it downloads them
    runs_tower: bool = field(default=True, compare=False)  # for the automatic look, until it fails

    def after(self, failure: GpuFailed, notify: Callable[[str], None]) -> "Hardware":
        notify(f"The GPU failed ({str(failure)[:100]}), so the CPU takes over.")
        return replace(self, device="cpu")


class Runtime(NamedTuple):
    """One encoder's embeddings are comparable only within one of these."""

    device: str
    precision: str

    def __str__(self) -> str:
        return f"{self.device} {self.precision}"

    @property
    def threads(self) -> int:
        """That keep it busy, with a picture each. Most of a GPU's only wait for their batch."""
        return devices.core_count() + 2 * MOST_BATCH * (self.device != "cpu")


class Encoder(Protocol):
    """One model at one input size on one device. Safe on any thread.

    It knows nothing of files or of the cache. `runtime` and `load` can take long, so the window
    calls them on a worker. `load` and `embed` raise GpuFailed where the CPU could do better.
    """

    key: str  # changes with anything that changes the embeddings, but for the runtime
    size: int
    shape: EmbeddingShape

    @property
    def batch(self) -> int:
        """How many pictures it takes at once; 0 until it is loaded."""

    def runtime(self, reporter: Reporter) -> Runtime: ...

    def load(self, reporter: Reporter) -> None: ...

    def frame(self, image: Image.Image, region: Region) -> Array:
        """The picture as the model sees it: (height, width, 3) uint8."""

    def embed(self, pictures: Sequence[Array], at_once: bool = False) -> Embeddings:
        """Of framed pictures, in half precision. `at_once` gives one picture all the cores."""


@runtime_checkable
class WordEncoder(Encoder, Protocol):
    def embed_texts(self, texts: Sequence[str], reporter: Reporter) -> Array:
        """(n, width) of unit length, in the image-text view. With none, it gets ready."""


MakeEncoder = Callable[[Backbone, Hardware], Encoder]


class BackboneEncoder:
    """The encoder that runs a backbone's real network."""

    def __init__(self, backbone: Backbone, hardware: Hardware) -> None:
        self.key, self.size, self.shape = backbone.key, backbone.size, backbone.shape
        self._backbone, self._hardware = backbone, hardware
        self._device = ""
        self._network: starting.Running | None = None
        self._loading = threading.Lock()

    @property
    def batch(self) -> int:
        return self._network.batch if self._network else 0

    def runtime(self, reporter: Reporter) -> Runtime:
        if not self._device:
            wanted, folder = self._hardware.device, self._hardware.model_folder
            self._device = device_trials.choose(wanted, self._backbone, folder, reporter)
        return Runtime(self._device, devices.PRECISIONS[self._device])

    def load(self, reporter: Reporter) -> None:
        with self._loading, self._watching_gpu():
            if self._network is None:
                reporter.report(Progress("Loading the model"))
                device, folder = self.runtime(reporter).device, self._hardware.model_folder
                self._network = starting.start(self._backbone, device, folder, reporter)

    def frame(self, image: Image.Image, region: Region) -> Array:
        return self._backbone.frame(image, region)

    def embed(self, pictures: Sequence[Array], at_once: bool = False) -> Embeddings:
        self.load(SILENT)
        with self._watching_gpu():
            runs = itertools.groupby(pictures, np.shape)
            return Embeddings.joined([self._embed(np.stack([*run]), at_once) for _, run in runs])

    def outputs(self, pictures: Sequence[Array]) -> Array:
        """The network's rows, for pictures of one shape: the views, and then any patches."""
        self.load(SILENT)
        assert self._network
        with self._watching_gpu():
            return self._network.embed(np.stack(pictures))

    def _embed(self, pixels: Array, at_once: bool) -> Embeddings:
        assert self._network
        rows = self._network.embed_at_once(pixels) if at_once else self._network.embed(pixels)
        grid = [side // PATCH_SIDE for side in pixels.shape[1:3]]
        with devices.A_CORE if self.shape.patch_width and not at_once else nullcontext():
            return Embeddings.of_network(rows, self.shape, grid)

    @contextmanager
    def _watching_gpu(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            if self._device == "cpu":
                raise
            raise GpuFailed(cause(error)) from error
