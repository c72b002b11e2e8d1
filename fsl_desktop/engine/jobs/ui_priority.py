"""Letting the window's thread come first, for the cores and for the GIL.

Each of its calls into Qt or NumPy gives up the GIL. Beside a worker that runs Python, a paint of a
few hundred calls would wait for it a few hundred times.
"""

import math
import os
import sys
import time

_LONGEST_WAIT = 0.3  # a window that is away for longer is in a dialog, or closed
_window_due = [math.inf]


def lower_priority(steps: int = 12) -> None:
    """Of this thread, and of those it starts. Windows and macOS favour the window by themselves."""
    if sys.platform == "linux":
        os.nice(steps)


def expect_window(seconds: float) -> None:
    """The window's thread: unless it says this again within `seconds`, it is busy."""
    _window_due[0] = time.monotonic() + seconds


def give_way() -> None:
    """A worker: wait while the window is busy. Call it every few milliseconds of Python."""
    while 0 < time.monotonic() - _window_due[0] < _LONGEST_WAIT:
        time.sleep(0.003)
