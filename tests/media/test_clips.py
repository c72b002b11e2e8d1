import time
from contextlib import closing

import numpy as np
import pytest
from clips import time_shown, write_clip, zero_packets

from fsl_desktop.errors import UnreadableImage
from fsl_desktop.media.video import camera, clip
from fsl_desktop.media.video.clip import Clip
from fsl_desktop.media.video.clip_header import recorded_time

EVEN = np.arange(0, 12, 0.2)


def sampled(path):
    """The samples' times, with None for a damaged one. Each must show its own moment."""
    with closing(Clip(path)) as opened:
        frames = list(opened.samples())
    for frame in filter(None, frames):
        assert time_shown(frame) == pytest.approx(frame.time, abs=0.3)
    return [frame and round(frame.time, 1) for frame in frames]


@pytest.mark.parametrize(
    ("name", "times", "options"),
    [
        ("plain.mp4", EVEN, {}),
        ("fragments.mp4", EVEN, {"movflags": "frag_keyframe"}),
        ("trimmed.mp4", np.arange(-4, 12, 0.2), {}),
        ("uneven.mp4", np.r_[np.arange(0, 9, 0.5), np.arange(9, 11.8, 0.04)], {}),
        ("no-length.mkv", EVEN, {"live": "1"}),
        ("stream.mts", EVEN, {}),
        ("program.mpg", np.arange(0, 12, 0.04), {"codec": "mpeg2video"}),
        ("reordered.avi", EVEN, {}),
        ("old.avi", EVEN, {"codec": "mjpeg"}),
    ],
)
def test_a_clip_is_sampled_each_second_from_its_first_frame(name, times, options, tmp_path):
    path = write_clip(tmp_path / name, times, **options)
    assert sampled(path) == [*range(12)]
    with closing(Clip(path)) as opened:
        for moment in (10, 2, 3, 9, 0):
            assert time_shown(opened.frame_at(moment)) == pytest.approx(moment, abs=0.3)


def test_a_header_that_claims_more_than_a_whole_file_has_is_no_damage(tmp_path):
    data = bytearray(write_clip(path := tmp_path / "a.avi", EVEN, "mjpeg").read_bytes())
    at = data.index(b"strh") + 40
    data[at : at + 4] = (600).to_bytes(4, "little")
    path.write_bytes(data)
    assert sampled(path) == [*range(12)]


def test_joined_recordings_and_sparse_frames_are_read_whole(tmp_path):
    (path := tmp_path / "two.mts").write_bytes(
        2 * write_clip(tmp_path / "a.mts", EVEN).read_bytes()
    )
    with closing(Clip(path)) as opened:
        assert [round(time_shown(each)) for each in opened.samples()] == 2 * [*range(12)]
    assert sampled(write_clip(tmp_path / "sparse.mp4", [0, 5, 10])) == [0, 5, 10]


def test_a_long_clip_is_sampled_within_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(clip, "MOST_SAMPLES", 4)
    assert sampled(write_clip(tmp_path / "a.avi", EVEN, "mjpeg")) == [0, 3, 6, 9]


def test_reading_goes_on_past_bad_frames_and_tells_of_a_long_gap(tmp_path):
    zero_packets(path := write_clip(tmp_path / "a.avi", EVEN, "mjpeg"), slice(0, 21, 20))
    assert sampled(path) == pytest.approx([*range(12)], abs=0.21)
    assert len(list(camera.frames(str(path)))) == len(EVEN) - 2
    zero_packets(path, slice(26, 45))
    assert sampled(path)[5:10] == [5, None, None, None, 9]


@pytest.mark.parametrize("is_padded", [False, True])
@pytest.mark.parametrize("name", ["a.avi", "a.mkv"])
def test_a_file_that_was_cut_short_is_refused(name, is_padded, tmp_path):
    whole = write_clip(path := tmp_path / name, np.arange(0, 30, 0.2), "mjpeg").read_bytes()
    path.write_bytes(whole[: len(whole) // 2].ljust(len(whole) * is_padded, b"\0"))
    with pytest.raises(UnreadableImage, match="of its 30 seconds"):
        sampled(path)


def test_a_phones_clip_is_turned_upright(tmp_path):
    picture = np.zeros((48, 64, 3), np.uint8)
    picture[:, :20] = 255
    path = write_clip(tmp_path / "a.mp4", [0], pictures=[picture], turn=-90)
    upright = np.asarray(clip.still(path, None))
    assert (upright.shape[:2], upright[5, 24, 0] > 200) == ((64, 48), True)


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"creation_time": "2024-05-06T12:00:03.000000Z"}, "2024-05-06T12:00:03"),
        ({"DATE": "2024-05-06 12:00:03"}, "2024-05-06T12:00:03"),
        ({"date": "2024", "creation_time": "1970-01-01T00:00:00Z"}, ""),
        (
            {"creation_time": "2024-05-06T23:00:00Z"}
            | {"com.apple.quicktime.creationdate": "2024-05-07T09:00:00+1000"},
            "2024-05-07T09:00:00",
        ),
        (
            {"creation_time": "2024-05-06T23:00:00Z", "com.android.version": "14"}
            | {"com.samsung.android.utc_offset": "+0200"},
            "2024-05-07T01:00:00",
        ),
        (
            {"creation_time": "2001-09-09T01:46:40Z", "com.android.version": "14"},
            time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(10**9)),
        ),
    ],
)
def test_a_clips_time_is_by_the_cameras_clock(tags, expected):
    assert recorded_time(tags) == expected
