"""Frames from a camera or a stream, through OpenCV, or from a video file."""

import os
import sys
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
from cv2_enumerate_cameras import enumerate_cameras

from fsl_desktop.errors import FslError, UnreadableImage, cause
from fsl_desktop.media.video.clip import Clip
from fsl_desktop.media.video.opencv import cv2
from fsl_desktop.support.arrays import Array

_TIMEOUT_MS = 10_000
_ASKS_FIRST, _TIME_TO_ANSWER = sys.platform == "darwin", 20.0  # seconds
_SILENCE = 6.0  # seconds of failed reads, after which a camera counts as gone
# Cameras are listed and opened through the same one, since each numbers them in its own order.
# OpenCV's headless wheel for Windows has no Media Foundation.
_BACKEND = {"win32": cv2.CAP_DSHOW, "darwin": cv2.CAP_AVFOUNDATION}.get(sys.platform, cv2.CAP_V4L2)


class Frame(NamedTuple):
    pixels: Array  # (height, width, 3) RGB, never mirrored
    time: float  # seconds since the source began
    arrived: float  # by time.monotonic


def cameras() -> dict[str, str]:
    """Each camera's name, by its source."""
    return {str(camera.index): camera.name for camera in enumerate_cameras(_BACKEND)}


def is_file(source: str) -> bool:
    return not source.isdecimal() and os.path.isfile(source)


def frames(
    source: str, is_wanted: Callable[[], bool] = lambda: True
) -> Generator[Frame, None, None]:
    """Every frame, as fast as it comes. `source` is a camera's number, a path or an address."""
    return _recorded(source) if is_file(source) else _live(source, is_wanted)


def _recorded(source: str) -> Generator[Frame, None, None]:
    frame = None
    try:
        with closing(Clip(Path(source))) as clip:
            for frame in clip.frames():
                yield Frame(np.array(frame.upright()), frame.time, time.monotonic())
    except UnreadableImage as error:
        raise FslError(
            f"{source} is not a video, or is in a format that cannot be read."
        ) from error
    if frame is None:
        raise FslError(f"{source} has no frames that can be read.")


def _live(source: str, is_wanted: Callable[[], bool]) -> Generator[Frame, None, None]:
    capture, kind = _open(source, is_wanted), "stream" if "://" in source else "camera"
    started, count = time.monotonic(), 0
    try:
        while (pixels := _read(capture, _SILENCE * (kind == "camera"), is_wanted)) is not None:
            now = time.monotonic()
            yield Frame(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), now - started, now)
            count += 1
    finally:
        capture.release()
    if count:
        raise FslError(f"The {kind} stopped sending pictures. Check that it is connected.")
    raise FslError(f"The {kind} sends no pictures. Another program may be using it.")


def _read(
    capture: cv2.VideoCapture, patience: float, is_wanted: Callable[[], bool]
) -> Array | None:
    """A camera's read can fail while it starts, and macOS gives one up after a second."""
    deadline = time.monotonic() + patience
    while not (read := capture.read())[0]:
        if time.monotonic() >= deadline or not is_wanted():
            return None
        time.sleep(0.05)
    return read[1]


def _is_camera(source: str) -> bool:
    return source.isdecimal() and len(source) < 4


def _ask_for_camera(source: str) -> None:
    """macOS asks its user when a camera is first opened, which OpenCV wants on the main thread."""
    if _ASKS_FIRST and _is_camera(source):
        cv2.VideoCapture(int(source), _BACKEND).release()


def _camera(number: int, is_wanted: Callable[[], bool]) -> cv2.VideoCapture:
    """Opening fails for as long as the system's question is unanswered."""
    deadline = time.monotonic() + _TIME_TO_ANSWER * _ASKS_FIRST
    while not (capture := cv2.VideoCapture(number, _BACKEND)).isOpened():
        if time.monotonic() >= deadline or not is_wanted():
            break
        time.sleep(0.25)
    return capture


def _open(source: str, is_wanted: Callable[[], bool]) -> cv2.VideoCapture:
    if _is_camera(source):
        capture, problem = _camera(int(source), is_wanted), _camera_problem
    elif "://" in source:
        limits = [
            cv2.CAP_PROP_OPEN_TIMEOUT_MSEC,
            _TIMEOUT_MS,
            cv2.CAP_PROP_READ_TIMEOUT_MSEC,
            _TIMEOUT_MS,
        ]
        capture, problem = cv2.VideoCapture(source, cv2.CAP_FFMPEG, limits), _stream_problem
    elif Path(source).is_char_device():
        capture, problem = cv2.VideoCapture(source, _BACKEND), _camera_problem
    else:
        raise FslError(f"{source} is not a camera's number, a video file or a stream's address.")
    if not capture.isOpened():
        raise FslError(problem(source))
    return capture


def _camera_problem(source: str) -> str:
    device = f"/dev/video{source}" if source.isdecimal() else source
    if sys.platform == "linux" and not os.path.exists(device):
        return f"There is no camera {source}. Plug one in, or use a video file."
    if sys.platform == "linux" and not os.access(device, os.R_OK | os.W_OK):
        return f"You are not allowed to use {device}. Ask to be added to the “video” group."
    return (
        f"Camera {source} cannot be opened. Check that it is plugged in, that no other program is "
        "using it, and that the system's privacy settings allow it."
    )


def _stream_problem(source: str) -> str:
    """Without the address, which often holds a password."""
    return "The stream cannot be opened. Check its address and the network."


class Capture:
    """Reads a source on a thread of its own, a file at its true speed. The newest frame wins."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.recorded = is_file(source)
        self.latest: Frame | None = None
        self.failure = ""
        self.ended = False
        self._paused = self._closed = False
        self._changed = threading.Condition()
        _ask_for_camera(source)
        self._thread = threading.Thread(target=self._serve, name="fsl-capture", daemon=True)
        self._thread.start()

    def pause(self, paused: bool) -> None:
        with self._changed:
            self._paused = paused
            self._changed.notify_all()

    def newer_than(self, seen: Frame | None, seconds: float) -> Frame | None:
        """Any thread. None if no newer frame comes in time, or ever will."""
        with self._changed:
            self._changed.wait_for(lambda: self.latest is not seen or self.ended, seconds)
            return None if self.latest is seen else self.latest

    def close(self) -> None:
        """Releases the device, or leaves that to the thread if the driver has it stuck."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._thread.join(timeout=0.3)

    def _serve(self) -> None:
        try:
            self._read()
        except (FslError, cv2.error) as error:
            self.failure = cause(error)
        finally:
            with self._changed:
                self.ended = True
                self._changed.notify_all()

    def _read(self) -> None:
        start = 0.0
        with closing(frames(self.source, lambda: not self._closed)) as reading:
            for frame in reading:
                with self._changed:
                    if self.recorded:
                        self._changed.wait_for(lambda: self._closed or not self._paused)
                        # After a pause or a stall it plays on from here, and does not race.
                        start = (
                            max(start, time.monotonic() - frame.time - 0.1)
                            if start
                            else time.monotonic() - frame.time
                        )
                        self._changed.wait_for(
                            lambda: self._closed, start + frame.time - time.monotonic()
                        )
                    if self._closed:
                        return
                    if not self._paused:  # a paused camera is still drained, so no backlog forms
                        self.latest = frame._replace(arrived=time.monotonic())
                        self._changed.notify_all()
