"""The real capture path, on videos made here and on a stream served from this computer."""

import io
import json
import subprocess
import sys
import time
from contextlib import closing

import cv2
import numpy as np
import pytest
from conftest import TAUGHT, training_set
from driver import LEFT
from PIL import Image
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

from fsl_desktop import Labeler
from fsl_desktop.cli.main import main
from fsl_desktop.engine.live.answers import LiveAnswer, LiveModel, Take
from fsl_desktop.errors import FslError
from fsl_desktop.gui.camera import recorder
from fsl_desktop.media.decode import decode
from fsl_desktop.media.framing import WHOLE, Region
from fsl_desktop.media.video import camera
from fsl_desktop.project import edits, settings
from fsl_desktop.project.records import Origin


def lossless_video(path, pictures, rate=10):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"FFV1"), rate, pictures[0].size)
    for picture in pictures:
        writer.write(np.asarray(picture)[..., ::-1])
    writer.release()
    return str(path)


def test_a_frame_and_the_same_picture_as_a_file_get_the_same_answer(
    session, leaves, tmp_path, capsys
):
    (folder := tmp_path / "stills").mkdir()
    pictures = [decode(leaves[kind][7]).image for kind in (*TAUGHT, "Ginkgo")]
    paths = [folder / f"{number}.png" for number in range(4)]
    for picture, path in zip(pictures, paths, strict=True):
        picture.save(path)
    video, project = lossless_video(tmp_path / "vidéo 100%d.mkv", pictures), session.project
    for region in (WHOLE, Region(0.05, 0, 0.85, 0.9)):
        session.apply(edits.set_region(project, 1, region))
        session.apply(settings.choose_camera_region(region))
        session.finish()
        assert main(["watch", video, "--project", str(project.path)]) == 0
        assert [json.loads(line) for line in capsys.readouterr().out.splitlines()] == [
            {
                "time": n / 10,
                "label": p.label,
                "confidence": round(p.confidence, 4),
                "unknown": p.unknown,
            }
            for n, p in enumerate(Labeler.open(project.path).predict(paths))
        ]
    model = LiveModel(session.learning.model, region)
    novelties = [model.answer(frame).novelty for frame in camera.frames(video)]
    assert novelties == pytest.approx(
        [p.novelty for p in Labeler.open(project.path).predict(paths)], abs=1e-5
    )


