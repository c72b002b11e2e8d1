"""Events, and where they go: a local socket, a pseudo-terminal, a file, and the window."""

import csv
import io
import os
import socket
import sys
import wave
from contextlib import closing

import numpy as np
import pytest
from conftest import run, training_set, video
from PIL import Image
from pythonosc.osc_message import OscMessage

from fsl_desktop.engine.live.answers import LiveAnswer
from fsl_desktop.engine.live.events import EventDetector
from fsl_desktop.errors import FslError
from fsl_desktop.gui.classes.actions_panel import ActionsPanel
from fsl_desktop.media import sound
from fsl_desktop.media.decode import decode
from fsl_desktop.media.video.camera import Frame
from fsl_desktop.methods.label_policy import ONE_LABEL, SEVERAL_LABELS
from fsl_desktop.project import actions
from fsl_desktop.project.actions import Actions, EventRule
from fsl_desktop.project.project import Project

SHARES = {
    "a": (0.9, 0.1, 0),
    "w": (0.6, 0.4, 0),
    "b": (0.1, 0.9, 0),
    "&": (0.95, 0.9, 0),
    "-": (0, 0, 1),
    "?": (1, 0, 0),
}


@pytest.mark.parametrize(
    ("frames", "fired"),
    [
        ("aaaaaaaaaaaabbbbbbbbbbbb", [1, 2]),
        ("aaaa-aaaabaaaaawwwwwwwwaaaaaaa", [1]),
        ("aaaaaa------aaaaaa??????aaaaaa", [1, 1, 1]),
        ("ababababab-aaa-bbb-wwwwwwww", []),
        ("----------??????????", []),
        ("&&&&&&&&&&&&", [1, 2]),
        ("aaaaaa&&&&&&bbbbbb&&&&&&", [1, 2, 1]),
    ],
)
def test_an_event_fires_once_and_does_not_flicker(frames, fired):
    detector, found = EventDetector(), []
    taught = training_set(3, SEVERAL_LABELS if "&" in frames else ONE_LABEL, background=3)
    for number, sign in enumerate(frames):
        frame = Frame(None, number / 10, 0)
        answer = LiveAnswer(frame, taught, np.array(SHARES[sign]), 2 * (sign == "?"), None)
        found += detector.see(answer, EventRule(), 1)
    assert [event.label for event in found] == fired


@pytest.fixture
def listener():
    with socket.socket(type=socket.SOCK_DGRAM) as own:
        own.bind(("127.0.0.1", 0))
        own.settimeout(10)
        yield own, f"127.0.0.1:{own.getsockname()[1]}"


@pytest.fixture
def signs(leaves, tmp_path):
    return video(
        tmp_path / "signs.avi", [leaves[kind][6] for kind in ("Oak", "Oak", "Willow", "Oak")]
    )


@pytest.mark.skipif(sys.platform == "win32", reason="there are no pseudo-terminals")
def test_watch_writes_and_sends_its_events(session, signs, listener, tmp_path, capsys):
    ours, theirs = os.openpty()
    flags = (
        "--events",
        log := tmp_path / "e.csv",
        "--osc",
        listener[1],
        "--serial",
        os.ttyname(theirs),
    )
    assert run("watch", signs, "--project", session.project.path, *flags) == 0
    assert len(capsys.readouterr().out.splitlines()) == 16
    with log.open() as file:
        events = [(row["time"], row["label"]) for row in csv.DictReader(file)]
    assert events == [("0.500", "Oak"), ("2.500", "Willow"), ("3.500", "Oak")]
    assert OscMessage(listener[0].recv(999)).params == ["Oak", pytest.approx(1, abs=0.1)]
    assert os.read(ours, 99) == b"Oak\nWillow\nOak\n"
    os.close(ours)
    os.close(theirs)


