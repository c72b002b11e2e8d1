"""TIFF, through tifffile: any sample type, byte order and layout."""

import logging
import math
import shutil
import tempfile
from contextlib import suppress
from typing import Any, BinaryIO

import numpy as np
import tifffile
from PIL import Image
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from fsl_desktop.errors import UnreadableImage
from fsl_desktop.media.bands import Bands
from fsl_desktop.media.decoders import budget, others
from fsl_desktop.media.decoders.metadata import Metadata, orientation_from
from fsl_desktop.media.decoders.stored import Decoding, StoredPicture
from fsl_desktop.media.decoders.times import time_taken
from fsl_desktop.support.arrays import Array

_MOST_BYTES = 4_000_000_000
_MOST_CHANNELS = 512
_MOST_UNNAMED_CHANNELS = 16  # a longer axis that the file does not name is taken for time
_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
_JPEG = (6, 7)  # compressions that give RGB

logging.getLogger("tifffile").disabled = True  # it logs each odd tag


def is_deep(file: BinaryIO) -> bool:
    with tifffile.TiffFile(file) as tiff:
        return bool(tiff.pages.first.bitspersample > 8)


def read(reading: Decoding) -> StoredPicture:
    tiff = reading.held.enter_context(tifffile.TiffFile(reading.file))
    series = _level(_main_series(tiff), reading.least)
    page = series.keyframe
    budget.require_size(page.imagewidth, page.imagelength)
    metadata = _metadata(tiff.pages.first)
    is_rgb = page.photometric == PHOTOMETRIC.RGB or (
        page.photometric == PHOTOMETRIC.YCBCR and page.compression in _JPEG
    )
    if not (is_rgb or page.photometric in _GREY):  # a palette, inks or Lab
        image = others.loaded(Image.open(reading.file, formats=["TIFF"]), reading)
        return StoredPicture(image, metadata._replace(orientation=1), "TIFF")  # Pillow turned it
    values, alpha = _channels(tiff, series, reading), None
    if page.bitspersample < 8:
        values = values.astype(np.uint8) * np.uint8(255 // (2**page.bitspersample - 1))
    colours = 3 if is_rgb else 1
    tagged = tuple(page.extrasamples[:1]) in ((EXTRASAMPLE.UNASSALPHA,), (EXTRASAMPLE.ASSOCALPHA,))
    if tagged and values.shape[2] == colours + 1 and _is_mask(values[..., -1]):
        values, alpha = values[..., :-1], values[..., -1]
    is_inverted = page.photometric == PHOTOMETRIC.MINISWHITE
    is_rgb &= values.shape[2] == page.samplesperpixel - (alpha is not None) >= 3
    bands = Bands(values, is_rgb, alpha, is_inverted, _no_data(page))
    return StoredPicture(bands, metadata, "TIFF")


def _main_series(tiff: tifffile.TiffFile) -> Any:
    with suppress(Exception):  # the description, from which the axes come, can be anything
        series = tiff.series[0]
        if not series.is_multifile and math.prod(series.shape) % series.keyframe.size == 0:
            return series
    page = tiff.pages.first
    return tifffile.TiffPageSeries([page], page.shape, page.dtype, page.axes, parent=tiff)


def _level(series: Any, least: int | None) -> Any:
    """The smallest of a pyramid that is large enough."""
    for level in reversed(series.levels):
        if least and min(level.keyframe.imagewidth, level.keyframe.imagelength) >= 3 * least:
            return level
    return series


def _channels(tiff: tifffile.TiffFile, series: Any, reading: Decoding) -> Array:
    """(height, width, channels), of the first time and the middle depth."""
    page, axes, shape = series.keyframe, series.axes, series.shape
    if axes == "QYX" and shape[2] <= _MOST_UNNAMED_CHANNELS < min(shape[:2]):
        axes = "YXS"  # an array with its channels last, which was written as a stack
    chosen = tuple(
        slice(None)
        if axis in "YXSC" or (axis == "Q" and size <= _MOST_UNNAMED_CHANNELS and "S" not in axes)
        else size // 2 * (axis == "Z")
        for axis, size in zip(axes, shape, strict=True)
    )
    leading = next(n for n in range(len(shape) + 1) if math.prod(shape[n:]) <= page.size)
    pages = np.arange(math.prod(shape[:leading])).reshape(shape[:leading])[chosen[:leading]]
    size = pages.size * page.nbytes
    if size > _MOST_BYTES:
        raise UnreadableImage(f"its pixels take more than {_MOST_BYTES // 10**9} GB")
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
    if max(ends, default=0) > tiff.filehandle.size or not any(page.databytecounts):
        raise UnreadableImage("truncated: some of the picture is missing")
    reading.reserve(size + min(sum(page.databytecounts), size))
    place = "memmap" if size > budget.PIXELS.size else None
    if place and shutil.disk_usage(tempfile.gettempdir()).free < size:  # a map would crash
        raise UnreadableImage(f"the temporary folder {tempfile.gettempdir()} has no room for it")
    keys = pages.ravel().tolist() if pages.size < math.prod(shape[:leading]) else None
    values: Array = tiff.asarray(keys, series=series, out=place, maxworkers=1, buffersize=1 << 24)
    values = values.reshape(pages.shape + shape[leading:])[(..., *chosen[leading:])]
    kept = [axis for axis, each in zip(axes, chosen, strict=True) if isinstance(each, slice)]
    values = np.moveaxis(values, (kept.index("Y"), kept.index("X")), (0, 1))
    if math.prod(values.shape[2:]) > _MOST_CHANNELS:
        raise UnreadableImage(f"it has more than {_MOST_CHANNELS} channels")
    values = values.reshape(*values.shape[:2], -1)
    return np.abs(values) if values.dtype.kind == "c" else values


def _is_mask(band: Array) -> bool:
    """Aerial pictures often tag near infrared as alpha. True alpha is mostly none or all."""
    sample = band[:: 1 + len(band) // 512, :: 1 + band.shape[1] // 512]
    full = np.iinfo(band.dtype).max if band.dtype.kind in "iu" else 1
    return bool(sample.max() == full and ((sample == 0) | (sample == full)).mean() >= 0.5)


def _no_data(page: Any) -> float | None:
    with suppress(ValueError, TypeError):
        return float(page.tags.valueof("GDAL_NODATA"))
    return None


def _metadata(page: Any) -> Metadata:
    exif, xmp = page.tags.valueof("ExifTag"), page.tags.valueof("XMP")
    exif = exif if isinstance(exif, dict) else {}
    taken = time_taken(
        exif.get("DateTimeOriginal") or page.tags.valueof("DateTimeOriginal"),
        exif.get("DateTimeDigitized"),
        exif.get("MakerNote"),
        xmp if isinstance(xmp, bytes) else str(xmp).encode(errors="replace"),
        page.tags.valueof("DateTime"),
    )
    return Metadata(orientation_from(page.tags.valueof("Orientation")), taken)
