"""The one decoder: any supported file to an upright 8-bit RGB picture."""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, ImageFile, ImageOps, UnidentifiedImageError

from fsl_desktop.errors import UnreadableImage, cause
from fsl_desktop.media.content import Source

MAX_PIXELS = 250_000_000
# Only these are tried, so a file named .jpg can never reach a decoder that runs other programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "JPEG2000", "PPM")
_READ_AT_ONCE = 1 << 23  # between blocks the decoder has to wait for the GIL
_DEEP_MODES = ("I", "F", "I;16", "I;16L", "I;16B", "I;16N")

pillow_heif.register_heif_opener()
# Pillow's own limit is lower than ours and would refuse first.
Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or math.inf, MAX_PIXELS)  # type: ignore[assignment]
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # we refuse those


@dataclass(frozen=True)
class Picture:
    image: Image.Image
    taken: str  # the EXIF time in ISO 8601, or empty


def decode(source: Source, least: int | None = None) -> Picture:
    """The first frame. A JPEG is decoded at reduced size, but with `least` pixels a side."""
    with opened(source) as image:
        if least:
            image.draft(None, (least, least))
        image.decodermaxblock = _READ_AT_ONCE
        image.load()
        taken = _taken(image)
        return Picture(_as_rgb(ImageOps.exif_transpose(image)), taken)


@contextmanager
def opened(source: Source) -> Iterator[ImageFile.ImageFile]:
    """With only its header read. Any failure within the block becomes UnreadableImage."""
    try:
        file = io.BytesIO(source) if isinstance(source, bytes) else source
        with Image.open(file, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except UnidentifiedImageError as error:
        raise UnreadableImage("not an image, or in a format that is not supported") from error
    except Image.DecompressionBombError as error:
        raise UnreadableImage(f"larger than {MAX_PIXELS // 10**6} megapixels") from error
    except Exception as error:  # decoders raise nearly anything on damaged data
        raise UnreadableImage(cause(error)) from error


def reduced_jpeg(image: Image.Image, longest: int, quality: int) -> bytes:
    if max(image.size) > longest:
        scale = longest / max(image.size)
        size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
        image = image.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=quality, subsampling="4:4:4" if quality >= 90 else "4:2:0")
    return encoded.getvalue()


def _taken(image: Image.Image) -> str:
    exif = image.getexif()
    original = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
    written = str(original or exif.get(ExifTags.Base.DateTime, ""))
    try:
        return datetime.strptime(written[:19], "%Y:%m:%d %H:%M:%S").isoformat()
    except ValueError:
        return ""


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode in _DEEP_MODES:
        return _stretched(image).convert("RGB")
    if image.mode == "LAB":
        profiles = ImageCms.createProfile("LAB"), ImageCms.createProfile("sRGB")
        return ImageCms.buildTransform(*profiles, "LAB", "RGB").apply(image)
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    return image if image.mode == "RGB" else image.convert("RGB")


def _stretched(image: Image.Image) -> Image.Image:
    """Deep grey levels scaled to the range that the picture uses."""
    levels = np.asarray(image).astype(np.float32)
    finite = levels[np.isfinite(levels)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
    scaled = np.nan_to_num((levels - low) / (high - low or 1), posinf=1, neginf=0)
    return Image.fromarray((scaled * 255).round().astype(np.uint8))
