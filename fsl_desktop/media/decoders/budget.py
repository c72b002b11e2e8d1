"""The memory that all threads together may use for decoding, however many cores there are."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image

from fsl_desktop.errors import UnreadableImage

MAX_PIXELS = 250_000_000


class Budget:
    """First come, first served. What needs more than the whole budget runs alone."""

    def __init__(self, size: int) -> None:
        self.size = self._free = size
        self._waiting: deque[object] = deque()
        self._changed = threading.Condition()

    @contextmanager
    def reserved(self, wanted: int) -> Iterator[None]:
        wanted, turn = min(wanted, self.size), object()
        with self._changed:
            self._waiting.append(turn)
            try:
                self._changed.wait_for(lambda: self._waiting[0] is turn and wanted <= self._free)
            finally:
                self._waiting.remove(turn)
                self._changed.notify_all()
            self._free -= wanted
        try:
            yield
        finally:
            with self._changed:
                self._free += wanted
                self._changed.notify_all()


# Reserved in this order, so that two threads never wait for each other.
FILES, PIXELS = Budget(150_000_000), Budget(600_000_000)
# The C library keeps smaller blocks for the thread that freed them, a picture for every core.
Image.core.set_block_size(64 << 20)  # type: ignore[attr-defined]


def require_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableImage(f"larger than {MAX_PIXELS // 10**6} megapixels")
