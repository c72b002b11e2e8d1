import logging
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pytest
from conftest import run

from fsl_desktop import FslError, Labeler
from fsl_desktop.embedding.cache import space
from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.engine.output.results import Results
from fsl_desktop.engine.session import Mode, Session
from fsl_desktop.gui.shell import app
from fsl_desktop.project import edits
from fsl_desktop.project.project import Project

HERE = Path(__file__).parent
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and POSIX limits")


def harm(how, path):
    command = [sys.executable, HERE / "crashing.py", how, path]
    return subprocess.check_output(command, text=True).splitlines()


@posix
def test_every_acknowledged_edit_survives_a_hundred_kills(tmp_path):
    Project.new(path := tmp_path / "p.fsl").close()
    kills = [tuple(map(int, line.split())) for line in harm("kills", path)]
    assert len(kills) == 100
    assert all(acknowledged <= held <= acknowledged + 1 for acknowledged, held, _ in kills)
    assert any(midway for _, _, midway in kills)
    assert kills[-1][1] > 0


@posix
def test_a_full_disk_gives_a_message_and_an_intact_project(tmp_path):
    Project.new(path := tmp_path / "p.fsl").close()
    [count, message] = harm("full_disk", path)[0].split(" ", 1)
    assert message.startswith(f"Could not save to {path}")
    with closing(Project.open(path)) as project:
        assert len(project.classes) == int(count) > 0


@posix
def test_a_read_only_place_gives_a_message_and_an_untouched_project():
    with tempfile.TemporaryDirectory() as folder:
        Project.new(path := Path(folder, "p.fsl")).close()
        before = path.read_bytes()
        path.chmod(0o444)
        path.parent.chmod(0o555)
        [line] = harm("read_only", path)
        assert line.startswith(f"0 Could not save to {path} (attempt to write a readonly")
        assert path.read_bytes() == before


def test_damaged_caches_are_rebuilt(fake_models, session, empty_cache):
    expected = Results(session).rows()
    folder = empty_cache()
    for name in ("thumbnails", "predictions"):
        (folder / f"{name}.sqlite").write_bytes(b"SQLite format 3\0" + bytes(range(256)) * 200)
    with Session(Project.open_copy(session.project.path), Hardware(), Mode.WINDOW) as again:
        again.finish()
        assert Results(again).rows() == expected
    assert space.sizes()["embeddings"] > 27 * 4096


def test_another_process_cannot_edit_an_open_project(session, examples):
    before = session.project.path.read_bytes()
    command = [sys.executable, "-m", "fsl_desktop", "import", session.project.path, examples]
    refused = subprocess.run(command, capture_output=True, text=True)
    assert refused.returncode == 1
    assert "open in another window" in refused.stderr
    assert session.project.path.read_bytes() == before


@posix
def test_a_killed_export_leaves_nothing_under_its_name(session, photos, tmp_path):
    for number in range(1500):
        (photos / f"{number}.jpg").hardlink_to(photos / "Oak-05.jpg")
    session.look_again()
    session.finish()
    session.project.flush()
    command = [sys.executable, "-m", "fsl_desktop", "export", session.project.path]
    flags = ["--format", "folders", "--include-predicted", "--out", out := tmp_path / "out"]
    with subprocess.Popen([*command, *flags]) as export:
        while not any(tmp_path.glob(".*.partial/*")):
            assert export.poll() is None
            time.sleep(0.002)
        export.kill()
    assert not out.exists()


class Trap:
    def __reduce__(self):
        return Path("sprung").touch, ()


def test_weights_and_projects_from_others_run_no_code(session, tmp_path, monkeypatch, examples):
    monkeypatch.chdir(tmp_path)
    (weights := tmp_path / "w.safetensors").write_bytes(pickle.dumps(Trap(), protocol=2))
    with pytest.raises(FslError, match="not a file of weights"):
        Labeler(backbone=weights)
    shutil.copy(weights, "new.safetensors.checkpoint")
    assert run("train", examples, "--backbone", "conv4", "--out", "new.safetensors") == 1
    for values, message in (
        ({"weights": "trap"}, "not a file of weights"),
        ({"backbone": str(weights)}, "Unknown backbone"),
        ({"backbone": "timm/../../x"}, "Unknown backbone"),
        ({"method": "os:system"}, "Unknown method"),
    ):
        with closing(Project.open_copy(session.project.path)) as theirs:
            theirs.write({"weights": {"trap": (weights.read_bytes(),)}})
            theirs.write(edits.change_settings("", values).tables)
            theirs.save_as(path := tmp_path / "theirs.fsl")
        with pytest.raises(FslError, match=message):
            Labeler.open(path)
    assert not Path("sprung").exists()


def test_an_unexpected_error_is_logged_and_shown_and_work_goes_on(
    user, photos, caplog, monkeypatch
):
    user.drop(user.window, photos)
    user.settle()
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    app.report_unexpected_errors(user.window)
    monkeypatch.setattr(user.work.labelling, "clear", lambda: {}["in a key"])
    with caplog.at_level(logging.ERROR):
        user.press("Backspace")
        assert "Something went wrong: 'in a key'" in user.window.notice_bar.message.text()
        user.controller.background.submit("broken", lambda _: [][0])
        user.wait(lambda: "in the background" in user.window.notice_bar.message.text())
    assert [record.exc_info[0] for record in caplog.records] == [KeyError, IndexError]
    user.window.notices.all.clear()
    user.controller.select(user.work.grid.images[:1])
    user.type("Birch")
    user.press("Return")
    assert len(user.project.decisions) == 1
