"""A picture as a file that every tool reads, and shows as we do."""

import io

from PIL import Image

from fsl_desktop.errors import UnreadableImage
from fsl_desktop.media.decode import decode
from fsl_desktop.media.tones import Tones

_SUFFIXES = {"JPEG": ".jpg", "PNG": ".png"}
_PHOTOGRAPHIC = ("JPEG", "mended JPEG", "HEIF", "AVIF", "RAW")


def portable(data: bytes, tones: Tones, name: str) -> tuple[bytes, str]:
    """The same bytes for a plain, upright JPEG or PNG; else converted. With the suffix to use."""
    if _others_can_open(data):
        glance = decode(data, 64, tones, name)
        if glance.is_as_stored and glance.format in _SUFFIXES:
            return data, _SUFFIXES[glance.format]
    picture, encoded = decode(data, None, tones, name), io.BytesIO()
    image, profile = picture.image, picture.metadata.profile or None
    exif = picture.metadata.upright_exif()
    image.info.clear()
    try:
        if picture.format in _PHOTOGRAPHIC and max(image.size) <= 65_500:
            image.save(encoded, "JPEG", quality=95, exif=exif, icc_profile=profile)
            return encoded.getvalue(), ".jpg"
        image.save(encoded, "PNG", compress_level=3, exif=exif, icc_profile=profile)
    except (OSError, ValueError) as error:
        raise UnreadableImage(f"it cannot be converted ({error})") from error
    return encoded.getvalue(), ".png"


def _others_can_open(data: bytes) -> bool:
    """Most tools read with Pillow, which stops at metadata that we pass over."""
    try:
        with Image.open(io.BytesIO(data), formats=list(_SUFFIXES)) as image:
            image.getexif()
    except Exception:
        return False
    return True
