"""Camera RAW files, through LibRaw. The camera's own preview serves where it is large enough."""

import io
from contextlib import suppress

import rawpy
from PIL import Image

from fsl_desktop.errors import UnreadableImage
from fsl_desktop.media.decoders import budget, jpeg
from fsl_desktop.media.decoders.metadata import Metadata
from fsl_desktop.media.decoders.stored import Decoding, StoredPicture

_ENOUGH = 448  # pixels a side, whatever the model, so that a picture always looks the same
_ORIENTATIONS = {3: 3, 5: 8, 6: 6}  # EXIF's numbers for LibRaw's


def read(reading: Decoding) -> StoredPicture:
    data = reading.whole_file()
    try:
        with rawpy.RawPy() as raw:
            raw.open_buffer(io.BytesIO(data))
            image, turn, taken = _picture(raw, reading)
    except rawpy.LibRawError as error:
        raise UnreadableImage("damaged, or from a camera that is not supported") from error
    # Most RAW files begin as a TIFF file does.
    return StoredPicture(image, Metadata(turn, Metadata.of(data).taken or taken), "RAW")


def _picture(raw: rawpy.RawPy, reading: Decoding) -> tuple[Image.Image, int, str]:
    """With its orientation, and the time that the preview gives."""
    sizes, taken = raw.sizes, ""
    budget.require_size(sizes.raw_width, sizes.raw_height)
    with suppress(rawpy.LibRawError, OSError):
        preview = raw.extract_thumb()
        if isinstance(preview.data, bytes) and preview.data.startswith(jpeg.START):
            with Image.open(io.BytesIO(preview.data), formats=["JPEG"]) as opened:
                side, taken = min(opened.size), Metadata.of(opened.info.get("exif", b"")).taken
            if side >= (_ENOUGH if reading.least else min(sizes.width, sizes.height) // 2):
                image = jpeg.from_bytes(preview.data, reading).pixels
                assert isinstance(image, Image.Image)
                return image, _ORIENTATIONS.get(sizes.flip, 1), taken
    reading.reserve(16 * sizes.raw_width * sizes.raw_height)
    halved = bool(reading.least and min(sizes.width, sizes.height) >= 2 * reading.least)
    return Image.fromarray(raw.postprocess(use_camera_wb=True, half_size=halved)), 1, taken
