"""Whole jobs in the real window, by mouse and keys."""

import math
import shutil

import pytest
from conftest import TAUGHT, image_id, rows
from PIL import Image
from PySide6.QtCore import QPoint

from fsl_desktop.engine.browsing.query import Query, Tab
from fsl_desktop.engine.output import standing
from fsl_desktop.gui.browser import drops
from fsl_desktop.gui.browser.tabs import TABS
from fsl_desktop.gui.dialogs.accept_panel import AcceptPanel
from fsl_desktop.gui.dialogs.accuracy_panel import AccuracyPanel
from fsl_desktop.gui.dialogs.expert_panel import ExpertPanel
from fsl_desktop.gui.dialogs.export_panel import ExportPanel
from fsl_desktop.gui.dialogs.settings_panel import SettingsPanel
from fsl_desktop.gui.dialogs.summary_panel import SummaryPanel
from fsl_desktop.project import edits, model_choice
from fsl_desktop.project.records import Status
from fsl_desktop.support.formatting import percent


def test_an_ecologist_goes_from_a_card_to_a_report(user, card, tmp_path):
    user.drop(user.window, card[0])
    user.take("Include videos")
    user.take("Group the bursts")
    user.drop(user.work.classes.new_class, card[1])
    user.take("Yes, it is")
    user.press("F5")
    user.settle()
    assert len(user.shown()) == 9

    user.select("cam0/0-1.jpg")
    user.press("Return")
    assert len(user.project.decisions) == 9 + 3
    user.select("cam0/0-1.jpg")
    frames = user.work.inspector.frames
    user.click(frames, frames.slot(0).center().toPoint())
    user.press("Space")  # at full size, it is still one frame that is labelled
    user.type("empty")
    user.press("Return")
    user.press("Esc")
    assert [user.labels()[f"cam0/0-{frame}.jpg"] for frame in range(3)] == ["empty", "Oak", "Oak"]

    user.select("cam1/1-1.jpg")
    user.drop_data(
        user.card("Birch"), drops.images_data(user.controller, user.controller.selection)
    )
    assert len(user.project.decisions) == 9 + 6
    user.press("Ctrl+Z")
    user.settle()

    user.select("oak.avi")
    user.press("Space")
    player = user.work.inspector.player
    assert 5 < player.time < 7
    assert player.line.shares.shape == (10, 3)
    user.click(player.line, QPoint(2, 5))
    user.click(player.play)
    user.wait(lambda: player.time > 0.5)
    user.click(player.teach)
    user.type("empty")
    user.press("Return")
    user.wait(lambda: len(user.project.decisions) == 13)
    user.settle()
    assert player.time < 4
    for picture in (
        user.work.viewer.canvas.picture.pixmap().toImage(),
        user.work.inspector.preview.image,
    ):
        assert (
            picture.pixelColor(picture.rect().center()).saturation() < 70
        )  # the plate, and no leaf
    user.press("Esc")

    user.press("Ctrl+U")
    panel = user.panel(SummaryPanel)
    user.click(panel.boxes["day"], QPoint(8, 8))
    user.wait(
        lambda: (
            panel.cells.horizontalHeaderItem(1)
            and panel.cells.horizontalHeaderItem(1).text() == "day"
        )
    )
    assert [panel.cells.item(0, column).text() for column in (0, 1, 4)] == [
        "cam0",
        "2024-05-01",
        "1 (2)",
    ]
    user.click(panel.cells.viewport(), panel.cells.visualItemRect(panel.cells.item(0, 4)).center())
    user.settle()
    assert user.shown() == ["cam0/0-1.jpg"]
    user.answer_dialog(workbook := tmp_path / "card.xlsx")
    user.click(panel.save)
    user.wait(workbook.exists)
    user.answer_dialog(report := tmp_path / "report.html")
    user.click(panel.save)
    user.wait(report.exists)
    assert "Bursts by hour" in report.read_text("utf-8")


def test_a_cleaner_settles_mistakes_and_copies_and_lists_the_changes(user, leaves, tmp_path):
    root = tmp_path / "sorted"
    for kind in TAUGHT:
        shutil.copytree(leaves[kind][0].parent, root / kind)
    (root / "Willow/Willow-03.jpg").rename(root / "Oak/Willow-03.jpg")
    (root / "Oak/Oak-03.jpg").rename(root / "Birch/Oak-03.jpg")
    Image.open(root / "Birch/Birch-01.jpg").save(root / "Birch/A copy.jpg", quality=60)
    shutil.copy(root / "Oak/Oak-05.jpg", root / "Willow")
    user.drop(user.window, root)
    user.take("Clean this data set")
    wrong = ["Birch/Oak-03.jpg", "Oak/Willow-03.jpg", "Willow/Oak-05.jpg"]
    user.wait(lambda: sorted(user.shown()) == wrong)
    user.wait(lambda: user.advice.startswith("Enter keeps a label"))
    user.select("Willow/Oak-05.jpg")
    user.press("Shift+Return")
    assert user.work.grid.caption_of(image_id(user.project, "Willow-03.jpg")).badge == "→ Willow?"
    for name, key in (("Oak/Willow-03.jpg", "Shift+Return"), ("Birch/Oak-03.jpg", "Return")):
        user.select(name)
        user.press(key)
    user.settle()
    user.press("F5")
    user.settle()
    assert user.shown() == []

    assert user.work.browser.tabs.tabText(TABS.index(Tab.DUPLICATES)) == "Duplicates 2"
    user.take("See the duplicates")
    assert user.shown()[:2] == ["Birch/Birch-01.jpg", "Birch/A copy.jpg"]
    user.take("Keep the best of each set")
    assert user.advice == "Every image has a label."
    user.press("Ctrl+E")
    panel = user.panel(ExportPanel)
    user.choose(panel.format, "Changes since the import (CSV)")
    panel.export_to(out := tmp_path / "changes.csv")
    user.wait(out.exists)
    assert {name: (row["was"], row["label"], row["status"]) for name, row in rows(out).items()} == {
        "Birch/A copy.jpg": ("Birch", "", "excluded"),
        "Oak/Willow-03.jpg": ("Oak", "Willow", "confirmed"),
        "Willow/Oak-05.jpg": ("Willow", "", "excluded"),
    }


