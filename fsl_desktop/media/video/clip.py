"""A video file's frames, by their own timestamps. Its header's counts and rates are not trusted."""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeAlias

import av
import numpy as np
from av.container import InputContainer
from av.format import Flags
from PIL import Image

from fsl_desktop.errors import UnreadableImage, cause
from fsl_desktop.media.decoders.budget import require_size
from fsl_desktop.media.video import clip_header
from fsl_desktop.support.arrays import Array

MOST_SAMPLES = 120
_SEEK_FROM = 4.0  # seconds ahead; up to there, reading on is quicker
_LONGEST_STEP = 10.0  # seconds; in a format whose clock may jump, a longer one is a jump
_MOST_HELD = 32_000_000  # bytes of packets that may never need decoding
_USUAL_RATE = 30
_Packet: TypeAlias = "av.Packet[av.VideoStream]"


class ClipFrame(NamedTuple):
    time: float  # seconds from the first frame
    picture: av.VideoFrame

    def upright(self) -> Image.Image:
        with _failing_as_unreadable():
            image: Image.Image = self.picture.to_image()  # type: ignore[no-untyped-call]
        return image.rotate(self.picture.rotation, expand=True)


class Clip:
    """For one thread. Raises UnreadableImage."""

    def __init__(self, path: Path) -> None:
        self._path, self._held = path, ExitStack()
        self._wanted = 0.0  # the frames before it are decoded only if later ones need them
        self._frames: Iterator[ClipFrame] | None = None
        self._before: ClipFrame | None = None  # the frames on each side of the wanted time
        self._after: ClipFrame | None = None
        self._open()

    def close(self) -> None:
        self._held.close()

    @property
    def taken(self) -> str:
        return clip_header.recorded_time({**self._stream.metadata, **self._container.metadata})

    @property
    def seconds(self) -> float:
        """It reads the whole file once, but decodes nothing."""
        return float(self._spans.max(initial=0))

    def samples(self) -> Iterator[ClipFrame | None]:
        """One a second from the start, or as many as the limit allows. None where it is damaged."""
        self._require_whole()
        step, last = max(1.0, self.seconds / MOST_SAMPLES), None
        for time in np.arange(0, max(0.1, self.seconds - 0.01), step).tolist():
            # Frames may be sparse, so a moment is damaged only if its own did not decode.
            nearest = np.abs(self._spans[:, 0] - time).min(initial=math.inf)
            if not (frame := self.frame_at(time)) or abs(frame.time - time) > nearest + step / 2:
                yield None
            elif frame.time != last:
                last = frame.time
                yield frame

    def frames(self) -> Iterator[ClipFrame]:
        """Every one that decodes."""
        self._open()
        self._wanted = -math.inf
        return self._decoded()

    def frame_at(self, time: float) -> ClipFrame | None:
        """The nearest that decodes."""
        is_far = time > self._wanted + _SEEK_FROM and self._can_seek
        must_move, self._wanted = self._frames is None or time < self._wanted or is_far, time
        if must_move and not (self._can_seek and time > 0 and self._has_sought(time)):
            self._open()
            self._start_decoding()
        while self._frames and self._after and self._after.time < time:
            self._before, self._after = self._after, next(self._frames, None)
        near = filter(None, (self._before, self._after))
        return min(near, key=lambda frame: abs(frame.time - time), default=None)

    def _open(self) -> None:
        """Also the way back to the start, which not every format can seek."""
        self.close()
        self._frames = None
        with ExitStack() as held, _failing_as_unreadable():
            if not self._path.stat().st_size:  # as a pipe is, which would never open
                raise UnreadableImage("the file is empty")
            # With no protocol allowed, a playlist cannot lead to other files or hosts.
            opened = av.open(
                held.enter_context(self._path.open("rb")),
                container_options={"protocol_whitelist": "none"},
                metadata_errors="replace",
            )
            assert isinstance(opened, InputContainer)
            self._container = held.enter_context(opened)
            stream = opened.streams.best("video")
            if not (isinstance(stream, av.VideoStream) and stream.codec_context):
                raise UnreadableImage("it holds no video in a format that is supported")
            require_size(stream.codec_context.width, stream.codec_context.height)
            stream.codec_context.thread_count = 1  # the files are read side by side
            self._stream, self._start = stream, stream.start_time or 0
            self._tick = float(stream.time_base or 1)
            self._usual_step = round(1 / (stream.guessed_rate or _USUAL_RATE) / self._tick)
            self._can_seek = Flags.ts_discont not in Flags(opened.format.flags)
            # AVI stores reordered frames with only the times at which they are decoded.
            self._lacks_order = opened.format.name == "avi" and stream.codec_context.has_b_frames
            self._held = held.pop_all()

    @cached_property
    def _spans(self) -> Array:
        """(frames, 2): when each that is shown begins and ends."""
        self._open()
        stamps = [
            (packet.pts or 0, packet.duration or self._usual_step)
            for packet in self._packets()
            if not packet.is_discard
        ]
        spans: Array = (np.reshape(stamps, (-1, 2)).cumsum(1) - self._start) * self._tick
        return spans

    def _require_whole(self) -> None:
        claimed = max(
            (self._container.duration or 0) / av.time_base,
            self._stream.frames / float(self._stream.average_rate or math.inf),
        )
        with _failing_as_unreadable():
            if claimed > 1.1 * self.seconds + 0.5 and clip_header.is_cut_short(self._path):
                raise UnreadableImage(
                    f"the video is damaged: it stops at {self.seconds:.0f} of its "
                    f"{claimed:.0f} seconds"
                )

    def _time(self, stamp: int | None) -> float:
        return ((stamp or 0) - self._start) * self._tick

    def _has_sought(self, time: float) -> bool:
        try:
            self._container.seek(self._start + int(time / self._tick), stream=self._stream)
        except av.FFmpegError:
            return False
        self._start_decoding()
        return bool(self._after and self._after.time <= time)

    def _start_decoding(self) -> None:
        self._frames = self._decoded()
        self._before, self._after = None, next(self._frames, None)

    def _packets(self) -> Iterator[_Packet]:
        """Each with a time. Where recordings were joined, the clock runs on across the joint."""
        shift, last = 0, None
        with suppress(av.FFmpegError, IndexError):  # the rest of the file makes no sense
            for packet in self._container.demux(self._stream):
                if not packet.size:
                    continue
                expected = self._start if last is None else last + self._usual_step
                stamps = [each for each in (packet.dts, packet.pts) if each is not None]
                stamps = stamps or [expected - shift]
                step = (stamps[0] + shift - expected) * self._tick
                longest = max(_LONGEST_STEP, 3 * self._usual_step * self._tick)
                if last is not None and not self._can_seek and not -longest / 10 < step < longest:
                    shift = expected - stamps[0]
                packet.dts = last = stamps[0] + shift
                packet.pts = stamps[0 if self._lacks_order else -1] + shift
                yield packet

    def _decoded(self) -> Iterator[ClipFrame]:
        held: list[_Packet] = []
        size, fed = 0, deque[int | None]()  # the stamps of the frames that are still to come out
        for packet in self._packets():
            # The group before is kept if it is near, in case this key frame is the bad one.
            if held and packet.is_keyframe and self._time(packet.pts) < self._wanted - 0.25:
                held, size = [], 0
                self._stream.codec_context.flush_buffers()
                fed.clear()
            held.append(packet)
            size += packet.size
            if self._time(packet.dts) >= self._wanted or size > _MOST_HELD:
                due, held, size = held, [], 0
                yield from (frame for each in due for frame in self._decode(each, fed))
        yield from (frame for each in (*held, None) for frame in self._decode(each, fed))

    def _decode(self, packet: "_Packet | None", fed: deque[int | None]) -> list[ClipFrame]:
        try:
            pictures = self._stream.codec_context.decode(packet)
        except av.FFmpegError:
            return []
        fed += [packet.pts] if packet and self._lacks_order else []
        return [ClipFrame(max(0, self._time(fed.popleft() if fed else e.pts)), e) for e in pictures]


def still(path: Path, time: float | None) -> Image.Image:
    """By default, the first frame."""
    with closing(Clip(path)) as clip:
        if frame := clip.frame_at(time or 0):
            return frame.upright()
    raise UnreadableImage("the video has no frame that can be read")


@contextmanager
def _failing_as_unreadable() -> Iterator[None]:
    try:
        yield
    except (av.FFmpegError, ValueError) as error:
        raise UnreadableImage("not a video, or one that was not written to its end") from error
    except OSError as error:
        raise UnreadableImage(cause(error)) from error
