"""Foreseeing how long it will take to read the images again."""

import time
from collections.abc import Sequence

import numpy as np

from fsl_desktop.embedding import devices
from fsl_desktop.embedding.embedder import Embedder
from fsl_desktop.media.framing import Region
from fsl_desktop.project.sources import PictureSources
from fsl_desktop.support.progress import SILENT

_PREPARING = 20.0  # seconds to make a model ready for the CPU
_TIMED = 6


def seconds_to_read(
    embedder: Embedder,
    pictures: Sequence[tuple[PictureSources, Region]],
    count: int,
) -> float:
    """For `count` images like these. Any thread."""
    encoder, cores = embedder.encoder, devices.core_count()
    size, on_cpu = encoder.size, embedder.runtime.device == "cpu"
    encoder.load(SILENT)
    few = pictures[:: 1 + len(pictures) // _TIMED]
    started = time.thread_time()  # not the clock, as other work may be going on
    for sources, region in few:
        if picture := sources.picture(region.least_side(size)):
            encoder.frame(picture, region)
    decoding = (time.thread_time() - started) / max(1, len(few))
    blank = [np.zeros((size, size, 3), np.uint8)] * max(3, encoder.batch)
    clock = time.thread_time if on_cpu else time.monotonic
    started = clock()
    encoder.embed(blank)
    embedding = (clock() - started) / len(blank)
    if on_cpu:
        return _PREPARING + count * (decoding + embedding) / cores
    return count * max(decoding / cores, embedding)
