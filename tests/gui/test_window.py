"""The real window, driven by real drop, mouse and key events, with the real model."""

import csv
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
from conftest import TAUGHT, image_id, kind_of, run
from driver import PATIENCE, Driver
from fakes import FakeEncoder
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QImage
from PySide6.QtWidgets import QApplication, QColorDialog, QLabel

from fsl_desktop import Labeler
from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.model_files import fetch
from fsl_desktop.engine.browsing import plotting
from fsl_desktop.engine.browsing.query import Order, Tab
from fsl_desktop.gui import preferences
from fsl_desktop.gui.browser import drops
from fsl_desktop.gui.dialogs.accept_panel import AcceptPanel
from fsl_desktop.gui.dialogs.accuracy_panel import AccuracyPanel
from fsl_desktop.gui.dialogs.expert_panel import ExpertPanel
from fsl_desktop.gui.dialogs.folders.folders_panel import FoldersPanel
from fsl_desktop.gui.dialogs.folders.region_panel import RegionPanel
from fsl_desktop.gui.dialogs.settings_panel import SettingsPanel
from fsl_desktop.gui.shell import app
from fsl_desktop.project import edits
from fsl_desktop.project.records import LabelClass, Origin, Status
from fsl_desktop.review.layout import LEAST_FOR_TSNE
from fsl_desktop.support.paths import data_folder
from fsl_desktop.support.progress import SILENT


def test_the_whole_job(user, photos, examples, leaves, tmp_path):
    for path in leaves["Maple"][:6]:
        shutil.copy(path, photos)
    user.drop(user.window, photos)
    assert user.project.path == data_folder() / "projects" / "photos.fsl"
    for kind in TAUGHT:
        user.click(user.work.classes.new_class)
        user.name_the_new_class(kind)
        user.drop(user.card(kind), *sorted((examples / kind).iterdir()))
    user.settle()
    labels = user.labels()
    assert sum(label == kind_of(name) for name, label in labels.items()) >= 25
    assert "Maple" not in labels.values()

    user.select("Maple-00.jpg")
    user.type("Maple")
    user.press("Return")
    user.settle()
    assert sum(label == "Maple" for n, label in user.labels().items() if "Maple" in n) >= 5

    user.press("Ctrl+E")
    user.answer_dialog(out := tmp_path / "labels.csv")
    user.click(user.button("Export…"))
    user.wait(out.exists)
    with out.open(newline="", encoding="utf-8-sig") as file:
        rows = {row["file_name"]: row for row in csv.DictReader(file)}
    before = user.labels()
    assert {name: row["label"] for name, row in rows.items()} == before
    assert rows["Maple-00.jpg"]["status"] == "confirmed"

    user.window.close()
    shutil.rmtree(examples)
    again = Driver()
    try:
        again.click(again.button("photos"))
        again.settle()
        assert again.labels() == before
        assert again.controller.table.example_counts()[1:].tolist() == [5, 5, 5, 1]
    finally:
        again.window.close()


def test_a_folder_opens_in_the_project_that_it_had(taught, photos, tmp_path):
    taught.answer_dialog(tmp_path / "mine.v2")
    taught.press("Ctrl+Shift+S")
    assert not list((data_folder() / "projects").iterdir())
    for name in ("photos", "renamed"):
        taught.press("Ctrl+W")
        taught.drop(taught.window, photos := photos.rename(tmp_path / name))
        assert (taught.project.path.name, len(taught.project.classes)) == ("mine.v2.fsl", 3)
        assert list(taught.project.regions()) == [photos]


def test_the_first_image_is_selected_though_an_edit_came_before_the_grid(user, photos):
    user.drop(user.window, photos)
    user.controller.edit(lambda: edits.add_examples(user.project, {"Oak": []}))
    user.settle()
    assert user.controller.current == user.work.grid.images[0]


