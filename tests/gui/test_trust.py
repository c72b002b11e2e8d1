"""What is recorded, accepted, exported and reported is what it seems to be."""

import logging
from collections import Counter

from conftest import TAUGHT, rows

from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.cache import space
from fsl_desktop.embedding.runtimes.cpu import prepared_graph
from fsl_desktop.engine.browsing.query import Query, Tab
from fsl_desktop.engine.tuning.trials import MethodTrial
from fsl_desktop.gui.dialogs.cache_panel import CachePanel
from fsl_desktop.gui.dialogs.export_panel import ExportPanel
from fsl_desktop.gui.widgets.notes_panel import NotesPanel
from fsl_desktop.project.records import Origin, Status
from fsl_desktop.support.progress import SILENT


def test_predictions_confirmed_in_bulk_do_not_grade_the_model(taught):
    before = taught.controller.estimates
    taught.press("Ctrl+A")
    taught.press("Return")
    taught.settle()
    origins = Counter(each.origin for each in taught.project.decisions.values())
    assert origins.keys() == {Origin.DROPPED, Origin.BULK}
    assert origins[Origin.DROPPED] == taught.controller.session.learning.fit.unbiased.sum() == 15
    assert (after := taught.controller.estimates)
    assert all(each.tested <= before[key].tested for key, each in after.items())
    assert len(MethodTrial(taught.controller.session)._labels.parts) == 15


def test_agreeing_is_never_recorded_as_picking(user, photos, examples):
    for kind in TAUGHT:
        for path in sorted((examples / kind).iterdir())[2:]:
            path.unlink()
    user.teach(photos, examples)
    first = next(i for i in user.work.grid.images.tolist() if user.controller.table.label[i])
    user.controller.select([first])
    user.press("Return")
    assert user.project.decisions[first].origin is Origin.REVIEWED


def test_ctrl_enter_does_not_accept_after_a_failed_check(taught):
    taught.controller.spot_checker.start(0.5, None, 3)
    taught.controller.show_query(Query(Tab.SPOT_CHECK))
    taught.settle()
    taught.press("Ctrl+A")
    taught.press("Return")
    assert len(taught.controller.spot_checker.unanswered()) == 3
    taught.press("Home")
    for key in ("0", "Return", "Return", "Ctrl+Return"):
        taught.press(key)
    assert taught.advice.startswith("The spot check failed. 1 of the 3")
    for _ in range(3):
        taught.press("Ctrl+Return")
    assert not taught.controller.table.has(Status.ACCEPTED).any()


def test_an_export_right_after_an_edit_is_final(taught, tmp_path, monkeypatch):
    monkeypatch.setattr("fsl_desktop.engine.learning.fitter._ALWAYS_THOROUGH", 0)
    taught.controller.select(taught.work.grid.images[::3])
    taught.press("3")
    for name in ("at once.csv", "later.csv"):
        taught.work.show_export()
        taught.panel(ExportPanel).export_to(tmp_path / name)
        taught.wait((tmp_path / name).exists)
        taught.settle()
    assert rows(tmp_path / "at once.csv") == rows(tmp_path / "later.csv")


def test_every_notice_is_kept_logged_and_listed(taught, tmp_path, caplog):
    bad = [tmp_path / f"bad-{number}.jpg" for number in range(4)]
    for path in bad:
        path.write_text(path.name)
    with caplog.at_level(logging.WARNING):
        taught.drop(taught.card("Oak"), *bad)
        taught.settle()
        taught.project.store._database.execute("PRAGMA query_only = ON")
        taught.press("1")
    assert taught.window.notice_bar.message.text().startswith("Could not save")
    taught.click(taught.button("Show all"))
    for text in (taught.panel(NotesPanel).notes.toPlainText(), caplog.text):
        assert all(str(each) in text for each in (*bad, "Could not save"))


def test_the_cache_can_be_seen_limited_and_cleared(user, empty_cache):
    empty_cache()
    prepared_graph(backbones.resolve(), None, SILENT)
    user.window.show_cache()
    panel = user.panel(CachePanel)
    assert panel.total.text() != "The cache takes 0 MB."
    panel.limit.setCurrentIndex(0)
    panel.limit.activated.emit(0)
    user.wait(panel.clear.isEnabled)
    assert space.limit() == 10**9
    user.click(panel.clear)
    user.wait(lambda: panel.total.text() in ("The cache takes 0 MB.", "The cache takes 1 MB."))
