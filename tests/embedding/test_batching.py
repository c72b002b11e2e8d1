import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fsl_desktop.embedding import backbones, device_trials
from fsl_desktop.embedding.embedder import Embedder, EmbeddingRequest
from fsl_desktop.embedding.encoder import BackboneEncoder, Hardware
from fsl_desktop.embedding.runtimes import starting
from fsl_desktop.embedding.runtimes.batching import Batching
from fsl_desktop.methods.segments import Segments
from fsl_desktop.support.progress import SILENT


class HeldDevice:
    """Its first batch lasts until `go` is set. A row repeats its picture's first number."""

    batch = 4

    def __init__(self, width=lambda _: 1, failure=None):
        self.go, self.shapes, self.threads = threading.Event(), [], set()
        self._width, self._failure = width, failure

    def embed(self, pixels):
        self.shapes.append(pixels.shape)
        self.threads.add(threading.current_thread())
        assert self.go.wait(60)
        if self._failure:
            raise self._failure
        return np.float32(pixels[:, 0, :1, 0]).repeat(self._width(pixels), 1)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def handed_over(batching, device, pool, sides):
    """One at a time, while the device is busy with the first."""
    results = []
    for number, side in enumerate(sides):
        results.append(pool.submit(batching.embed, np.full((1, side, 2, 3), number)))
        until(lambda number=number: device.shapes and len(batching._waiting) == number)
    device.go.set()
    return results


def test_pictures_that_come_meanwhile_are_batched_by_shape_in_whatever_order():
    batching = Batching(device := HeldDevice())
    with ThreadPoolExecutor(10) as pool:
        results = handed_over(batching, device, pool, [2, 3, 2, 3, 2, 3, 2, 3, 3])
    assert [each.result().item() for each in results] == [*range(9)]
    assert [each[:2] for each in device.shapes] == [(1, 2), (4, 3), (2, 2), (1, 2), (1, 3)]


def test_a_failure_reaches_all_that_wait_without_another_try():
    batching = Batching(device := HeldDevice(failure=RuntimeError("hung")))
    with ThreadPoolExecutor(3) as pool:
        results = handed_over(batching, device, pool, [2, 3, 4])
    for each in results:
        with pytest.raises(RuntimeError, match="hung"):
            each.result()
    assert len(device.shapes) == 1


def test_decoding_goes_on_while_a_gpu_works_and_its_thread_summarises_nothing(
    leaves, empty_cache, monkeypatch
):
    empty_cache()
    close, summarising, summarise = backbones.resolve(look="close"), set(), Segments.of
    device = HeldDevice(lambda e: 2048 + e[0, ::14, ::14, 0].size * close.shape.patch_width)
    monkeypatch.setattr(device_trials, "choose", lambda *_: "cuda")
    monkeypatch.setattr(starting, "start", lambda *_: batching)
    monkeypatch.setattr(
        Segments, "of", lambda e: summarising.add(threading.current_thread()) or summarise(e)
    )
    batching, encoder = Batching(device), BackboneEncoder(close, Hardware())
    encoder.load(SILENT)
    with ThreadPoolExecutor(1) as pool:
        results = pool.submit(list, Embedder(encoder).read(map(EmbeddingRequest, leaves["Oak"])))
        until(lambda: device.shapes and device.shapes[0][0] + len(batching._waiting) == 14)
        device.go.set()
    assert [each.request.source for each in results.result() if each.is_fresh] == leaves["Oak"]
    assert summarising
    assert not summarising & device.threads