def test_watch_follows_a_stream_and_stops_when_its_reader_does(session, stream):
    command = ["-m", "fsl_desktop", "watch", stream.address, "--project", session.project.path]
    with subprocess.Popen(
        [sys.executable, *command], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as watch:
        lines = [json.loads(watch.stdout.readline()) for _ in range(3)]
        watch.stdout.close()
        assert (watch.wait(60), watch.stderr.read()) == (0, b"")
    assert [line["label"] for line in lines] == ["Oak"] * 3
    assert lines[0]["time"] < lines[1]["time"] < lines[2]["time"]


def test_the_shared_clips_are_read_to_their_end(shared):
    assert (clips := [*(shared("formats") / "video").glob("*.m*")])
    for clip in clips:
        times = [frame.time for frame in camera.frames(str(clip))]
        assert len(times) > 20
        assert times == sorted(times)


def test_bad_sources_get_plain_messages(tmp_path, stream):
    (tmp_path / "notes.mp4").write_text("no video")
    stream.plugged = False
    for source, message in (
        ("57", "amera 57"),
        (tmp_path / "gone.mp4", "not a camera's number, a video file"),
        (tmp_path / "notes.mp4", "not a video"),
        (stream.address, "stream cannot be opened"),
    ):
        with pytest.raises(FslError, match=message):
            next(camera.frames(str(source)))


def test_the_newest_frame_wins(tmp_path):
    video = lossless_video(
        tmp_path / "v.mkv", [Image.new("RGB", (32, 32), (n, 0, 9)) for n in range(20)], 100
    )
    with closing(camera.Capture(video)) as capture:
        while not capture.ended:
            time.sleep(0.01)
        assert capture.newer_than(None, 0).pixels[0, 0].tolist() == [19, 0, 9]
        assert (capture.newer_than(capture.latest, 0), capture.failure) == (None, "")


def test_a_burst_is_thinned_and_cut_to_the_region(leaves):
    burst, rng = Take(Region(0, 0, 1, 0.5)), np.random.default_rng(0)
    for number in range(12):
        pixels = np.asarray(decode(leaves["Oak"][number // 4]).image) + rng.normal(
            0, 2, (256, 256, 3)
        )
        burst.offer(camera.Frame(pixels.clip(0, 255).astype(np.uint8), number, number))
    assert [Image.open(io.BytesIO(each)).size for each in burst.pictures] == [(256, 128)] * 3


def test_smoothing_follows_time():
    first, second = (
        LiveAnswer(camera.Frame(None, t, t), training_set(2), np.array(p), 0, None)
        for t, p in ((0, [1, 0]), (1, [0, 1]))
    )
    assert second.smoothed(first, 0) is second
    assert second.smoothed(first, 1).probabilities == pytest.approx([1 / np.e, 1 - 1 / np.e])


def show(user, stream, kind, leaves):
    """Waits until the picture on screen is of this kind."""
    stream.kind, wanted = kind, np.stack([decode(path).image for path in leaves[kind]]).astype(int)
    view = user.work.camera
    user.wait(lambda: view.frame and np.abs(wanted - view.frame.pixels).mean((1, 2, 3)).min() < 3)


def test_teaching_by_showing(user, stream, leaves, monkeypatch):
    user.window.use_camera(stream.address)
    view, project = user.work.camera, user.project
    show(user, stream, "Oak", leaves)
    assert view.picture.badge == "● Camera on"
    QTest.keyPress(view, Qt.Key.Key_1)
    user.wait(lambda: int(view.recorder.state[0].split()[-1]) >= 6)
    for send in (QTest.keyRelease, QTest.keyPress, QTest.keyRelease):  # a repeat, then the release
        send(view, Qt.Key.Key_1)
    user.wait(lambda: not view.recorder.state)
    show(user, stream, "Willow", leaves)
    QTest.mousePress(view.panel.buttons[2], LEFT)
    user.wait(lambda: int(view.recorder.state[0].split()[-1]) >= 6)
    QTest.mouseRelease(view.panel.buttons[2], LEFT)
    user.wait(lambda: not view.recorder.state)
    user.settle()
    assert len(project.done) == len({project.items[key].take for key in project.decisions}) == 2
    assert project.store.keys("copies") == project.decisions.keys()
    calibration = user.controller.session.learning.fit.classifier.calibration
    assert (
        user.controller.estimates,
        calibration.log_sharpness,
        calibration.novelty_threshold,
    ) == ({}, 0, 0)
    assert "Record each class again" in view.hint.message.text()
    for kind, verdict in (("Oak", "Class 1"), ("Willow", "Class 2"), ("Ginkgo", "Unsure")):
        stream.kind = kind
        user.wait(lambda verdict=verdict: view.picture.verdict[0].startswith(verdict))
    assert list(view.panel.bars.shares) == [1, 2]
    assert len(user.work.plot.live.layers) > 4

    user.press("Space")  # a paused frame is corrected with one key, and answered again
    user.wait(lambda: view.answer and view.answer.frame is view.frame)
    before, novelty = len(project.decisions), view.answer.novelty
    user.press("1")
    user.wait(lambda: view.answer and view.answer.novelty < min(1, novelty))
    assert len(project.decisions) == before + 1
    assert project.decisions[max(project.decisions)].origin == Origin.CORRECTED
    user.press("Space")

    monkeypatch.setattr(recorder, "COUNTDOWN", 0.5)
    monkeypatch.setattr(recorder, "TAKE", 1.0)
    user.click(view.panel.nothing)
    view.panel.hands_free.setChecked(True)
    user.press("3")
    assert view.recorder.state[0] == "1…  Nothing"
    user.wait(lambda: user.card("Nothing").counts.examples)
    user.press("Ctrl+Z")
    assert len(project.decisions) == before + 1
    user.press("Esc")
    user.wait(lambda: stream.viewers == 0)


def test_mirroring_changes_the_view_and_not_the_model(user, tmp_path):
    picture = Image.new("RGB", (320, 240), "blue")
    picture.paste("red", (0, 0, 160, 240))
    user.window.use_camera(lossless_video(tmp_path / "v.mkv", [picture] * 2))
    view = user.work.camera
    user.wait(lambda: "has ended" in view.hint.message.text())
    view.mirror.setChecked(True)
    user.pause(0.1)
    box = view.picture.picture_rect
    left = QPointF(box.x() + box.width() / 4, box.center().y()).toPoint()
    assert view.picture.grab().toImage().pixelColor(left).name() == "#0000ff"
    user.drag(view.picture, [(box.topLeft() + QPointF(5, 1)).toPoint(), left])
    dragged = (0.75, 1 / box.height(), 1 - 5 / box.width(), 0.5)
    assert settings.camera_region(user.project) == pytest.approx(dragged, abs=0.01)
    user.press("1")
    user.wait(lambda: user.project.decisions)
    recorded = decode(user.project.store.value("copies", 1)).image
    assert recorded.getpixel((5, 5)) == pytest.approx((0, 0, 255), abs=3)


def test_a_slow_open_and_unplugging_are_explained_and_quitting_lets_go(user, stream, monkeypatch):
    monkeypatch.setattr("fsl_desktop.gui.camera.view._PATIENCE", 1)
    monkeypatch.setattr(camera, "cameras", dict)
    user.click(user.button("Use camera"))
    view = user.work.camera
    user.wait(lambda: "No camera was found" in view.hint.message.text())
    stream.opens.clear()
    view.sources.chosen.emit(stream.address)
    user.wait(lambda: "Still opening" in view.hint.message.text())
    stream.opens.set()
    user.wait(lambda: view.frame)
    stream.plugged = False
    user.wait(lambda: "stopped sending" in view.hint.message.text())
    assert not view.picture.badge
    stream.plugged = True
    user.click(user.button("Try again"))
    user.wait(lambda: view.frame and stream.viewers == 1)
    user.press("Ctrl+W")
    user.wait(lambda: stream.viewers == 0)


def test_a_moving_scene_gets_the_quick_look_and_a_still_one_the_projects_own(user, stream, leaves):
    user.window.use_camera(stream.address)
    for card, kind in zip(user.work.classes.cards.values(), TAUGHT, strict=False):
        user.drop(card, *leaves[kind][:3])
    view, learning, acted_on = user.work.camera, user.controller.session.learning, []
    view.performer.see = acted_on.append

    def shows(model):
        return model and view.answer and view.answer.training_set is model.fit.training_set

    user.wait(lambda: shows(learning.quick_model))
    assert learning.quick_model.embedder.encoder.size < learning.model.embedder.encoder.size
    quick = learning.quick_model.fit.training_set
    user.press("Space")
    user.wait(lambda: shows(learning.model))
    assert acted_on
    assert not any(each.training_set is quick for each in acted_on)
