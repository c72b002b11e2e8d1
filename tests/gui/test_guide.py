"""The one guide, from a new folder to the end, and the headline beside it."""

import ast
import re
import shutil
from functools import partial
from pathlib import Path

import pytest
from conftest import TAUGHT, kind_of
from driver import Driver
from fakes import swatches
from PIL import Image
from PySide6.QtCore import QPoint, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QMenu
from safetensors.numpy import load_file

import fsl_desktop
from fsl_desktop.embedding.embedder import embed_files
from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.embedding.tower import trained_tower
from fsl_desktop.engine.browsing import nouns
from fsl_desktop.engine.browsing.query import Tab
from fsl_desktop.gui.browser import tiles
from fsl_desktop.gui.dialogs.accept_panel import AcceptPanel
from fsl_desktop.gui.dialogs.export_panel import ExportPanel
from fsl_desktop.gui.dialogs.manual_panel import ManualPanel
from fsl_desktop.gui.dialogs.summary_panel import SummaryPanel
from fsl_desktop.project import edits
from fsl_desktop.project.records import Origin, Status
from fsl_desktop.support.formatting import without_flags
from fsl_desktop.support.paths import resource
from fsl_desktop.support.progress import SILENT

COLOURS = ("red", "lime", "blue", "yellow", "cyan", "magenta", "white")
SORT = "Sort into folders…"


@pytest.fixture
def flat(fake_models, tmp_path):
    """A folder of seven kinds, and each file's kind."""
    found = swatches(root := tmp_path / "flat", COLOURS, each=24)
    return root, {path.name: colour for colour, paths in found.items() for path in paths}


@pytest.fixture
def named(user, flat):
    user.drop(user.window, flat[0])
    given = {name: [flat[0] / e for e in flat[1] if flat[1][e] == name][:4] for name in COLOURS}
    user.controller.edit(lambda: edits.add_examples(user.project, given))
    user.settle()
    return user


@pytest.fixture
def opened(monkeypatch):
    places = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: places.append(url.toLocalFile()))
    monkeypatch.setattr("fsl_desktop.gui.widgets.file_dialogs.sys", type("", (), {"platform": ""}))
    return places


def answer(user, truth):
    """Each image on show, by its keys."""
    for name in user.shown():
        user.select(name)
        user.press(str(user.project.class_named(truth[name])))
    user.settle()


def test_a_newcomer_sorts_seven_kinds_with_seven_names_and_a_few_clicks(user, flat, opened):
    root, truth = flat
    user.drop(user.window, root)
    user.settle()
    assert user.work.browser.query.tab is Tab.GROUPS
    for _ in COLOURS:
        [kind] = {truth[user.project.file_of(e).path] for e in user.controller.selection.tolist()}
        user.type(kind)
        user.press("Return")
        user.settle()
    assert {each.name for each in user.project.classes.values()} == set(COLOURS)
    clicks = 0
    while not user.offered(SORT):
        headline = user.work.guide.headline.text()
        assert re.fullmatch(r"Not checked yet: \d+ to \d+% .*|About .*\(\d+ to \d+%\)", headline)
        if way_on := next(filter(user.offered, ("Go on", "See the unsure")), None):
            user.take(way_on)
            clicks += 1
        answer(user, truth)
    assert user.work.guide.standing.suggested.is_checked
    assert clicks <= 3
    assert len(user.project.decisions) < 100
    user.answer_dialog(root)  # where the copies would be taken for new images
    user.click(user.button(SORT))
    user.take("Open folder")
    assert [*map(Path, opened)] == [root.with_name("flat sorted")]
    assert {path.name: path.parent.name for path in Path(opened[0]).glob("*/*")} == truth


def test_examples_from_groups_promise_less_than_the_same_ones_picked_by_hand(user, flat):
    (root, truth), found = flat, {}
    user.drop(user.window, root)
    given = {name: [root / e for e in truth if truth[e] == name][:4] for name in COLOURS[:5]}
    for origin in (Origin.DROPPED, Origin.GROUPED):
        user.controller.edit(partial(edits.add_examples, user.project, given, origin))
        user.settle()
        found[origin] = user.work.guide.standing.suggested
        user.press("Ctrl+Z")
        user.settle()
    assert found[Origin.GROUPED].low < found[Origin.DROPPED].low - 0.1


