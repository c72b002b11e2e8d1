"""Import, export, fine-tuning and the methods, through the real window."""

import itertools
import shutil
import threading

from conftest import TAUGHT, kind_of, timed
from driver import PATIENCE
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAccessible
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit, QWidget

from fsl_desktop.engine.tuning.trials import TuningTrial
from fsl_desktop.exchange.camera_traps.study import Study
from fsl_desktop.exchange.keywords.xmp import Keywords, keywords_in, with_labels
from fsl_desktop.gui.dialogs.compare_panel import ComparePanel
from fsl_desktop.gui.dialogs.expert_panel import ExpertPanel
from fsl_desktop.gui.dialogs.export_panel import ExportPanel
from fsl_desktop.gui.dialogs.folders.set_aside_panel import SetAsidePanel
from fsl_desktop.gui.dialogs.imports import ColumnsPanel, WaysPanel
from fsl_desktop.gui.dialogs.study_panel import StudyPanel
from fsl_desktop.gui.dialogs.summary_panel import SummaryPanel
from fsl_desktop.gui.dialogs.tuning_panel import TuningPanel
from fsl_desktop.gui.state.tuning import Phase
from fsl_desktop.gui.widgets.notes_panel import NotesPanel
from fsl_desktop.gui.widgets.panel import Collapsible
from fsl_desktop.methods.catalogue import METHODS
from fsl_desktop.project import edits, model_choice
from fsl_desktop.project.records import Status


def test_a_dropped_table_is_imported_with_a_report_and_undone_whole(user, photos, tmp_path):
    user.drop(user.window, photos)
    user.settle()
    (table := tmp_path / "t.csv").write_text("File;Class\nOak-05.jpg;<b>\n<i>gone.jpg;Oak\n")
    user.drop(user.window, table)
    user.settle()
    assert user.labels()["Oak-05.jpg"] == "<b>"
    assert user.panel(NotesPanel).notes.toPlainText() == "Line 3: “<i>gone.jpg” matches no image."
    user.press("Ctrl+Z")
    assert not user.project.classes


def test_importing_from_the_first_screen_makes_a_project(user, examples):
    user.answer_dialog(examples)
    user.window.commands["import folders"].trigger()
    user.settle()
    assert user.project.path.name == "examples.fsl"
    assert user.controller.table.example_counts()[1:].tolist() == [5, 5, 5]


def test_the_export_panel_writes_what_it_says(taught, tmp_path):
    user = taught
    user.press("Ctrl+E")
    panel = user.panel(ExportPanel)
    assert panel.summary.text() == "27 images will be exported."
    user.choose(panel.format, "Training set (class folders)")
    assert panel.summary.text() == "15 images will be exported."
    for box in (panel.outside, panel.statuses[Status.PREDICTED]):
        box.click()
    panel.confidence.setValue(95)
    count = len(user.controller.spot_checker.candidates(0.95, None))
    assert panel.summary.text() == f"{count} images will be exported."
    user.answer_dialog(tmp_path)
    user.click(panel.go)
    user.wait((out := tmp_path / "photos folders").exists)
    assert 0 < len(list(out.glob("*/*.jpg"))) == count


def test_methods_are_compared_and_one_is_chosen(taught):
    user = taught
    user.press("Ctrl+,")
    user.click(user.button("For experts…"))
    model = user.panel(ExpertPanel)
    user.click(user.button("Compare methods…"))
    panel = user.panel(ComparePanel)
    user.wait(lambda: not user.controller.trials.busy())
    recalls = [each.recall for each in panel.results]
    assert len(recalls) == len(METHODS)
    assert recalls == sorted(recalls, reverse=True)
    assert sum(int(panel.confusion.item(n, n).text()) for n in range(3)) >= 13
    place = [each.method for each in panel.results].index("matching")
    panel.ranking.setCurrentItem(panel.ranking.topLevelItem(place))
    user.click(panel.use)
    user.settle()
    assert model.method.value == model_choice.of(user.project).method == "matching"
    assert (
        type(user.controller.session.learning.fit.classifier.support.method).__name__ == "Matching"
    )


