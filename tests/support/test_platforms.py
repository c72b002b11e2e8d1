"""Faults that Windows and macOS show, brought about on any system."""

import errno
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
import torch
from conftest import image_id, rows, run
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QMenu

from fsl_desktop.cli import watch
from fsl_desktop.embedding.runtimes.gpu import GpuRuntime
from fsl_desktop.engine.live import receivers
from fsl_desktop.errors import FslError
from fsl_desktop.media import file_flags
from fsl_desktop.media.video import camera
from fsl_desktop.project.project import Project
from fsl_desktop.support import paths


@pytest.mark.parametrize("refusals", [2, 99])
def test_a_held_file_is_tried_again_and_the_result_is_kept(tmp_path, monkeypatch, refusals):
    (target := tmp_path / "labels.csv").write_text("old")
    replace, left = Path.replace, iter(range(refusals))

    def held(self, other):
        if next(left, None) is not None:
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(self, other)

    monkeypatch.setattr(Path, "replace", held)
    refused = pytest.raises(FslError, match=r"labels\.csv, which may be open")
    with refused if refusals > 9 else nullcontext(), paths.atomic_file(target) as partial:
        partial.write_text("new")
    kept = (
        {"labels.csv": "old", "labels (new).csv": "new"} if refusals > 9 else {"labels.csv": "new"}
    )
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == kept


def test_another_name_for_a_file_is_that_file(session, photos, tmp_path, capsys):
    (table := tmp_path / "Given.csv").write_text("file,label\nOak-05.jpg,Oak\n")
    os.link(table, tmp_path / "other.csv")
    assert run("label", photos, "--examples", table, "--out", tmp_path / "other.csv") == 1
    assert "holds the examples" in capsys.readouterr().err
    os.link(session.project.path, tmp_path / "other.fsl")
    with pytest.raises(FslError, match="open in another"):
        Project.open(tmp_path / "other.fsl")


def test_placeholders_are_counted_and_bundles_are_not_entered(
    photos, examples, tmp_path, monkeypatch, capsys
):
    (photos / "más tarde").rename(photos / "Mine.photoslibrary")
    size = (photos / "Oak-05.jpg").stat().st_size
    monkeypatch.setattr(file_flags, "is_placeholder", lambda status: status.st_size == size)
    command = ("label", photos, "--examples", examples, "--out", out := tmp_path / "o.csv")
    assert (run(*command), len(rows(out))) == (0, 23)
    said = capsys.readouterr().err
    assert "Passed over 1 picture" in said
    assert "belongs to another program" in said
    assert (run(*command, "--cloud-files"), len(rows(out))) == (0, 24)


def test_the_systems_flags_are_read():
    assert file_flags.is_placeholder(SimpleNamespace(st_file_attributes=0x400020))
    assert file_flags.is_placeholder(SimpleNamespace(st_flags=0x40000020))
    assert not file_flags.is_placeholder(SimpleNamespace(st_file_attributes=0x80020))  # pinned
    assert file_flags.is_hidden(SimpleNamespace(st_file_attributes=0x12))
    assert file_flags.why_not_entered("Recovery", SimpleNamespace(st_file_attributes=0x14))


def test_the_cameras_backend_is_one_that_opencv_has():
    assert camera.cv2.videoio_registry.hasBackend(camera._BACKEND)


def test_a_failed_read_does_not_end_a_camera(monkeypatch):
    reads = iter([(False, None), (True, np.zeros((4, 4, 3), np.uint8))] * 2)
    fake = SimpleNamespace(read=reads.__next__, get=lambda _: 0, release=lambda: None)
    monkeypatch.setattr(camera, "_open", lambda *_: fake)
    assert len(list(islice(camera.frames("0"), 2))) == 2


def test_a_mac_is_asked_for_its_camera_on_the_main_thread_and_given_time_to_answer(monkeypatch):
    threads = []

    def capture(*_):
        threads.append(threading.current_thread())
        picture = np.zeros((4, 4, 3), np.uint8)
        return SimpleNamespace(
            isOpened=lambda: len(threads) > 2, read=lambda: (True, picture), release=lambda: None
        )

    monkeypatch.setattr(camera, "_ASKS_FIRST", True)
    monkeypatch.setattr(camera.cv2, "VideoCapture", capture)
    with closing(camera.Capture("0")) as opened:
        assert opened.newer_than(None, 20) is not None
    assert threads[0] is threading.main_thread()


def test_two_models_never_use_mps_at_once():
    inside, most = [], []

    class Network:
        def to(self, _device):
            return self

        def __call__(self, _batch):
            inside.append(True)
            time.sleep(0.02)
            most.append(len(inside))
            inside.pop()
            return torch.zeros(1, 4)

    Network.trunk = torch.nn.Identity()
    runtimes = [GpuRuntime(Network(), "mps", 1) for _ in range(2)]
    with patch.object(torch.Tensor, "to", lambda own, _: own), ThreadPoolExecutor(2) as pool:
        [*pool.map(lambda each: each.embed(np.zeros((3, 2, 2, 3), np.uint8)), runtimes)]
    assert most == [1] * 6


def test_events_wait_while_a_board_restarts(monkeypatch):
    steps = []
    port = SimpleNamespace(write=steps.append)
    monkeypatch.setattr("serial.Serial", lambda *_, **__: nullcontext(port))
    monkeypatch.setattr(receivers, "time", SimpleNamespace(sleep=steps.append))
    receiver = receivers.Receiver("serial", "COM3", print)
    receiver.send(receivers.Message("fox", 1, None))
    receiver.close(20)
    assert steps == [2.5, b"fox\n"]


def test_windows_error_for_a_closed_pipe_ends_watch_quietly(monkeypatch, tmp_path):
    def closed(_text):
        raise OSError(errno.EINVAL, "Invalid argument")

    with (tmp_path / "out").open("w") as file:
        monkeypatch.setattr(sys, "stdout", SimpleNamespace(write=closed, fileno=file.fileno))
        assert not watch._printed("{}")
        monkeypatch.undo()


def test_the_number_row_labels_on_an_azerty_keyboard(taught):
    taught.select("Oak-05.jpg")
    code, plain = 3 if sys.platform == "win32" else 11, Qt.KeyboardModifier.NoModifier
    QApplication.sendEvent(
        taught.work.grid,
        QKeyEvent(QEvent.Type.KeyPress, Qt.Key.Key_Eacute, plain, code, 19, 0, "é"),
    )
    assert taught.project.decisions[image_id(taught.project, "Oak-05.jpg")].label == 2


def test_no_menu_holds_a_bare_key(user):
    menus = user.window.menuBar().findChildren(QMenu)
    keys = {action.shortcut().toString() for menu in menus for action in menu.actions()}
    assert {key for key in keys if "Ctrl" not in key and "Meta" not in key} <= {
        "",
        "F1",
        "F3",
        "F4",
        "F5",
        "F6",
    }
