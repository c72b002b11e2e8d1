"""Counting objects in the window, from the first box to the table."""

import csv
import json

import numpy as np
import pytest
from conftest import image_id, video
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest
from trays import SIZE, counts, edges, trays, write_table

from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.engine.objects import search
from fsl_desktop.gui.dialogs.expert_panel import use_hardware
from fsl_desktop.gui.dialogs.export_panel import ExportPanel
from fsl_desktop.gui.dialogs.imports import WaysPanel
from fsl_desktop.gui.dialogs.summary_panel import SummaryPanel
from fsl_desktop.project import box_edits, edits
from fsl_desktop.project.objects.records import BoxState


@pytest.fixture
def truth(user, tmp_path, monkeypatch):
    monkeypatch.setattr(search, "_PAUSE", 0.2)
    made = trays(tmp_path / "trays")
    user.open_all(tmp_path / "trays")
    return [*made.items()]


def at(user, x, y):
    return user.work.boxes.canvas.mapFromScene(QPointF(x, y) * 1000 / SIZE[0])


def middle(user, box):
    return at(user, (box.left + box.right) / 2, (box.top + box.bottom) / 2)


def draw(user, box):
    user.drag(
        user.work.boxes.canvas.viewport(), [at(user, *edges(box)[:2]), at(user, *edges(box)[2:])]
    )


def own(user):
    return user.project.boxes[user.controller.current]


def shown(user):
    keys = user.work.boxes.canvas.objects.classes.tolist()
    return {each.name: keys.count(key) for key, each in user.project.classes.items()}


def test_from_the_first_box_to_checked_counts(user, truth, tmp_path):
    path, boxes = truth[0]
    user.select(path.name)
    user.press("Space")
    user.click(user.button("Box objects"))
    user.wait(lambda: user.work.boxes.canvas.picture.pixmap().width() == SIZE[0])
    for box in boxes[:2]:
        draw(user, box)
        user.type(box.label)
        user.press("Return")
    for number, box in enumerate(boxes[2:6]):
        draw(user, box)
        user.press(str(1 + number % 2))
    user.settle()
    assert own(user).edges(BoxState.CONFIRMED) * (SIZE * 2) == pytest.approx(
        np.array([*map(edges, boxes[:6])]), abs=1
    )
    user.press("Esc")
    user.press("Esc")
    for other, true in truth:
        caption = user.work.grid.caption_of(image_id(user.project, other.name)).text
        assert sorted(caption.split(", ")) == sorted(f"{n} {e}" for e, n in counts(true).items())
    total = sum(len(each) for _, each in truth)
    assert user.work.guide.headline.text() == f"Not checked yet: {total} objects in 8 pictures"
    for offer in ("Check one", *["Check another"] * 4):
        user.take(offer)
        user.click(user.work.boxes.complete, QPoint(8, 8))
        user.settle()
    low, high = user.controller.counting.tally.count(None).interval
    assert f"{total} ({low}–{high}) objects" in user.work.guide.headline.text()
    assert low < total < high
    checked = sum(len(each.classes) for each in user.project.boxes.values() if each.draw)
    assert (
        f"named {checked} of {checked} objects, and had 0 wrong"
        in user.controller.counting.tally.spot_check
    )
    user.press("Ctrl+U")
    user.wait(lambda: "drawn at random" in user.panel(SummaryPanel).trust.text())
    user.press("Ctrl+E")
    user.panel(ExportPanel).export_to(tmp_path / "counts.csv")
    user.wait((tmp_path / "counts.csv").exists)
    with (tmp_path / "counts.csv").open() as file:
        assert sum(int(row["count"]) for row in csv.DictReader(file)) == total
    user.controller.edit(lambda: box_edits.choose_strictness(0.9))
    user.settle()
    assert user.work.guide.headline.text().startswith("Not checked yet")


def test_correcting_by_mouse_and_by_keys_and_undoing_it(user, truth, tmp_path):
    user.window.import_labels(write_table(tmp_path / "b.csv", dict(truth[:2])), has_boxes=True)
    user.wait(lambda: user.offered("Import"))
    user.click(user.panel(WaysPanel).ways["all"], QPoint(8, 8))
    user.take("Import")
    (path, boxes), view = truth[2], user.work.boxes.canvas.viewport()
    user.select(path.name)
    user.press("Space")
    user.wait(lambda: user.work.boxes.canvas.picture.pixmap().width() == SIZE[0])
    assert shown(user) == counts(boxes)
    user.click(view, middle(user, boxes[0]))
    assert len(own(user).having(BoxState.REJECTED)) == 1
    assert shown(user)["bead"] == counts(boxes)["bead"] - 1
    user.click(view, middle(user, boxes[0]))
    user.press("1")
    assert [each.state for each in own(user).boxes] == [BoxState.CONFIRMED]
    QTest.mouseClick(view, Qt.MouseButton.RightButton, pos=middle(user, boxes[1]))
    user.press("1")
    assert own(user).classes.tolist() == [1, 1]
    before = np.array(own(user).boxes[-1].edges)
    user.drag(view, [middle(user, boxes[1]), middle(user, boxes[1]) + QPoint(20, 0)])
    user.press("Shift+Down")
    step = user.work.boxes.canvas.pixel
    moved = before + np.array([20 * step[0], 0, 20 * step[0], 3 * step[1]])
    assert own(user).boxes[-1].edges == pytest.approx(moved, abs=step.max())
    user.press("Del")
    assert len(own(user).boxes) == 1
    user.press("Tab")
    assert user.work.boxes.canvas.selected_place is not None
    for _ in range(6):
        user.press("Ctrl+Z")
    user.settle()
    assert user.controller.current not in user.project.boxes
    assert shown(user) == counts(boxes)
    user.work.boxes.strictness.setValue(5)
    assert user.project.setting("object strictness") == "0.05"