def test_fine_tuning_is_cancelled_refused_overruled_adopted_and_reverted(
    user, photos, leaves, monkeypatch
):
    may_end, run = threading.Event(), TuningTrial.run
    monkeypatch.setattr(TuningTrial, "run", lambda *given: may_end.wait(PATIENCE) and run(*given))
    user.drop(user.window, photos)
    user.controller.edit(lambda: model_choice.choose(user.project, backbone="conv4-omniglot"))
    user.controller.edit(
        lambda: edits.add_examples(user.project, {kind: leaves[kind][:5] for kind in TAUGHT})
    )
    user.settle()
    session, tuning = user.controller.session, user.work.tuning
    old = session.reading.backbone.key
    user.window.commands["tune"].trigger()
    panel = user.panel(TuningPanel)
    user.click(panel.start)
    user.click(panel.cancel)
    assert tuning.phase is Phase.IDLE
    panel.numbers["episodes"].setValue(8)
    user.click(panel.start)
    user.select("Oak-05.jpg")
    user.press("2")
    assert tuning.phase is Phase.RUNNING
    assert len(decisions := dict(user.project.decisions)) == 16
    may_end.set()
    user.wait(panel.overrule.isVisible)
    assert panel.verdict.text().startswith("Too few labels to tell")
    user.click(panel.overrule)
    user.wait(panel.adopt.isVisible)
    assert [len(points) for _, points in panel.loss.lines.values()] == [8]
    assert "42 images must be read again: about" in panel.status.text()
    user.click(panel.adopt)
    assert session.reading.backbone.key == old
    user.wait(panel.revert.isVisible)
    user.settle()
    assert session.reading.backbone.key != old
    assert not user.controller.estimates
    user.click(panel.revert)
    user.settle()
    assert session.reading.backbone.key == old
    assert user.project.decisions == decisions


def test_camera_frames_are_counted_only_where_they_can_go(user, leaves):
    user.window.new_project()
    user.controller.edit(
        lambda: edits.add_examples(user.project, {"Oak": [leaves["Oak"][0].read_bytes()]})
    )
    user.settle()
    user.press("Ctrl+E")
    panel = user.panel(ExportPanel)
    assert panel.summary.text().startswith(
        "0 images will be exported. Only a training set can hold"
    )
    assert not panel.go.isEnabled()
    user.choose(panel.format, "Training set (class folders)")
    assert panel.summary.text() == "1 image will be exported."


def test_every_control_has_a_name_for_screen_readers(taught):
    work = taught.work
    for show in ("export", "settings", "expert_page", "tuning", "accept", "accuracy", "folders"):
        getattr(work, f"show_{show}")()
    for fold in work.findChildren(Collapsible):
        fold.toggle.click()
    controls = [
        each
        for each in taught.window.findChildren(QWidget)
        if each.isVisible()
        and each.focusPolicy() & Qt.FocusPolicy.TabFocus
        and not each.focusProxy()
    ]
    assert len(controls) > 50
    names = {
        e: QAccessible.queryAccessibleInterface(e).text(QAccessible.Text.Name) for e in controls
    }
    assert [each for each, name in names.items() if not name] == []


def test_one_click_restores_a_label_that_was_set_aside(taught, photos, leaves):
    taught.select("Oak-05.jpg")
    taught.press("1")
    taught.settle()
    label = taught.labels()["Oak-05.jpg"]
    shutil.copy(leaves["Oak"][0].with_name("Oak-05.jpg"), spare := photos.parent / "spare.jpg")
    Image.open(spare).crop((0, 0, 200, 200)).save(photos / "Oak-05.jpg")
    taught.press("F5")
    taught.wait(taught.work.obstacle.isVisible)
    taught.click(taught.button("Compare…"))
    assert taught.panel(SetAsidePanel).rows.topLevelItem(0).text(3) == label
    taught.click(taught.button("Restore"))
    taught.settle()
    assert taught.labels()["Oak-05.jpg"] == label
    assert not taught.work.obstacle.isVisible()


