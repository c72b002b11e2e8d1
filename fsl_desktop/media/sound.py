"""Playing a short sound. A new one cuts off the last."""

from collections.abc import Generator
from itertools import islice
from typing import Any

import numpy as np

from fsl_desktop.errors import FslError
from fsl_desktop.support.arrays import Array

_RATE = 44_100
MOST_SECONDS = 30
_NOTES = {"chime": (880, 1320), "buzz": (160, 130)}  # hertz


def built_in(name: str) -> Array:
    """Samples, as `decoded` gives them."""
    times = np.arange(int(0.18 * _RATE)) / _RATE
    waves = [np.sin(2 * np.pi * pitch * times) for pitch in _NOTES[name]]
    notes = [np.sign(wave) / 2 if name == "buzz" else wave for wave in waves]
    return (12_000 * np.concatenate(notes * np.exp(-12 * times))).astype(np.int16)


def decoded(content: bytes) -> Array:
    """The start of a WAV, MP3, FLAC or Ogg file, as 16-bit mono samples."""
    import miniaudio

    try:
        parts = miniaudio.stream_memory(
            content, nchannels=1, sample_rate=_RATE, frames_to_read=_RATE // 10
        )
        return np.concatenate([np.asarray(e, np.int16) for e in islice(parts, 10 * MOST_SECONDS)])
    except (miniaudio.MiniaudioError, ValueError) as error:
        raise FslError("That is not a sound in WAV, MP3, FLAC or Ogg.") from error


class Speaker:
    """Raises FslError where there is no sound device. For one thread at a time."""

    def __init__(self) -> None:
        self._device: Any = None

    def play(self, samples: Array) -> None:
        import miniaudio

        try:
            self._device = self._device or miniaudio.PlaybackDevice(
                nchannels=1, sample_rate=_RATE, buffersize_msec=60
            )
            self._device.stop()
            next(stream := _stream(samples))
            self._device.start(stream)
        except miniaudio.MiniaudioError as error:
            raise FslError("No sound can be played. Check the speakers.") from error

    def close(self) -> None:
        if device := self._device:
            self._device = None
            device.close()


def _stream(samples: Array) -> Generator[bytes, int, None]:
    start, wanted = 0, (yield b"")
    while start < len(samples):
        start += wanted
        wanted = yield samples[start - wanted : start].tobytes()
