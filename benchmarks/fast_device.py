"""Whether a fast GPU would be kept busy, shown with a stand-in that only sleeps.

python benchmarks/fast_device.py FOLDER [TIMES...]

The stand-in is so many TIMES as fast as all the CPU's cores, and each batch costs it 2 ms more. It
serves a session that reads 1,000 of the folder's images. "Idle with work" is the share of the time
in which a decoded picture was waiting and the device was not running.
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

from fsl_desktop.embedding import backbones, device_trials
from fsl_desktop.embedding.devices import core_count, limit_blas
from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.embedding.runtimes import starting
from fsl_desktop.embedding.runtimes.batching import Batching
from fsl_desktop.embedding.runtimes.gpu import batch_for
from fsl_desktop.engine.library.listed import listed_project
from fsl_desktop.engine.session import Mode, Session
from fsl_desktop.media.decode import decode
from fsl_desktop.media.find import images_under
from fsl_desktop.media.framing import PATCH_SIDE
from fsl_desktop.project import model_choice
from fsl_desktop.support.progress import SILENT

IMAGES, A_BATCH = 1000, 0.002


class StandIn:
    def __init__(self, backbone, row, seconds):
        self.batch, self._shape = batch_for(backbone), backbone.shape
        self._row, self._seconds = np.tile(row, 2), seconds
        self.runs = []  # the start, end and size of each

    def embed(self, pixels):
        started, patches = time.perf_counter(), pixels[0, ::PATCH_SIDE, ::PATCH_SIDE, 0].size
        time.sleep(A_BATCH + self._seconds * len(pixels))
        self.runs.append((started, time.perf_counter(), len(pixels)))
        return [self._row[: self._shape.dimensions + patches * self._shape.patch_width]] * len(
            pixels
        )


def read(paths, look, device):
    """Returns the moments at which pictures were handed over."""
    batching, handed = Batching(device), []

    def embed(pixels):
        handed.extend([time.perf_counter()] * len(pixels))
        return Batching.embed(batching, pixels)

    batching.embed = embed
    project, _ = listed_project({"any": paths[:1]}, paths[1:], False)
    project.apply(model_choice.choose(project, look=look))
    with (
        tempfile.TemporaryDirectory() as scratch,
        patch.dict(os.environ, FSL_DESKTOP_CACHE=scratch),
        patch.object(device_trials, "choose", return_value="cuda"),
        patch.object(starting, "start", return_value=batching),
        Session(project, Hardware(), Mode.LISTED) as session,
    ):
        session.finish()
    return np.sort(handed)


def main(folder, times):
    limit_blas()  # as the window and `label` do
    paths = images_under(folder)
    paths = [paths[each] for each in np.random.default_rng(0).permutation(len(paths))[:IMAGES]]
    for look in (backbones.FULL, backbones.CLOSE):
        backbone = backbones.resolve(look=look)
        cpu = starting.start(backbone, "cpu", None, SILENT)
        pixels = np.stack([backbone.frame(decode(paths[0]).image)] * 5)
        started, row = time.perf_counter(), cpu.embed(pixels)[0]
        seconds = (time.perf_counter() - started) / len(pixels) / core_count()
        for factor in times:
            handed = read(paths, look, device := StandIn(backbone, row, seconds / factor))
            starts, ends, sizes = np.array(device.runs).T
            next_ready = handed[sizes.cumsum()[:-1].astype(int)]
            wasted, span = (starts[1:] - np.maximum(ends[:-1], next_ready)).sum(), np.ptp(ends)
            print(
                f"{look} look, {factor:g} times: {sizes.sum() / span:.0f} images/s,",
                f"busy {(ends - starts)[1:].sum() / span:.0%}, idle with work {wasted / span:.0%},",
                f"{sizes.mean():.1f} a batch",
                flush=True,
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]), [*map(float, sys.argv[2:] or (10, 100))])