def test_a_sweep_spares_the_examples_in_it(taught):
    first = taught.controller.current
    for key in ("1", "Ctrl+A", "2"):
        taught.press(key)
    assert taught.controller.table.example_counts()[1:].tolist() == [6, 31, 5]
    assert taught.project.decisions[first].label == 1
    assert taught.work.status.remark.text() == "Left 1 confirmed label unchanged"


def test_cards_rename_recolour_merge_and_delete_with_undo(taught):
    start = dict(taught.project.classes), dict(taught.project.decisions)
    taught.card_menu("Oak", "Rename")
    taught.name_the_new_class("<b>&Oak")
    taught.card_menu("<b>&Oak", "Colour…")
    dialog = taught.window.findChild(QColorDialog)
    dialog.setCurrentColor(QColor("#123456"))
    dialog.accept()
    taught.card_menu("Birch", "Merge into", "<b>&&Oak")
    taught.card_menu("Willow", "Delete class")
    taught.settle()
    assert list(taught.project.classes.values()) == [LabelClass("<b>&Oak", "#123456")]
    assert taught.card("<b>&Oak").counts.examples == 10
    naming = [each for each in taught.window.findChildren(QLabel) if "<b>" in each.text()]
    assert {each.textFormat() for each in naming} == {Qt.TextFormat.PlainText}
    for _ in range(4):
        taught.press("Ctrl+Z")
    assert (taught.project.classes, taught.project.decisions) == start
    assert len(taught.work.classes.cards) == 3


def test_examples_come_from_the_grid_the_clipboard_and_a_dialog_and_go_again(taught, leaves):
    oak, birch = taught.card("Oak"), taught.card("Birch")
    image = image_id(taught.project, "Oak-05.jpg")
    taught.drop_data(birch, drops.images_data(taught.controller, [image]))
    assert (oak.counts.examples, birch.counts.examples) == (5, 6)
    taught.card_menu("Birch", "Move it to", "Oak", example=image)
    assert (oak.counts.examples, birch.counts.examples) == (6, 5)
    taught.card_menu("Oak", "Remove this example", example=image)
    QApplication.clipboard().setImage(QImage(str(leaves["Oak"][6])))
    taught.card_menu("Oak", "Paste an example")
    QApplication.clipboard().clear()
    taught.answer_dialog(leaves["Maple"][0])
    taught.card_menu("Birch", "Add examples…")
    taught.settle()
    assert (oak.counts.examples, birch.counts.examples) == (6, 6)
    assert len(taught.controller.session.learning.fit.examples) == 17


def test_bad_drops_and_files_are_explained(taught, photos, tmp_path):
    (tmp_path / "notes.txt").write_text("x")
    taught.drop(taught.card("Oak"), tmp_path / "notes.txt")
    taught.wait(lambda: "no images" in taught.window.notice_bar.message.text())
    (photos / "broken.png").write_text("x")
    shutil.copy(tmp_path / "notes.txt", photos)
    taught.drop(taught.card("Oak"), photos / "broken.png")
    taught.wait(lambda: "Cannot read broken.png" in taught.window.notice_bar.message.text())
    taught.wait(lambda: taught.work.status.problems.text() == "1 unreadable · 1 other file")
    assert taught.card("Oak").counts.examples == 5
    taught.click(taught.work.status.problems)
    panel = taught.panel(FoldersPanel)
    assert "not an image" in panel.problems.topLevelItem(0).text(1)
    assert "1 .txt" in panel.passed_over.text()