def test_wrong_random_answers_bring_the_headline_down_and_hold_back_the_end(named):
    user, guide = named, named.work.guide
    before = guide.standing.suggested
    user.take("Check next")
    wrong = user.work.grid.arrangement.drawn.tolist()
    for item in wrong:
        user.controller.select([item])
        user.press("0")
    user.settle()
    after = guide.standing.suggested
    assert after.high < 0.75 < before.low
    assert not user.offered(SORT)

    path = user.project.path
    user.quit()
    try:
        (again := Driver()).drop(again.window, path)
        again.settle()
        assert again.work.guide.standing.suggested.high == pytest.approx(after.high, abs=0.02)
        again.controller.edit(lambda: edits.clear(again.project, wrong))
        again.settle()
        assert again.work.guide.standing.suggested.low > 0.75
    finally:
        again.quit()


def test_neither_agreeing_in_bulk_nor_an_earlier_folders_answers_count_as_a_check(
    named, flat, tmp_path
):
    user, guide = named, named.work.guide
    user.take("Check next")
    for _ in range(4):
        user.press("Ctrl+A")
        user.press("Return")
        user.settle()
    assert guide.headline.text().startswith("Not checked yet")
    while not user.offered(SORT):
        answer(user, flat[1])
    (more := tmp_path / "more").mkdir()
    for path in flat[0].iterdir():
        Image.open(path).rotate(90).save(more / f"turned-{path.name}")
    user.drop(user.window, more)
    user.settle()
    assert guide.headline.text().startswith("Not checked yet")
    assert not user.offered(SORT)


def test_accepting_leaves_the_headline_as_it_was(named):
    before = named.work.guide.standing.whole
    named.press("Ctrl+K")
    named.click(named.panel(AcceptPanel).accept_now)
    named.settle()
    assert named.controller.table.has(Status.ACCEPTED).sum() > 100
    assert named.work.guide.standing.whole[:4] == pytest.approx(before[:4], abs=0.01)


def test_when_few_are_left_check_next_shows_them_all(taught):
    taught.controller.select(taught.work.grid.images[:7])
    taught.press("Return")
    taught.settle()
    taught.take("Check next")
    assert len(taught.shown()) == 20
    assert taught.advice.startswith("20 images to go")
    answer(taught, {name: kind_of(name) for name in taught.shown()})
    assert taught.work.guide.headline.text() == "Every label is yours"
    assert taught.offered(SORT)


def test_kinds_that_have_no_class_come_before_any_checking(user, flat):
    root, truth = flat
    user.drop(user.window, root)
    given = {name: [root / e for e in truth if truth[e] == name][:5] for name in COLOURS[:2]}
    user.controller.edit(lambda: edits.add_examples(user.project, given))
    user.settle()
    user.take("See the groups")
    grid = user.work.grid
    firsts = [truth[user.project.file_of(each[0]).path] for each in grid.arrangement.members[:5]]
    assert set(firsts) == set(COLOURS[2:])
    heading = grid.heading_of(0)
    assert heading.title.startswith("Group 1 · 12 of ")
    user.click(grid.viewport(), [*grid.action_rects(0, heading).values()][1].center().toPoint())
    assert grid.arrangement.sections[0] == len(grid.arrangement.members[0]) > 12


def test_a_name_within_another_makes_a_new_class(taught):
    for typed, name in (("irch", "irch"), ("Wil", "Willow")):
        item = taught.controller.current
        taught.type(typed)
        taught.press("Return")
        assert taught.project.classes[taught.project.decisions[item].label].name == name


def test_a_noun_is_proposed_only_where_it_clearly_fits(leaves, tmp_path):
    assert len(load_file(resource(nouns.EMBEDDINGS))["texts"]) == len(set(nouns.listed()))
    mixed = [*swatches(tmp_path / "swatches", each=1).values()]
    paths = [*leaves["Birch"][:3], *(each[0] for each in mixed)]
    pictures = embed_files(trained_tower(), Hardware(), paths, SILENT)[1]
    assert [nouns.proposed_noun(pictures[part]) for part in ([0, 1, 2], [0, 1], [0, 3, 4, 5])] == [
        "leaf",
        "",
        "",
    ]