def test_the_next_batch_has_its_own_standing_and_a_warning(taught, parts):
    taught.drop(taught.window, parts[0]["good"][0].parent)
    taught.take("Review it")
    assert all(name.startswith("good") for name in taught.shown())
    first, second = (standing.folder_standing(taught.controller.session, key) for key in (1, 2))
    assert (first.is_unlike, second.is_unlike, second.images) == (False, True, 12)
    taught.press("Ctrl+K")
    assert taught.panel(AcceptPanel).count.text().startswith("0 of ")
    taught.panel(AcceptPanel).close()
    taught.press("0")

    old = taught.project.path
    taught.window.commands["start from"].trigger()
    taught.settle()
    assert taught.project.path != old
    assert len(taught.project.decisions) == 16


def test_number_keys_toggle_several_labels_which_are_checked_and_accepted_whole(
    user, scenes, both_models
):
    truth, examples = scenes
    user.drop(user.window, next(iter(truth)).parent)
    user.settle()
    user.press("Ctrl+,")
    user.panel(SettingsPanel).several.click()
    user.panel(SettingsPanel).close()
    user.controller.edit(lambda: edits.add_examples(user.project, examples))
    user.settle()
    table, checker = user.controller.table, user.controller.spot_checker
    assert not user.controller.session.learning.fit.named_only
    user.select("Oak-Willow-3.jpg")
    item = user.controller.current
    for key, labels in (("1", {1, 2, 3}), ("2", {1, 3}), ("3", {1}), ("1", set())):
        user.press(key)
        assert set(table.labels_of(item)) == labels
    assert table.status_of(item) is Status.NONE
    for _ in range(4):
        user.press("Ctrl+Z")
    user.settle()
    user.choose(user.work.browser.filters.label, "Willow")
    assert {"Oak-Willow-3.jpg", "Maple-Willow-0.jpg"} <= set(user.shown())

    checker.start(0, None, 3)
    user.controller.show_query(Query(tab=Tab.SPOT_CHECK))
    user.settle()
    for _ in range(3):
        user.press("Return")
    assert checker.finish().passed
    checker.accept_finished()
    assert user.project.decisions[item].says(user.project.decisions[item].status, (2, 3))


def test_with_several_labels_the_figures_are_each_labels_and_keep_up(user, scenes):
    truth, _ = scenes
    user.drop(user.window, next(iter(truth)).parent)
    user.controller.edit(lambda: model_choice.choose(user.project, several_labels=True))
    given = [path for path in truth if path.stem[-1] != "4"]
    examples = {k: [p for p in given if k in truth[p]] for k in ("Maple", "Oak", "Willow")}
    user.controller.edit(lambda: edits.add_examples(user.project, examples))
    user.settle()
    user.work.show_accuracy()
    accuracy = user.panel(AccuracyPanel).classes
    assert all(" of " in accuracy.topLevelItem(row).text(1) for row in range(3))
    user.panel(AccuracyPanel).close()

    user.select("Oak-Willow-4.jpg")
    item, bars = user.controller.current, user.work.inspector.bars.shares
    weakest = min(bars[label] for label in user.controller.table.labels_of(item))
    assert user.work.grid.caption_of(item).note == percent(weakest)
    assert user.controller.table.confidence[item] == pytest.approx(
        math.prod(max(share, 1 - share) for share in bars.values()), abs=1e-4
    )
    user.press("Ctrl+,")
    user.click(user.button("For experts…"))
    compare = user.panel(ExpertPanel).compare
    assert not compare.isEnabled()
    assert "Comparing methods needs one label an image" in compare.toolTip()


def test_an_open_panel_follows_the_selection_and_the_classes(taught):
    for count in (2, 4):
        taught.controller.select(taught.work.grid.images[:count])
        taught.window.commands["accept"].trigger()
        panel = taught.panel(AcceptPanel)
        assert panel.within.findText(f"Those selected ({count} images)") > 0
    taught.choose(panel.label, "Oak")
    taught.card_menu("Oak", "Delete class")
    assert panel.label.currentText() == "All classes"