def test_keys_label_and_move_on(taught):
    grid, table = taught.work.grid, taught.controller.table
    images = grid.images[:6].tolist()
    for key in ("Home", "2", "Return", "0", "Del", "Shift+Right", "3"):
        taught.press(key)
    statuses = [Status.CONFIRMED] * 2 + [Status.NONE, Status.EXCLUDED] + [Status.CONFIRMED] * 2
    assert [table.status_of(image) for image in images] == statuses
    assert table.label[images].tolist() == [2, 1, 0, 0, 3, 3]
    assert [taught.project.decisions[i].origin for i in images[:2]] == [
        Origin.CORRECTED,
        Origin.REVIEWED,
    ]
    assert grid.position == 6
    taught.press("Ctrl+Z")  # two images, one step
    assert [image in taught.project.decisions for image in images] == [True] * 4 + [False] * 2
    taught.press("Ctrl+F")
    taught.type("oak-1")
    taught.settle()
    assert len(taught.project.decisions) == 19  # the 1 went to the search box
    assert taught.shown() == ["más tarde/Oak-13.jpg", "Oak-10.jpg", "Oak-11.jpg", "Oak-12.jpg"]


def test_a_ctrl_click_does_not_bring_along_the_tile_that_was_offered(taught):
    taught.select("Oak-05.jpg", "Oak-07.jpg")
    assert taught.controller.selection.tolist() == [
        image_id(taught.project, f"Oak-0{n}.jpg") for n in (5, 7)
    ]


def test_filters_and_orders(taught):
    filters, table = taught.work.browser.filters, taught.controller.table
    taught.choose(filters.folder, "más tarde")
    assert len(taught.shown()) == 3
    taught.choose(filters.folder, "All folders")
    taught.choose(filters.order, "Sort: least sure first")
    sure = table.probability[taught.work.grid.images][
        table.has(Status.PREDICTED)[taught.work.grid.images]
    ]
    assert (np.diff(sure) >= 0).all()
    taught.choose(filters.order, "Likeliest Willow first")
    assert set(map(kind_of, taught.shown()[:9])) == {"Willow"}
    taught.select("Oak-07.jpg")
    taught.press("Ctrl+L")
    taught.settle()
    assert taught.work.browser.query.order is Order.LIKENESS
    assert taught.shown()[0] == "Oak-07.jpg"
    assert set(map(kind_of, taught.shown()[:5])) == {"Oak"}
    taught.choose(filters.status, "Confirmed")
    taught.choose(filters.label, "Birch")
    assert sorted(Path(name).name for name in taught.shown()) == [
        f"Birch-0{n}.jpg" for n in range(5)
    ]


def test_tiles_stay_put_when_the_model_refits(taught):
    taught.choose(taught.work.browser.filters.order, "Sort: least sure first")
    before = taught.shown()
    for name in before[:3]:
        taught.press(str(taught.project.class_named(kind_of(name))))
    taught.settle()
    assert taught.shown() == before
    assert taught.work.browser.refresh_button.isVisible()
    taught.press("F5")
    taught.settle()
    assert set(taught.shown()[-3:]) == set(before[:3])


def test_the_selection_shows_bars_nearest_examples_and_the_models_view(taught):
    inspector = taught.work.inspector
    taught.select("Willow-07.jpg")
    taught.wait(lambda: inspector.preview.image is not None)
    taught.settle()
    assert next(iter(inspector.bars.shares)) == taught.project.class_named("Willow")
    assert sum(inspector.bars.shares.values()) == pytest.approx(1)
    assert {kind_of(taught.project.file_of(k).path) for k in inspector.nearest.images} == {"Willow"}
    taught.work.show_expert_page()
    taught.panel(ExpertPanel).model_view.click()
    taught.wait(lambda: inspector.preview.image and inspector.preview.image.width() == 224)
    taught.panel(ExpertPanel).close()
    taught.press("Space")
    viewer = taught.work.viewer
    scale = viewer.canvas.transform().m11()
    taught.press("+")
    assert viewer.canvas.transform().m11() > scale
    taught.press("Return")
    assert "Willow-08.jpg" in viewer.caption.text()
    taught.press("Esc")
    assert taught.work.grid.hasFocus()


