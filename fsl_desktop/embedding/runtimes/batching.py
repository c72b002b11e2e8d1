"""Keeping a GPU fed from many threads, each of which has only a picture or a few."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

import numpy as np

from fsl_desktop.support.arrays import Array

MOST_BATCH = 128


class Device(Protocol):
    batch: int  # the most pictures that it takes at once

    def embed(self, pixels: Array) -> Array:
        """(n, height, width, 3) uint8 to (n, dimensions)."""


class Batching:
    """A thread does nothing but run the device, on whatever has come meanwhile.

    It never waits for a batch to fill, so batches grow only where the device is the slower side.
    """

    def __init__(self, device: Device) -> None:
        self._device, self._feeder = device, ThreadPoolExecutor(1, "gpu")
        self._waiting: list[tuple[Array, Future[Array]]] = []
        self._lock = threading.Lock()

    @property
    def batch(self) -> int:
        return self._device.batch

    def embed(self, pixels: Array) -> Array:
        given = [(picture, Future[Array]()) for picture in pixels]
        with self._lock:
            self._waiting += given
        self._feeder.submit(self._feed)
        return np.stack([row.result() for _, row in given])

    embed_at_once = embed

    def _feed(self) -> None:
        while taken := self._next_batch():
            try:
                rows = self._device.embed(np.stack([picture for picture, _ in taken]))
            except Exception as error:
                # The others too, or each would wait for a hung driver in its turn.
                with self._lock:
                    taken, self._waiting = taken + self._waiting, []
                for _, result in taken:
                    result.set_exception(error)
            else:
                for row, (_, result) in zip(rows, taken, strict=True):
                    result.set_result(row)

    def _next_batch(self) -> list[tuple[Array, Future[Array]]]:
        """Of the shape that has waited longest. Few sizes, since a driver prepares for each."""
        with self._lock:
            alike = [e for e in self._waiting if e[0].shape == self._waiting[0][0].shape]
            count = self.batch if len(alike) >= self.batch else 2 ** len(alike).bit_length() // 2
            results = {result for _, result in alike[:count]}
            self._waiting = [each for each in self._waiting if each[1] not in results]
            return alike[:count]
