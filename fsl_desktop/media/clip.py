"""Frames of a video file by their time. Only one frame is in memory at once."""

import math
import os
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from PIL import Image

from fsl_desktop.errors import UnreadableImage, cause

MOST_SAMPLES = 120
_SEEK_FROM = 4.0  # seconds ahead; up to there, reading on is quicker
_MOST_MISSING = 0.1
# At a file's start, or four bytes in. FFmpeg would also follow a playlist to other files.
_STARTS = (b"RIFF", b"\x1aE\xdf\xa3", b"0&\xb2u", b"\0\0\1\xba", b"G")
_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free", b"skip", b"pnot", b"G")


class Clip:
    """For one thread. Raises UnreadableImage."""

    def __init__(self, path: Path) -> None:
        from fsl_desktop.media.opencv import cv2  # which takes a moment to load

        try:
            with path.open("rb") as file:
                head = file.read(8)
        except OSError as error:
            raise UnreadableImage(cause(error)) from error
        if not (head.startswith(_STARTS) or head[4:].startswith(_BOXES)):
            raise UnreadableImage("not a video, or in a format that is not supported")
        self._capture = cv2.VideoCapture(
            os.path.abspath(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1]
        )
        self._seek = partial(self._capture.set, cv2.CAP_PROP_POS_FRAMES)
        self._rate = self._capture.get(cv2.CAP_PROP_FPS)
        self._count, self._next = int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0
        if not (self._capture.isOpened() and 0 < self._rate < math.inf):
            self.close()
            raise UnreadableImage("the video is damaged, or was not written to its end")
        if self._count <= 0:  # some recorders leave the length out
            self._count = self._next = sum(1 for _ in iter(self._capture.grab, False))

    def close(self) -> None:
        self._capture.release()

    @property
    def seconds(self) -> float:
        return self._count / self._rate

    @property
    def sample_times(self) -> list[float]:
        """About one a second, or as many as the limit allows, spread evenly."""
        count = min(max(1, round(self.seconds)), MOST_SAMPLES)
        return [round((place + 0.5) * self.seconds / count, 2) for place in range(count)]

    def samples(self) -> Iterator[Image.Image]:
        """The last few may be missing, as files often claim a little more than they hold."""
        times = self.sample_times
        for done, time in enumerate(times):
            if frame := self.frame_at(time):
                yield frame
            elif not done or len(times) - done > 1 + _MOST_MISSING * len(times):
                raise UnreadableImage(
                    f"the video is damaged at {time:.0f} of its {self.seconds:.0f} seconds"
                )
            else:
                return

    def frame_at(self, time: float) -> Image.Image | None:
        wanted = min(int(time * self._rate), self._count - 1)
        if not 0 <= wanted - self._next <= _SEEK_FROM * self._rate:
            self._seek(wanted)
            self._next = wanted
        is_there = all(self._capture.grab() for _ in range(wanted + 1 - self._next))
        self._next = wanted + 1
        is_read, pixels = self._capture.retrieve() if is_there else (False, None)
        return Image.fromarray(pixels[..., ::-1]) if is_read and pixels is not None else None


def still(path: Path, time: float | None) -> Image.Image:
    """By default, from the middle."""
    with closing(Clip(path)) as clip:
        if frame := clip.frame_at(clip.seconds / 2 if time is None else time) or clip.frame_at(0):
            return frame
    raise UnreadableImage("the video has no frame that can be read")
