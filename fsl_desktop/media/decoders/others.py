"""The formats that Pillow reads as they are."""

import io
import math
import re
import warnings

import numpy as np
import pillow_heif
from PIL import Image, UnidentifiedImageError

from fsl_desktop.errors import UnreadableImage
from fsl_desktop.media.bands import Bands
from fsl_desktop.media.decoders import budget
from fsl_desktop.media.decoders.metadata import Metadata
from fsl_desktop.media.decoders.stored import Decoding, StoredPicture

# Only these are tried, so a file named .jpg can never reach a decoder that runs other programs.
# With each, the bytes a pixel that decoding takes.
FORMATS = {"WEBP": 16, "AVIF": 14, "HEIF": 14, "JPEG2000": 20, "BMP": 4, "GIF": 4, "PPM": 4}
_DEEP_MODES = ("I", "F", "I;16", "I;16L", "I;16B", "I;16N")
_DEEP_PPM = re.compile(rb"P[36](?:(?:\s|#[^\n]*\n)+(\d+)){3}")
_JPEG2000_BITS = re.compile(rb"\xff\x4f\xff\x51.{38}(.)", re.DOTALL)

pillow_heif.register_heif_opener()
# Pillow's own limit is lower than ours and would refuse first.
Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or math.inf, budget.MAX_PIXELS)  # type: ignore[assignment]
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # we refuse those


def read(reading: Decoding) -> StoredPicture:
    head = reading.file.read(65_536)
    try:
        image = Image.open(reading.file, formats=list(FORMATS))
    except (UnidentifiedImageError, ValueError, RuntimeError):
        if head[4:8] != b"ftyp" or b"Exif" not in head:
            raise
        # AVIF's decoder refuses a file whose EXIF is damaged, so that item is given another type.
        renamed = reading.whole_file().replace(b"Exif", b"Skip", 1)
        image = Image.open(io.BytesIO(renamed), formats=list(FORMATS))
    kind = image.format or ""
    if image.mode in ("RGB", "RGBA") and _has_deep_samples(kind, head):
        return StoredPicture(deep_colour(image, reading.whole_file(), reading), Metadata(), kind)
    pixels = loaded(image, reading)
    parts = (image.info.get(name) for name in ("exif", "xmp", "icc_profile"))
    metadata = Metadata.of(*(part if isinstance(part, bytes) else b"" for part in parts))
    # HEIF's decoder has turned the picture, by what the file says apart from its EXIF.
    return StoredPicture(
        pixels, metadata._replace(orientation=1) if kind == "HEIF" else metadata, kind
    )


def loaded(image: Image.Image, reading: Decoding) -> Image.Image | Bands:
    budget.require_size(*image.size)
    is_deep = image.mode in _DEEP_MODES
    reading.reserve(image.width * image.height * (FORMATS.get(image.format or "", 4) + 8 * is_deep))
    image.load()
    return Bands(np.asarray(image)[..., None]) if is_deep else image


def deep_colour(image: Image.Image, data: bytes, reading: Decoding) -> Bands:
    """Pillow would keep only the upper eight bits."""
    from fsl_desktop.media.video.opencv import cv2  # which is slow to load

    budget.require_size(*image.size)
    reading.reserve(16 * image.width * image.height)
    values = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None or values.ndim != 3:
        raise UnreadableImage("its pixels are damaged")
    alpha = values[..., 3] if values.shape[2] == 4 else None
    return Bands(values[..., 2::-1], is_rgb=True, alpha=alpha)


def _has_deep_samples(kind: str, head: bytes) -> bool:
    if kind == "PPM" and (found := _DEEP_PPM.match(head)):
        return int(found[1]) > 255
    return bool(kind == "JPEG2000" and (found := _JPEG2000_BITS.search(head)) and found[1][0] > 7)
