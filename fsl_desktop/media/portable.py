"""A picture as a file that every tool reads, and shows as we do."""

import io

from PIL import ExifTags, Image

from fsl_desktop.media.decode import decode, opened

_SUFFIXES = {"JPEG": ".jpg", "MPO": ".jpg", "PNG": ".png"}
_PHOTOGRAPHIC = ("JPEG", "MPO", "HEIF", "AVIF")


def portable(data: bytes) -> tuple[bytes, str]:
    """The same bytes for a plain, upright JPEG or PNG; else converted. With the suffix to use."""
    with opened(data) as image:
        kind, exif = image.format or "", image.getexif()
        plain = image.mode in ("RGB", "L", "1", "P") and not image.has_transparency_data
        if kind in _SUFFIXES and plain and exif.get(ExifTags.Base.Orientation, 1) == 1:
            return data, _SUFFIXES[kind]
        keeps_colours = image.mode == "RGB"
    upright, encoded = decode(data).image, io.BytesIO()
    profile = upright.info.get("icc_profile") if keeps_colours else None
    if kind in _PHOTOGRAPHIC and max(upright.size) <= 65_500:
        tags = upright.info.get("exif") or b""  # which no longer says to turn it
        tags = tags if len(tags) < 65_000 else b""
        upright.save(encoded, "JPEG", quality=95, exif=tags, icc_profile=profile)
        return encoded.getvalue(), ".jpg"
    Image.frombytes("RGB", upright.size, upright.tobytes()).save(
        encoded, "PNG", compress_level=3, icc_profile=profile
    )
    return encoded.getvalue(), ".png"