def test_the_window_asks_for_a_tables_columns(taught, tmp_path):
    (table := tmp_path / "t.csv").write_text("Foto,Art,Ort\nOak-05.jpg,Eiche,Nord\n")
    taught.drop(taught.window, table)
    taught.settle()
    taught.choose(taught.panel(ColumnsPanel).label, "Art")
    taught.click(taught.button("Import"))
    taught.settle()
    assert taught.labels()["Oak-05.jpg"] == "Eiche"


def test_the_window_offers_a_folders_keywords_and_writes_them_back(user, photos):
    for path in photos.glob("*-0[5-7].jpg"):
        paths = {("Species", kind_of(path)), ("Trip", "May")}
        packet = with_labels(b"", Keywords(frozenset(paths)), [], (), Status.CONFIRMED)
        path.with_suffix(".xmp").write_bytes(packet)
    user.open_all(photos)
    user.wait(lambda: user.offered("Use the keywords"))
    assert "“May”, “Birch”, “Oak”" in user.advice
    user.take("Use the keywords")
    ways = user.panel(WaysPanel)
    assert ways.outcomes["under Species"].text().startswith("9 images in 3 classes")
    user.click(user.button("Import"))
    user.settle()
    assert all(label == kind_of(name) for name, label in user.labels().items())
    assert not user.offered("Use the keywords")
    user.work.show_export()
    panel = user.panel(ExportPanel)
    user.choose(panel.format, "Keywords beside the pictures (XMP)")
    user.click(panel.statuses[Status.PREDICTED], QPoint(8, 8))
    user.click(user.button("Write the sidecars"))
    user.wait(lambda: len([*photos.rglob("*.xmp")]) == 27)
    written = keywords_in((photos / "Oak-09.jpg.xmp").read_bytes())
    assert (written.paths, written.by_person) == ({("Species", "Oak")}, set())


def test_the_form_asks_for_places_and_names_and_the_project_keeps_them(
    user, leaves, examples, tmp_path
):
    for number, kind in enumerate(TAUGHT):
        name = f"cam{number % 2}/{number}.jpg"
        timed(leaves[kind][9], tmp_path / "card" / name, f"2024-05-0{1 + number} 08:00:00")
    user.teach(tmp_path / "card", examples)

    def open_form():
        user.work.show_export()
        user.choose(user.panel(ExportPanel).format, "Camera traps (Camtrap DP)")
        user.click(user.panel(ExportPanel).go)
        user.wait(lambda: user.offered("Continue"))
        return user.panel(StudyPanel)

    form = open_form()
    user.click(user.button("Continue"))
    assert form.problem.text() == "“cam0” has no latitude."
    for line, column in itertools.product((0, 1), (1, 2)):
        form.cameras.setCurrentCell(line, column)
        QTest.keyClicks(form.cameras.findChildren(QLineEdit)[-1], f"5{line},{column}")
    user.panel(ExportPanel).close()
    user.pause(0.05)
    form = open_form()
    assert form.cameras.item(1, 2).text() == "51,2"
    user.click(user.button("Use the pictures' times"))
    user.click(user.button("Continue"))
    assert "time zone" in form.problem.text()
    user.choose(form.zone, "UTC+05:45")
    form.species.item(user.project.class_named("Oak") - 1, 2).setText("Quercus robur")
    form.people.setText("Field station; A lab")
    (out := tmp_path / "package").mkdir()
    user.answer_dialog(out)
    user.click(user.button("Continue"))
    user.wait((out / "datapackage.json").exists)
    assert (
        ",50.1,50.2,,2024-05-01T08:00:00+05:45,2024-05-03T08"
        in (out / "deployments.csv").read_text()
    )
    assert (out / "observations.csv").read_text().count("Quercus robur") == 1
    assert Study.of(user.project).contributors == ("Field station", "A lab")

    user.work.show_summary()
    summary = user.panel(SummaryPanel)
    user.click(summary.events.wanted, QPoint(8, 8))
    user.wait(lambda: summary.note.text().startswith("Independent events"))
