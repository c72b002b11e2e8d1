"""An encoder for tests in which the model is not the subject."""

import re
import threading
from itertools import repeat

import numpy as np
from array_api_compat import array_namespace
from PIL import Image, ImageColor

from fsl_desktop.embedding.checkpoints import IMAGE_TEXT
from fsl_desktop.embedding.encoder import GpuFailed, Runtime
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.words.text_view import WIDTH
from fsl_desktop.support.arrays import as_float32, constant

DARK = 0.3  # taken off the pixels, so that colours point in different directions
_counting = threading.Lock()


class FakeEncoder:
    """A random projection of a small copy of the picture, which differs by device."""

    def __init__(self, backbone, device, gpu):
        self.key, self.size = f"fake{backbone.key}", backbone.size
        self.shape, self.batch = backbone.shape, 0
        self.frame, self.read = backbone.frame, 0
        self._device, self._gpu = device, gpu
        rng = np.random.default_rng(device == "cpu")
        self.projection = rng.standard_normal((7 * 7 * 3, self.shape.dimensions)) / 7

    def runtime(self, reporter):
        return Runtime(self._device, "fake")

    def load(self, reporter):
        self.batch = 1

    def embed(self, pictures, at_once=False):
        with _counting:
            self.read += len(pictures)
            if self._device != "cpu":
                self._gpu.pictures_left -= len(pictures)
                if self._gpu.pictures_left < 0:
                    raise GpuFailed("it was unplugged")
        grids = [[side // 14 for side in each.shape[:2]] for each in pictures]
        rows = [self.rows(each[None]) for each in pictures]
        return Embeddings.joined([*map(Embeddings.of_network, rows, repeat(self.shape), grids)])

    def rows(self, pixels):
        """As a network's, for one picture. The exporter can trace this."""
        xp, levels = array_namespace(pixels), as_float32(pixels[0]) / 255
        projection, (down, across) = constant(self.projection, levels), levels.shape[:2]
        by_rows, by_columns = (_shares(side, xp) for side in (down, across))
        cells = xp.permute_dims(
            by_rows @ xp.permute_dims(levels, (2, 0, 1)) @ by_columns.T, (1, 2, 0)
        )
        rows = (cells.reshape(1, -1) - DARK) @ projection
        if width := self.shape.patch_width:
            patches = levels.reshape(down // 14, 14, across // 14, 14, 3).mean((1, 3))
            rows = xp.concat([rows, (patches @ projection[:3, :width]).reshape(1, -1)], axis=1)
        return rows


def _shares(side, xp):
    """(7, side): each pixel's share in each of seven bands."""
    belongs = as_float32(xp.arange(side) * 7 // side == xp.arange(7)[:, None])
    return belongs / belongs.sum(1)[:, None]


class FakeImageText(FakeEncoder):
    """Its first view is the picture's mean colour, and it knows the names of colours."""

    asked = 0

    def rows(self, pixels):
        colour = _colour(as_float32(pixels[0]).mean((0, 1)), _PICTURES)
        others = super().rows(pixels)[:, WIDTH:]
        return array_namespace(pixels).concat([colour[None], others], axis=1)

    def embed_texts(self, texts, reporter):
        FakeImageText.asked += len(texts)
        named = ({*re.findall("[a-z]+", text.lower())} & {*ImageColor.colormap} for text in texts)
        colours = (np.float32(ImageColor.getrgb(min(each, default="grey"))) for each in named)
        return np.array([_colour(each, _TEXTS) for each in colours])


_PICTURES, _TEXTS = 3, 4


def _colour(rgb, side):
    """As in the real model, pictures and texts lie far apart, and a match has a cosine of 0.13."""
    hue = rgb - rgb.mean()
    rest = constant(0.92 * (np.arange(3, WIDTH) == side), rgb)
    return array_namespace(rgb).concat([hue / ((hue @ hue) ** 0.5 + 9) * 0.38, rest])


def swatches(folder, colours=("red", "lime", "blue"), each=8):
    """Noisy pictures of these colours, whose file names say nothing."""
    rng, found = np.random.default_rng(0), {colour: [] for colour in colours}
    folder.mkdir(exist_ok=True)
    for number, colour in enumerate(colours * each):
        pixels = rng.normal(ImageColor.getrgb(colour), 40, (8, 8, 3)).clip(0, 255).astype("uint8")
        Image.fromarray(pixels).resize((64, 64)).save(path := folder / f"{number:02}.jpg")
        found[colour].append(path)
    return found


class FakeComputer:
    """Makes fake encoders. Its GPU fails after so many pictures."""

    def __init__(self, pictures_left=10**9):
        self.pictures_left = pictures_left

    def __call__(self, backbone, hardware):
        kind = FakeImageText if backbone.base == IMAGE_TEXT else FakeEncoder
        encoder = kind(backbone, "cpu" if hardware.device == "cpu" else "cuda", self)
        encoder.hardware = hardware
        return encoder
