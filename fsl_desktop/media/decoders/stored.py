"""What every decoder is given, and what it gives back."""

import io
from contextlib import ExitStack
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

from PIL import Image

from fsl_desktop.errors import UnreadableImage
from fsl_desktop.media.bands import Bands
from fsl_desktop.media.decoders import budget
from fsl_desktop.media.decoders.metadata import Metadata

_MOST_BYTES = 1_000_000_000


@dataclass(frozen=True)
class Decoding:
    """One file being decoded. Memory that is reserved stays so until its picture is reduced."""

    file: BinaryIO
    least: int | None  # pixels a side that are enough
    held: ExitStack

    def whole_file(self) -> bytes:
        if (size := self.file.seek(0, io.SEEK_END)) > _MOST_BYTES:
            raise UnreadableImage(f"larger than {_MOST_BYTES // 10**9} GB")
        self.held.enter_context(budget.FILES.reserved(2 * size))
        self.file.seek(0)
        return self.file.read()

    def reserve(self, size: int) -> None:
        """Once for a file, before its pixels are decoded."""
        self.held.enter_context(budget.PIXELS.reserved(size))


class StoredPicture(NamedTuple):
    """As the file has it: not yet turned, reduced or made RGB."""

    pixels: Image.Image | Bands
    metadata: Metadata
    format: str
