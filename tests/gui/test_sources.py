"""Sources that need a person's word, and clocks that were wrong."""

import shutil

from conftest import timed
from PIL import Image, ImageOps
from PySide6.QtCore import QDate, QDateTime, QTime, QTimeZone

from fsl_desktop.gui.dialogs.folders.clock_panel import ClockPanel
from fsl_desktop.gui.dialogs.imports import WaysPanel


def ways(user):
    user.wait(lambda: user.offered("Import"))
    return user.panel(WaysPanel)


def test_a_table_with_several_labels_offers_to_allow_them(user, fake_models, colours, tmp_path):
    user.open_all(colours["red"][0].parent)
    (table := tmp_path / "t.csv").write_text("file,label\n00.jpg,sea\n01.jpg,hill\n02.jpg,hill|sea")
    user.window.import_labels(table)
    assert {way: label.text() for way, label in ways(user).outcomes.items()} == {
        "several": "3 images in 2 classes: sea 2, hill 2",
        "one": "2 images in 2 classes: sea 1, hill 1",
    }
    user.take("Import")
    assert user.project.policy.allows_several
    assert sorted(len(each.labels) for each in user.project.decisions.values()) == [1, 1, 2]
    user.controller.session.undo()
    assert (user.project.policy.allows_several, user.project.classes) == (False, {})


def test_a_dropped_tree_with_two_levels_is_asked_about(user, fake_models, colours, tmp_path):
    for name, path in zip(("fox/day", "fox/night", "deer/day"), colours["red"], strict=False):
        (tmp_path / "set" / name).mkdir(parents=True)
        shutil.copy(path, tmp_path / "set" / name)
    user.open_all(colours["red"][0].parent)
    user.drop(user.work.classes.new_class, tmp_path / "set")
    ways(user).ways["level-2"].click()
    user.take("Import")
    assert sorted(each.name for each in user.project.classes.values()) == ["day", "night"]


def test_times_that_run_backwards_lead_to_setting_the_clock(user, fake_models, colours, tmp_path):
    days = ("2024-05-01", "2024-05-02", "2024-05-03", "2020-01-01", "2020-01-02")
    for number, (path, day) in enumerate(zip(colours["red"], days, strict=False)):
        timed(path, tmp_path / "card" / f"IMG_000{number}.JPG", f"{day} 10:00:00")
    user.open_all(tmp_path / "card")
    user.wait(lambda: "run backwards at 1 picture (IMG_0003.JPG)" in user.advice)
    user.take("Set the clock…")
    panel = user.panel(ClockPanel)
    assert panel.said.text() == "IMG_0003.JPG, now 2020-01-01 10:00:00"
    panel.time.setDateTime(QDateTime(QDate(2024, 5, 9), QTime(8, 30), QTimeZone.utc()))
    user.take("Shift the times")
    taken = user.controller.session.snapshot().times(user.project.items.ids).astype(str).tolist()
    assert taken[2:] == ["2024-05-03T10:00:00", "2024-05-09T08:30:00", "2024-05-10T08:30:00"]
    user.wait(lambda: not user.offered("Set the clock…"))


def test_copies_across_splits_are_offered(user, fake_models, colours, tmp_path):
    for name in ("red", "blue"):
        for split, path in zip(("train", "test"), colours[name], strict=False):
            (tmp_path / "set" / split / name).mkdir(parents=True)
            shutil.copy(path, tmp_path / "set" / split / name)
    ImageOps.mirror(Image.open(colours["red"][0])).save(tmp_path / "set/test/red/mirrored.jpg")
    user.window.import_labels(tmp_path / "set")
    user.take("Show them")
    assert sorted(path.rsplit("set", 1)[1][1:5] for path in user.shown()) == ["test", "trai"]