def test_a_detectors_boxes_are_named_as_tiles_and_the_camera_counts(user, truth, tmp_path):
    def detection(box):
        sides = box.left, box.top, box.right - box.left, box.bottom - box.top
        return {"category": "1", "conf": 0.9, "bbox": np.divide(sides, SIZE * 2).tolist()}

    images = [{"file": path.name, "detections": [*map(detection, own)]} for path, own in truth]
    (tmp_path / "md.json").write_text(json.dumps({"images": images}))
    user.window.import_labels(tmp_path / "md.json", has_boxes=True)
    user.take("See the objects")
    grid, every = user.work.crops, [box for _, boxes in truth for box in boxes]
    assert len(grid.crops.rows) == len(every)
    for box in every[:4]:
        user.type(box.label)
        user.press("Return")
    user.settle()
    assert [grid.caption_of(each).text for each in grid.crops.rows] == [e.label for e in every]
    assert next(iter(user.work.object_side.bars.shares)) == 1
    user.wait(lambda: grid.crops.picture(grid.crops.rows[0][:2]))
    user.press("Del")
    user.press("Left")
    user.press("Return")
    assert grid.caption_of(grid.crops.rows[4]).text == "No object"
    user.press("Ctrl+Z")
    user.press("Space")
    assert user.work.shows_boxes
    assert user.work.boxes.canvas.selected_place is not None
    user.settle()
    user.work.open_camera(str(video(tmp_path / "tray.avi", [truth[1][0]] * 3)))
    user.wait(lambda: user.work.camera.boxes.objects)
    found = user.work.camera.boxes.objects
    assert len(found.edges) == len(truth[1][1])
    user.wait(lambda: "bead" in user.work.camera.picture.verdict[0])


def test_the_plot_leads_to_objects_and_the_search_can_be_stopped(user, truth):
    first, search = image_id(user.project, truth[0][0].name), user.controller.session.finding
    given = [(first, tuple(np.divide(edges(e), SIZE * 2).tolist()), e.label) for e in truth[0][1]]
    user.controller.edit(lambda: box_edits.name_all(user.project, given))
    user.wait(lambda: search.progress and user.work.status.stop.isVisible())
    user.click(user.work.status.stop)
    user.wait(lambda: user.work.status.text.text().startswith("Stopped"))
    user.pause(0.5)  # in which it must not go on
    assert user.work.status.text.text().startswith("Stopped")
    assert not search.is_idle
    assert user.work.status.stop.text() == "Resume"
    user.click(user.work.status.stop)
    user.settle()
    tabs, plot = user.work.browser.tabs, user.work.object_plot
    assert [tabs.tabText(e) for e in range(tabs.count()) if tabs.isTabVisible(e)] == [
        "All",
        "Duplicates",
    ]
    total = sum(len(each) for _, each in truth)
    user.wait(lambda: len(plot.plotting.placed.items) == total and not plot.is_arranging)
    user.wait(lambda: plot._placed is plot.plotting.placed)
    items, _, classes, positions, _ = plot.plotting.placed
    beads = positions[(classes == 1) & (items > 0)]
    (left, top), (right, bottom) = beads.min(0) - 1e-3, beads.max(0) + 1e-3
    plot.lasso = [QPointF(*e) for e in ((left, top), (right, top), (right, bottom), (left, bottom))]
    plot.close_lasso()
    assert user.work.shows_crops
    assert [each.label for each in user.work.crops.crops.rows] == [1] * len(beads)
    plot.click(plot.box.mapViewToScene(QPointF(*beads[0].tolist())), double=False)
    assert user.work.shows_boxes
    assert user.work.boxes.canvas.selected_place is not None


def test_the_search_follows_a_new_device_and_an_empty_class_changes_no_job(
    user, truth, monkeypatch
):
    (path, boxes), used, reader = truth[0], [], search.ObjectReader
    monkeypatch.setattr(search, "ObjectReader", lambda e: used.append(e.device) or reader(e))
    user.select(path.name)
    user.press("Ctrl+B")
    user.wait(lambda: user.work.boxes.canvas.picture.pixmap().width() == SIZE[0])
    draw(user, boxes[0])
    user.type("bead")
    user.press("Return")
    user.wait(lambda: user.controller.session.finding.model)
    use_hardware(user.controller, Hardware("cpu"))
    draw(user, boxes[2])
    user.wait(lambda: used == ["auto", "cpu"], 20)
    user.controller.edit(lambda: edits.add_examples(user.project, {"Class 2": []}))
    assert user.controller.counts_objects