def test_check_next_has_the_labelers_suggestions_and_draws_and_refills(taught, photos):
    taught.view(Tab.NEXT)
    queue = taught.shown()
    labeler, paths = Labeler.open(taught.project.path), [photos / name for name in queue]
    drawn = labeler.spot_check(len(taught.work.grid.arrangement.drawn))
    assert (len(paths), len(drawn)) in ((12, 4), (12, 8))
    assert {*drawn, *labeler.suggest(1)} <= set(paths)
    for name in queue:
        taught.press(str(taught.project.class_named(kind_of(name))))
    taught.wait(lambda: not set(taught.shown()) & set(queue))
    assert {taught.project.decisions[image_id(taught.project, n)].origin for n in queue} == {
        Origin.SUGGESTED
    }
    assert {each.tested for each in taught.controller.estimates.values()} == {5}


def test_duplicates_are_labelled_together_and_a_mistake_is_flagged(taught, photos):
    shutil.copy(photos / "Oak-05.jpg", photos / "copy.jpg")
    taught.wait(lambda: "copy.jpg" in taught.shown())  # noticed without being asked
    taught.settle()
    taught.view(Tab.DUPLICATES)
    assert taught.shown() == ["copy.jpg", "Oak-05.jpg"]
    taught.press("Ctrl+A")
    taught.press(str(taught.project.class_named("Willow")))
    taught.settle()
    assert [taught.labels()[name] for name in taught.shown()] == ["Willow"] * 2
    taught.view(Tab.MISTAKES)
    image = taught.work.grid.images[0]
    assert taught.work.grid.caption_of(image).badge == "→ Oak?"
    assert next(iter(taught.work.inspector.bars.shares)) == taught.project.class_named("Oak")


def test_accepting_after_a_spot_check(taught):
    taught.press("Ctrl+K")
    panel = taught.panel(AcceptPanel)
    taught.choose(panel.label, "Oak")
    count = len(taught.controller.spot_checker.candidates(0.9, taught.project.class_named("Oak")))
    assert panel.count.text().startswith(f"{count} of ")
    taught.click(panel.accept_now)
    taught.settle()
    assert taught.controller.table.has(Status.ACCEPTED).sum() == count > 5
    taught.press("Ctrl+Z")
    taught.press("Ctrl+K")
    taught.click(taught.panel(AcceptPanel).check_first)
    taught.settle()
    sample = taught.shown()
    taught.press("0")
    taught.press("Ctrl+Return")  # too early, and must not abandon it
    for _ in sample[1:]:
        taught.press("Return")
    taught.press("Ctrl+Return")
    statement = f"1 of the {len(sample)} checked was wrong"
    assert statement in taught.advice
    taught.settle()
    taught.click(taught.work.guide.headline)
    panel = taught.panel(AccuracyPanel)
    assert statement in panel.checks.text()
    assert panel.classes.topLevelItem(0).text(1) == "5 of 5 (100%)"


def test_the_plot_is_linked_with_the_selection(user, photos, examples, leaves, monkeypatch):
    monkeypatch.setattr(plotting, "LEAST_FOR_TSNE", LEAST_FOR_TSNE)
    taught = user.teach(photos, examples)
    plot = taught.work.plot
    taught.wait(lambda: plot.plotting.layout and plot.plotting.layout.anchors is not None)
    taught.wait(lambda: len(plot.plotting.prototypes) >= 3)
    taught.wait(lambda: plot._drawn[0] == plot.plotting.version)
    assert len(plot.stars.data) >= 3
    before = plot.plotting.positions.copy()

    def at(image):
        return plot.mapFromScene(plot.box.mapViewToScene(QPointF(*before[image].tolist())))

    image = image_id(taught.project, "Oak-07.jpg")
    taught.move(plot.viewport(), at(image))
    taught.wait(lambda: plot.hovered == image)
    taught.click(plot.viewport(), at(image))
    assert taught.controller.current == image
    assert plot.marks.layers[0][0].tolist() == [before[image].tolist()]
    taught.drag(
        plot.viewport(), [at(image) + QPoint(x, y) for x, y in ((-9, -9), (9, -9), (9, 9), (-9, 9))]
    )
    taught.settle()
    assert image in taught.controller.selection
    assert taught.controller.selection.tolist() == taught.work.grid.images.tolist()
    assert len(taught.controller.selection) < 20

    shutil.copy(leaves["Maple"][0], photos)
    taught.wait(
        lambda: plot.plotting.shown.sum() == 43 == np.isfinite(plot.plotting.positions[:, 0]).sum()
    )
    np.testing.assert_array_equal(plot.plotting.positions[: len(before)], before)