def test_an_offer_comes_while_the_folder_is_still_read(
    user, leaves, tmp_path, empty_cache, fake_models
):
    empty_cache()
    for kind in TAUGHT:
        shutil.copytree(leaves[kind][0].parent, tmp_path / "sorted" / kind)
    user.drop(user.window, tmp_path / "sorted")
    user.controller.session.reading.pause()
    user.wait(lambda: user.offered("Clean this data set"))
    assert not user.controller.session.reading.is_done


def test_what_cannot_work_yet_is_disabled_with_its_reason(user, photos, examples):
    user.drop(user.window, photos)
    user.settle()
    actions = [
        user.window.commands[name] for name in ("export", "summary", "accept", "tune", "heat")
    ]
    assert all(not each.isEnabled() and "examples first" in each.toolTip() for each in actions)
    user.drop(user.work.classes.new_class, examples)
    user.settle()
    assert all(each.isEnabled() for each in actions)
    user.press("Ctrl+E")
    boxes = user.panel(ExportPanel).statuses
    assert {status for status in boxes if boxes[status].isVisible()} == {Status.PREDICTED}


@pytest.mark.parametrize(
    ("keys", "kind"), [("U", SummaryPanel), ("K", AcceptPanel), ("E", ExportPanel)]
)
def test_shortcuts_work_from_the_search_box(named, keys, kind):
    named.press("Ctrl+F")
    named.press(f"Ctrl+{keys}")
    assert named.panel(kind)


def test_the_right_click_menu_gives_classes_and_shows_the_file(named, flat, opened):
    item = named.controller.current
    named.work.grid.customContextMenuRequested.emit(QPoint(30, 30))
    entries = {each.text(): each for each in named.panel(QMenu).actions()}
    named.panel(QMenu).hide()
    entries["Show in file manager"].trigger()
    entries["blue\t3"].trigger()
    assert (named.project.decisions[item].label, [*map(Path, opened)]) == (3, [flat[0]])


def test_seven_classes_and_their_bars_fit_the_smallest_window(named):
    named.select("100.jpg")
    named.settle()
    for widget in (named.card("white"), named.work.inspector.bars, named.work.plot.viewport()):
        assert widget.visibleRegion().boundingRect().height() == widget.height() > 0
    assert len(named.work.inspector.bars.shares) == 7
    assert named.window.height() == 720


def test_a_caption_gives_up_its_figure_before_its_name():
    both = tiles.Caption(Status.PREDICTED, "mountains, sea", "#111", "93%", ("#222",))
    assert [tiles.fitting(both, room, len) for room in (18, 14, 12)] == [
        ("mountains, sea", "93%"),
        ("mountains, sea", ""),
        ("mountains +1", ""),
    ]


def test_help_opens_the_manual_and_follows_its_links(user):
    user.press("F1")
    pages = user.panel(ManualPanel).pages
    assert pages.toPlainText().startswith("User guide")
    pages.follow(QUrl("window.md#fine-tuning"))
    assert pages.textCursor().block().text() == "Fine-tuning"


def test_no_message_of_the_window_names_a_flag_or_an_inner_word():
    root, found = Path(fsl_desktop.__file__).parent, []
    sources = (
        e
        for e in root.rglob("*.py")
        if not {"cli", "pretrain", "onnx", "storage", "cache"} & {*e.parts}
        and e.stem not in ("model_facts", "model_page")  # for whoever runs an exported model
    )
    for path in sources:
        nodes = [*ast.walk(ast.parse(path.read_text("utf-8")))]
        notes = {each.value for each in nodes if isinstance(each, ast.Expr)}
        texts = (e.value for e in nodes if isinstance(e, ast.Constant) and e not in notes)
        sentences = (without_flags(e) for e in texts if isinstance(e, str) and e.count(" ") > 2)
        found += [
            e for e in sentences if re.search(r"--\w|patches|embedding|image-text|novelty", e)
        ]
    assert found == []
