"""Which files make one visit, and when it was."""

import os
from contextlib import closing
from itertools import groupby

import numpy as np
import pytest
from clips import write_clip, zero_packets
from conftest import rows, run, timed
from PIL import Image

from fsl_desktop.engine.library.item_table import ItemTable
from fsl_desktop.engine.subjects.bursts import bursts_of
from fsl_desktop.project import edits, settings
from fsl_desktop.project.clocks import ClockScope, times_of
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import File

DAY = 86_400


@pytest.fixture
def project(tmp_path):
    with closing(Project.new()) as project:
        project.apply(edits.add_folder(project, tmp_path))
        project.apply(settings.choose_videos(True))
        yield project


def add(project, seconds):
    items = project.add_files([File(1, name) for name in seconds])
    project.note_items(items, taken=np.array([*seconds.values()], "datetime64[s]"))
    return items


def found(project, seconds=None):
    """The bursts as letters, one for each file in the order given, and where clocks run back."""
    items = add(project, seconds) if seconds else project.items.ids
    (table := ItemTable()).update(project, items)
    bursts, letters = (
        bursts_of(project.files, project.items, table, project.clock_shifts, 60),
        {0: "-"},
    )
    named = (letters.setdefault(e, chr(96 + len(letters))) for e in bursts.firsts[items].tolist())
    return "".join(named), [project.file_of(item).path for item in bursts.resets.tolist()]


def numbered(*seconds, start="IMG_"):
    return {f"{start}{n:04}.JPG": each for n, each in enumerate(seconds, 1)}


@pytest.mark.parametrize(
    ("seconds", "bursts", "resets"),
    [
        ({"a.jpg": 120, "b.jpg": 0, "c.jpg": 60, "d.jpg": 181, "x/e.jpg": 60}, "aaabc", []),
        (numbered(190, 191, 8 * DAY, 8 * DAY + 1, 220, 221), "aabbcc", ["IMG_0005.JPG"]),
        (numbered(190, 191, 192, 160, 161, 162), "aaabbb", ["IMG_0004.JPG"]),
        (
            {f"A ({n}).JPG": time for n, time in enumerate((30, 31, 10, 11), 8)},
            "aabb",
            ["A (10).JPG"],
        ),
        (
            {"I001_c1.JPG": 30, "I002_c1.MP4": 32, "I003_c1.JPG": 10, "I004_c1.MP4": 12},
            "aabb",
            ["I003_c1.JPG"],
        ),
        (numbered(11, 10, 12, 500, 501), "aaabb", []),
        (numbered(900, 0, 901, 1, 902, 2), "ababab", []),  # numbered by something else
        ({"IMG_9998.JPG": 0, "IMG_9999.JPG": 1, **numbered(2, 3, 4, 900, 901)}, "aaaaabb", []),
        ({"DCIM/100_0506/A9999.JPG": 0, "DCIM/101_0507/A0001.JPG": 1}, "aa", []),
        (
            {"n/100RECNX/R9999.JPG": 0, "n/101RECNX/R0001.JPG": 1, "s/101RECNX/R0002.JPG": 2},
            "aab",
            [],
        ),
        (numbered(0, 900, start="100MEDIA/") | numbered(1, 901, start="101MEDIA/"), "abcd", []),
        ({"101north/0001.JPG": 0, "102south/0001.JPG": 1}, "ab", []),
        ({"I0001.JPG": 0, "V0002.MP4": 3, "V0003.MP4": 500, "V0004.MP4": 501}, "aa--", []),
        (
            {"I001.JPG": 5, "I002.MP4": 9, "I003.JPG": DAY, "I004.JPG": DAY + 1}
            | {"I005.JPG": 8, "I006.MP4": 11},
            "aabbcc",
            ["I005.JPG"],
        ),
    ],
)
def test_visits(project, seconds, bursts, resets):
    assert found(project, seconds) == (bursts, resets)


@pytest.mark.parametrize(
    ("steps", "sizes"),
    [
        ([60] * 12, [1] * 13),
        ([59, 61, 60] * 4, [1] * 13),
        ([10] * 12, [13]),
        ([10] * 30, [1] * 31),
        ([3] * 40, [1] * 41),
        ([1, 1, 58] * 12, [3] * 12 + [1]),
        ([60] * 8 + [27, 1, 1, 31] + [60] * 8, [1] * 9 + [3] + [1] * 9),
        ([1] * 40, [41]),
        ([8, 35, 12, 50, 6, 21, 9, 44, 15, 7, 28, 11], [13]),
        ([10] * 4 + [900] + [10] * 4 + [700] + [10] * 4, [5, 5, 5]),
    ],
)
def test_a_time_lapse_is_not_a_burst_and_a_long_visit_is(project, steps, sizes):
    bursts, _ = found(project, numbered(*np.r_[0, steps].cumsum().tolist()))
    assert [len([*each]) for _, each in groupby(bursts)] == sizes


def test_a_shift_moves_only_its_own_files_and_mends_a_reset(project):
    items = add(project, numbered(DAY, DAY + 1, DAY + 2, 5, start="a/") | {"b/0009.JPG": 5})
    project.apply(settings.shift_clock(project, ClockScope(1, "a/", "a/0004.JPG"), DAY))
    assert found(project) == ("aaaab", [])
    project.apply(settings.shift_clock(project, ClockScope(), 3600))
    times = times_of(project.files, project.items, project.clock_shifts, items)
    assert times.astype(int).tolist()[2:] == [DAY + 3602, DAY + 3605, 3605]
    project.undo()
    project.undo()
    assert found(project) == ("aaabc", ["a/0004.JPG"])


def test_a_photo_and_its_clip_have_one_answer_and_their_own_times(colour_card, tmp_path, capsys):
    _, given, swatches = colour_card
    timed(swatches["grey"][0], (card := tmp_path / "hybrid") / "1.jpg", "2024-05-06 23:30:00")
    shown = [
        swatches[name][9 + n] for n, name in enumerate(["grey"] * 2 + ["red"] * 2 + ["grey"] * 4)
    ]
    pictures = [np.asarray(Image.open(path).resize((64, 48))) for path in shown]
    tags = {"creation_time": "2024-05-06T23:30:03Z"}
    write_clip(card / "2.mp4", range(8), pictures=pictures, tags=tags)
    zero_packets(write_clip(card / "3.avi", range(8), "mjpeg", pictures), slice(5, 7))
    os.utime(card / "3.avi", (1_600_000_000,) * 2)
    flags = ("--examples", given, "--background", "grey", "--videos", "--details", "--burst-gap")
    flags += ("--look", "quick", "--strictness", 0, "--save", project := tmp_path / "p.fsl")
    assert run("label", card, *flags, "--out", out := tmp_path / "out.csv") == 0
    assert "Only a part could be decoded of 1 clip (3.avi)" in capsys.readouterr().err
    photo, clip, undated = rows(out).values()
    assert [(e["label"], e["burst"]) for e in (photo, clip)] == [("red", "1")] * 2
    assert (photo["time_in_video"], clip["time_in_video"] in ("2.0", "3.0")) == ("", True)
    assert (clip["taken"], undated["taken"][:9]) == ("2024-05-06T23:30:03", "2020-09-1")
    assert (
        run("summary", project, "--by", "day", "--clock-shift", 1, "--out", out, "--overwrite") == 0
    )
    assert "2024-05-07,red,2,0,1" in out.read_text()
