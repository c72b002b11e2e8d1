"""The image tower's encoder, which also reads words."""

from collections.abc import Sequence

from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.checkpoints import IMAGE_TEXT
from fsl_desktop.embedding.encoder import BackboneEncoder, Encoder, Hardware, Runtime
from fsl_desktop.embedding.model_files import missing_bytes
from fsl_desktop.embedding.text import TEXT_FILES, TextEncoder
from fsl_desktop.errors import DownloadNeeded
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.progress import Reporter


class ImageTextEncoder(BackboneEncoder):
    def __init__(self, backbone: Backbone, hardware: Hardware) -> None:
        super().__init__(backbone, hardware)
        self._text = TextEncoder(hardware.model_folder)

    def runtime(self, reporter: Reporter) -> Runtime:
        """Trying a GPU would begin the download, so this is where it asks."""
        if not self._device:
            files = [IMAGE_TEXT.weights, *TEXT_FILES * self._backbone.has_text]
            size = missing_bytes(IMAGE_TEXT, self._hardware.model_folder, *files)
            if size > self._hardware.asks_over:
                raise DownloadNeeded(size)
        return super().runtime(reporter)

    def load(self, reporter: Reporter) -> None:
        if self._backbone.has_text and not self.batch:
            self._text.prepare(reporter)
        super().load(reporter)

    def embed_texts(self, texts: Sequence[str], reporter: Reporter) -> Array:
        return self._text.embed(texts, reporter)


def encoder_for(backbone: Backbone, hardware: Hardware) -> Encoder:
    kind = ImageTextEncoder if backbone.base == IMAGE_TEXT else BackboneEncoder
    return kind(backbone, hardware)
