import shutil
import subprocess
import sys

import pytest
from conftest import TAUGHT, kind_of, listed

import fsl_desktop
from fsl_desktop import FslError, Labeler
from fsl_desktop.engine.browsing.arranging import Arranger
from fsl_desktop.engine.browsing.query import Query, Tab
from fsl_desktop.media.class_layout import class_folders


def test_the_public_names():
    assert fsl_desktop.__all__ == ["Box", "Finder", "FslError", "Labeler", "Prediction"]


def test_importing_loads_neither_qt_nor_torch():
    code = "import sys; from fsl_desktop import *; print({'torch', 'PySide6'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_predictions_are_right_whole_and_in_order(labeler, leaves):
    paths = [path for kind in TAUGHT for path in leaves[kind][5:]][::-1]
    predictions = labeler.predict(map(str, paths))
    assert [p.path for p in predictions] == paths
    assert [p.label for p in predictions] == [kind_of(path) for path in paths]
    for p in predictions:
        assert list(p.probabilities) == list(TAUGHT)
        assert sum(p.probabilities.values()) == pytest.approx(1)
        assert (p.confidence, p.error) == (p.probabilities[p.label], None)
    assert sum(p.unknown for p in predictions) <= 2


def test_an_untaught_kind_is_unknown_but_still_has_a_best_class(labeler, leaves):
    predictions = labeler.predict(leaves["Ginkgo"])
    assert sum(p.unknown for p in predictions) >= 12
    assert {p.label for p in predictions} <= set(TAUGHT)


def test_a_prediction_does_not_depend_on_the_other_paths(leaves, empty_cache):
    results = []
    for paths in (leaves["Oak"][5:6], [*leaves["Maple"][:6], leaves["Oak"][5]]):
        empty_cache()
        results.append(Labeler().fit({k: leaves[k][:2] for k in TAUGHT}).predict(paths)[-1])
    assert results[0] == results[1]


def test_fit_forgets(leaves):
    second = {kind: leaves[kind][:3] for kind in ("Maple", "Ginkgo")}
    used = Labeler().fit({"Oak": leaves["Oak"][:3]}, unlabeled=leaves["Birch"]).fit(second)
    assert used.predict(leaves["Maple"]) == Labeler().fit(second).predict(leaves["Maple"])
    assert used.suggest(3) == []


def test_unreadable_images_are_answered_with_an_error(labeler, leaves, tmp_path):
    (bad := tmp_path / "bad.jpg").write_text("no picture")
    first, second, third = labeler.predict([bad, leaves["Oak"][6], tmp_path / "gone.jpg"])
    assert (first.label, second.label, third.label) == (None, "Oak", None)
    assert "not an image" in first.error
    with pytest.raises(FileNotFoundError) as missing:
        (tmp_path / "gone.jpg").stat()
    assert missing.value.strerror in third.error  # each system has its own words


def test_suggest_gives_different_unlabeled_images(labeler, leaves):
    suggested = labeler.suggest(10)
    assert len(set(suggested)) == 10
    assert set(suggested) <= {path for paths in leaves.values() for path in paths[5:]}
    assert {"Maple", "Ginkgo"} <= set(map(kind_of, suggested))
    assert (len(labeler.suggest(1000)), labeler.suggest(0)) == (45, [])


def test_misuse_is_explained(leaves, tmp_path):
    for attempt, message in (
        (lambda: Labeler().predict([]), "fit"),
        (lambda: Labeler().fit({}), "no examples"),
        (lambda: Labeler().fit({"a": leaves["Oak"], "b": []}), "“b” has no readable"),
        (lambda: Labeler(backbone="nothing"), "Unknown backbone"),
        (lambda: Labeler(detail=449), "from 112 to 448"),
        (lambda: Labeler(device="tpu").fit({"a": leaves["Oak"]}), "Unknown device"),
        (lambda: Labeler.open(tmp_path / "none.fsl"), "does not exist"),
    ):
        with pytest.raises(FslError, match=message):
            attempt()
    with pytest.raises(TypeError, match="list of paths"):
        Labeler().fit({"a": "one.jpg"})
    with pytest.warns(UserWarning, match=r"gone\.jpg"):
        Labeler().fit({"a": [leaves["Oak"][0], tmp_path / "gone.jpg"]})


def test_open_answers_as_the_session_does(session, photos):
    labeler = Labeler.open(session.project.path)
    keys = listed(session.project)
    predictions = labeler.predict(session.project.path_of(session.project.file_of(k)) for k in keys)
    assert [p.novelty for p in predictions] == pytest.approx(session.table.novelty[keys], abs=1e-4)
    assert all(path.is_relative_to(photos) for path in labeler.suggest(3))


def test_it_agrees_with_a_project_whose_folder_holds_copies_of_the_examples(
    session, photos, examples
):
    for path in examples.rglob("*.jpg"):
        shutil.copy(path, photos / f"copy of {path.name}")
    session.look_again()
    session.finish()
    project, items = session.project, listed(session.project)
    paths = [project.path_of(project.file_of(item)) for item in items]
    shuffled = {name: members[::-1] for name, members in class_folders(examples).items()}
    labeler = Labeler().fit(shuffled, paths[::-1])
    confidences = [each.confidence for each in labeler.predict(paths)]
    assert confidences == pytest.approx(session.table.probability[items], abs=1e-4)
    shown = Arranger().arrange(Query(Tab.NEXT), session.snapshot(), lambda: None).images
    assert labeler.suggest(12) == [paths[items.index(item)] for item in shown]
    assert not any(path.name.startswith("copy") for path in labeler.suggest(100))


def test_class_names_follow_the_window_s_rules(leaves):
    examples = {"Oak ": leaves["Oak"][:2], "Oak": leaves["Oak"][2:4], "Birch": leaves["Birch"][:4]}
    [answer] = Labeler().fit(examples).predict(leaves["Oak"][5:6])
    assert list(answer.probabilities) == ["Oak ", "Birch"]
    with pytest.raises(FslError, match="needs a name"):
        Labeler().fit({**examples, "": leaves["Maple"]})


def test_an_answer_counts_in_any_spelling_of_its_class(colours, fake_models):
    names = {"red": "rose\u0301 ", "lime": "lime", "blue": "blue"}
    truth = {path: names[name] for name, paths in colours.items() for path in paths[4:]}
    labeler = Labeler().fit({names[name]: paths[:4] for name, paths in colours.items()}, [*truth])
    assert labeler.estimate(truth)[1] > 0.9
