"""An encoder for tests in which the model is not the subject."""

import numpy as np

from fsl_desktop.embedding.encoder import GpuFailed, Runtime


class FakeEncoder:
    """A random projection of a small copy of the picture, which differs by device."""

    def __init__(self, backbone, device, gpu):
        self.key, self.size = f"fake{backbone.key}", backbone.size
        self.dimensions, self.batch = backbone.dimensions, 0
        self.frame = backbone.frame
        self._device, self._gpu = device, gpu
        rng = np.random.default_rng(device == "cpu")
        self._projection = rng.standard_normal((7 * 7 * 3, self.dimensions))

    def runtime(self, reporter):
        return Runtime(self._device, "fake")

    def load(self, reporter):
        self.batch = 1

    def embed(self, pictures):
        pixels = np.stack(pictures)
        if self._device != "cpu":
            self._gpu.pictures_left -= len(pixels)
            if self._gpu.pictures_left < 0:
                raise GpuFailed("it was unplugged")
        cells = pixels.reshape(len(pixels), 7, self.size // 7, 7, -1, 3).mean((2, 4)) / 255
        return (cells.reshape(len(pixels), -1) @ self._projection).astype(np.float16)


class FakeComputer:
    """Makes fake encoders. Its GPU fails after so many pictures."""

    def __init__(self, pictures_left=10**9):
        self.pictures_left = pictures_left

    def __call__(self, backbone, hardware):
        return FakeEncoder(backbone, "cpu" if hardware.device == "cpu" else "cuda", self)
