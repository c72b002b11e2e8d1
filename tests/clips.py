"""Video files whose frames tell their own time."""

from fractions import Fraction

import av
import numpy as np

MILLISECOND = Fraction(1, 1000)


def write_clip(path, times, codec="libx264", pictures=None, tags=(), turn=0, **options):
    """Without `pictures`, a frame's grey level is 8 for each second of its time."""
    with av.open(str(path), "w", options=options) as file:
        file.metadata.update(tags)
        stream = file.add_stream(codec, 25 if codec == "mpeg2video" else 5, {"g": "10"})
        stream.width, stream.height = 64, 48
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if codec == "libx264" and path.suffix != ".avi":
            stream.time_base = stream.codec_context.time_base = MILLISECOND
        if turn:
            stream.set_display_rotation(turn)
        for place, time in enumerate(times):
            grey = np.full((48, 64, 3), round(8 * max(time, 0)), np.uint8)
            frame = av.VideoFrame.from_ndarray(
                grey if pictures is None else pictures[place], "rgb24"
            )
            frame.pts, frame.time_base = round(1000 * time), MILLISECOND
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def time_shown(frame):
    return np.asarray(frame.upright()).mean() / 8


def zero_packets(path, which):
    data = bytearray(path.read_bytes())
    with av.open(str(path)) as file:
        for packet in [each for each in file.demux(video=0) if each.size][which]:
            data[packet.pos : packet.pos + packet.size] = bytes(packet.size)
    path.write_bytes(data)