def test_strictness_and_region_are_set_in_their_panels(taught):
    taught.press("Ctrl+,")
    panel = taught.panel(SettingsPanel)
    panel.strictness.setValue(0)
    assert taught.controller.session.learning.novelty_limit == np.inf
    taught.click(taught.button("For experts…"))
    panel.close()
    taught.choose((panel := taught.panel(ExpertPanel)).device, "CPU")
    assert taught.controller.session.reading.hardware.device == "cpu"
    panel.close()
    taught.work.show_folders()
    taught.click(taught.button("Region…"))
    region = taught.panel(RegionPanel)
    taught.wait(lambda: not region.picker.image.isNull())
    box = region.picker.picture_rect
    taught.drag(region.picker, [box.topLeft().toPoint(), box.center().toPoint()])
    taught.click(region.apply)
    assert list(taught.project.regions().values()) == [pytest.approx((0, 0, 0.5, 0.5), abs=0.01)]


def test_reading_can_be_cancelled_and_resumed(user, leaves, empty_cache, fake_models, monkeypatch):
    embed, may_read = FakeEncoder.embed, threading.Event()
    monkeypatch.setattr(FakeEncoder, "embed", lambda *e: may_read.wait(PATIENCE) and embed(*e))
    empty_cache()
    user.drop(user.window, leaves["Oak"][0].parents[1])
    user.wait(lambda: user.work.status.stop.isVisible())
    user.click(user.work.status.stop)
    user.wait(lambda: user.controller.table.listed.sum() == 70)
    may_read.set()
    user.wait(lambda: not any(each.name == "fsl-embed" for each in threading.enumerate()))
    user.controller.session.pump()  # takes in a picture that was under way
    read = user.controller.table.embedded.sum()
    user.pause(0.5)
    assert user.controller.table.embedded.sum() == read < 70
    assert user.work.status.stop.text() == "Resume"
    user.click(user.work.status.stop)
    user.settle()
    assert user.controller.table.embedded.sum() == 70


def test_a_missing_model_is_explained_and_can_be_retried(user, photos, tmp_path, empty_cache):
    empty_cache()
    preferences.remember("model folder", str(tmp_path))
    user.drop(user.window, photos)
    user.wait(lambda: "no model.safetensors" in user.work.obstacle.message.text())
    shutil.copy(fetch(backbones.resolve().base, None, SILENT), tmp_path)
    user.click(user.button("Try again"))
    user.settle()
    assert user.controller.table.embedded.sum() == 27
    assert not user.work.obstacle.isVisible()


def test_the_sample_is_ready_and_says_that_it_is_drawn(user):
    user.click(user.button("Try a sample"))
    user.wait(lambda: user.window.workspace)
    user.settle()
    assert "drawn" in user.advice
    assert len(user.labels()) == 120
    assert 20 <= user.controller.table.has(Status.UNKNOWN).sum() <= 32
    user.press("?")
    assert any(each.text() == "None of these" for each in user.window.findChildren(QLabel))


@pytest.mark.parametrize("command", ["demo", "open"])
def test_each_command_that_opens_the_window_gets_to_its_project(
    command, qapp, fake_models, photos, monkeypatch
):
    def drive(launch, first):
        first((user := Driver(launch)).window)
        user.wait(lambda: user.window.workspace, 20)
        user.quit()
        return 0

    monkeypatch.setattr(app, "run", drive)
    assert run(command, *[photos] * (command == "open"), "--look", "full") == 0