def test_an_unplugged_receiver_is_reported_once_and_other_files_are_spared(
    session, signs, tmp_path, capsys
):
    command = ("watch", signs, "--project", session.project.path)
    assert run(*command, "--serial", tmp_path / "gone") == 0
    assert capsys.readouterr().err.count("Events cannot go to") == 1
    (own := tmp_path / "labels.csv").write_text("file_name,label")
    assert [run(*command, "--events", own), run(*command, "--osc", "9000")] == [1, 1]
    assert own.read_text() == "file_name,label"
    own.write_text(earlier := "time,label,confidence\n1,Oak,1\n")
    assert run("watch", tmp_path / "gone.avi", *command[2:], "--events", own) == 1
    assert own.read_text() == earlier


def test_anothers_project_sends_nothing_until_it_is_allowed(taught, stream, listener, tmp_path):
    (frames := tmp_path / "frames").mkdir()
    oak, own = (
        taught.project.class_named("Oak"),
        Actions(words="Hi", counts="yes", frames=str(frames), osc=listener[1]),
    )
    taught.controller.edit(lambda: actions.choose(oak, own, EventRule()))
    taught.window.use_camera(stream.address)
    view = taught.work.camera
    taught.wait(lambda: view.picture.words == "Hi")
    assert view.panel.counts.text() == "Oak × 1"
    assert not any(frames.iterdir())
    taught.click(taught.button("Allow on this computer"))
    taught.press("F11")
    stream.kind = "Birch"
    taught.wait(lambda: not view.picture.words)
    stream.kind = "Oak"
    taught.wait(lambda: any(frames.glob("Oak/*.jpg")))
    assert OscMessage(listener[0].recv(999)).params[0] == "Oak"
    assert view.presentation.isFullScreen()
    assert view.presentation.size() == view.screen().size()


def test_actions_are_set_on_the_card_and_kept_in_the_project(taught, leaves, listener):
    taught.card_menu("Oak", "Camera actions…")
    panel = taught.panel(ActionsPanel)
    for combo in (panel.sound, panel.picture):
        taught.answer_dialog(leaves["Oak"][0])
        taught.choose(combo, "From a file…")
        assert bool(panel.problem.text()) == (combo is panel.sound)
    panel.osc.setText(listener[1])
    taught.click(taught.button("Save"))
    with closing(Project.open_copy(taught.project.path)) as stored:
        own = actions.of_class(stored, stored.class_named("Oak"))
        assert (own.sound, own.osc) == ("", listener[1])
        assert decode(actions.asset(stored, own.picture)).image.size == (256, 256)
    taught.work.camera.performer.prepare()
    assert not taught.work.camera.performer.forbidden


def test_a_sound_file_is_decoded(tmp_path):
    with wave.open(str(path := tmp_path / "s.wav"), "wb") as file:
        file.setparams((1, 2, 44_100, 0, "NONE", ""))
        file.writeframes((chime := sound.built_in("chime")).tobytes())
    assert np.array_equal(sound.decoded(path.read_bytes()), chime)


def test_predict_takes_pictures_and_arrays(labeler, leaves):
    picture = Image.open(path := leaves["Birch"][7])
    said = labeler.predict([picture, path, np.asarray(picture), picture.convert("RGBA")])
    assert [each.path for each in said] == [None, path, None, None]
    assert [each.novelty for each in said] == pytest.approx([said[1].novelty] * 4, abs=1e-3)

    def refilled(frame):
        for kind in ("Oak", "Willow"):
            frame[:] = Image.open(leaves[kind][7])
            yield frame

    assert [e.label for e in labeler.predict(refilled(np.array(picture)))] == ["Oak", "Willow"]
    cut = Image.open(io.BytesIO(path.read_bytes()[:2000]))
    assert [bool(each.error) for each in labeler.predict([cut, picture])] == [True, False]
    with pytest.raises(FslError, match="uint8"):
        labeler.predict([np.zeros((8, 8, 3))])
    with pytest.raises(TypeError, match="brackets"):
        labeler.predict(np.asarray(picture))
