"""An encoder for tests in which the model is not the subject."""

import re

import cv2
import numpy as np
from PIL import Image, ImageColor

from fsl_desktop.embedding.encoder import GpuFailed, Runtime
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.segments import Segments
from fsl_desktop.methods.words.text_view import TEXT_VIEW, WIDTH

DARK = 0.3  # taken off the pixels, so that colours point in different directions


class FakeEncoder:
    """A random projection of a small copy of the picture, which differs by device."""

    def __init__(self, backbone, device, gpu):
        self.key, self.size = f"fake{backbone.key}", backbone.size
        self.shape, self.batch = backbone.shape, 0
        self.frame = backbone.frame
        self._device, self._gpu = device, gpu
        rng = np.random.default_rng(device == "cpu")
        self.projection = rng.standard_normal((7 * 7 * 3, self.shape.dimensions)) / 7

    def runtime(self, reporter):
        return Runtime(self._device, "fake")

    def load(self, reporter):
        self.batch = 1

    def embed(self, pictures, at_once=False):
        if self._device != "cpu":
            self._gpu.pictures_left -= len(pictures)
            if self._gpu.pictures_left < 0:
                raise GpuFailed("it was unplugged")
        cells = np.array(
            [cv2.resize(e / 255, (7, 7), interpolation=cv2.INTER_AREA) for e in pictures]
        )
        matrix, segments = (cells.reshape(len(cells), -1) - DARK) @ self.projection, None
        if width := self.shape.patch_width:
            patches = np.tile(cells, (1, 2, 2, 1)) @ self.projection[:3, :width]
            segments = Segments.joined([Segments.of(each) for each in patches])
        return Embeddings(matrix.astype(np.float16), self.shape.views, segments)


class FakeImageText(FakeEncoder):
    """Its last view is the picture's mean colour, and it knows the names of colours."""

    asked = 0

    def embed(self, pictures, at_once=False):
        found = super().embed(pictures)
        found.view(TEXT_VIEW)[:] = [_colour(each.mean((0, 1)), _PICTURES) for each in pictures]
        return found

    def embed_texts(self, texts, reporter):
        FakeImageText.asked += len(texts)
        named = ({*re.findall("[a-z]+", text.lower())} & {*ImageColor.colormap} for text in texts)
        return np.array([_colour(ImageColor.getrgb(min(e, default="grey")), _TEXTS) for e in named])


_PICTURES, _TEXTS = 3, 4


def _colour(rgb, side):
    """As in the real model, pictures and texts lie far apart, and a match has a cosine of 0.13."""
    row = np.zeros(WIDTH, np.float32)
    row[:3] = (np.array(rgb) - np.mean(rgb)) / (np.linalg.norm(rgb - np.mean(rgb)) + 9) * 0.38
    row[side] = 0.92
    return row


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
        kind = FakeImageText if backbone.has_words else FakeEncoder
        return kind(backbone, "cpu" if hardware.device == "cpu" else "cuda", self)
