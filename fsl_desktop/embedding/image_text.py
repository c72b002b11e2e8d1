"""The encoder for a project with words: a backbone, and the image-text model beside it."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from fsl_desktop.embedding.backbones import IMAGE_TOWER, Backbone
from fsl_desktop.embedding.checkpoints import IMAGE_TEXT
from fsl_desktop.embedding.encoder import BackboneEncoder, Encoder, Hardware, Runtime
from fsl_desktop.embedding.model_files import missing_bytes
from fsl_desktop.embedding.text import TEXT_FILES, TextEncoder
from fsl_desktop.errors import DownloadNeeded
from fsl_desktop.media.framing import WHOLE, Region
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.formatting import byte_size
from fsl_desktop.support.progress import Reporter

_MOST_ASPECT = 4


class ImageTextEncoder:
    """The image tower's embedding is one more view, after the backbone's."""

    def __init__(self, backbone: Backbone, hardware: Hardware) -> None:
        assert backbone.wordless
        self.key, self.shape = backbone.key, backbone.shape
        self.size = max(backbone.size, IMAGE_TOWER.size)
        self._parts = [BackboneEncoder(each, hardware) for each in (backbone.wordless, IMAGE_TOWER)]
        self._hardware, self._text = hardware, TextEncoder(hardware.model_folder)

    @property
    def batch(self) -> int:
        return min(part.batch for part in self._parts)

    def runtime(self, reporter: Reporter) -> Runtime:
        runtime = self._parts[0].runtime(reporter)
        self._parts[1].use(runtime.device)
        return runtime

    def load(self, reporter: Reporter) -> None:
        if not self.batch:
            if self._hardware.asks_first and (
                size := missing_bytes(
                    IMAGE_TEXT, self._hardware.model_folder, IMAGE_TEXT.weights, *TEXT_FILES
                )
            ):
                raise DownloadNeeded(
                    f"Words need a download of {byte_size(size)} from huggingface.co. "
                    "It is done once, and they work offline afterwards."
                )
            self._text.prepare(reporter)
            self.runtime(reporter)
            for part in self._parts:
                part.load(reporter)

    def frame(self, image: Image.Image, region: Region) -> Array:
        """In the region's own shape, from which each network's input is made."""
        box = left, top, right, bottom = region.box(*image.size)
        sides = np.array([right - left, bottom - top])
        size = (sides * min(1, self.size / sides.min())).clip(1, _MOST_ASPECT * self.size)
        width, height = size.round().astype(int).tolist()
        return np.asarray(image.resize((width, height), Image.Resampling.BICUBIC, box, 3))

    def embed(self, pictures: Sequence[Array], at_once: bool = False) -> Embeddings:
        images = [Image.fromarray(picture) for picture in pictures]
        own, tower = (
            part.embed([part.frame(image, WHOLE) for image in images], at_once)
            for part in self._parts
        )
        return Embeddings(np.hstack([own.matrix, tower.matrix]), self.shape.views, own.segments)

    def embed_texts(self, texts: Sequence[str], reporter: Reporter) -> Array:
        return self._text.embed(texts, reporter)


def encoder_for(backbone: Backbone, hardware: Hardware) -> Encoder:
    return (ImageTextEncoder if backbone.has_words else BackboneEncoder)(backbone, hardware)
