"""Several labels an image."""

import json
from contextlib import closing
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
from conftest import copy_by_class, rows, run
from PIL import Image

from fsl_desktop import Labeler
from fsl_desktop.embedding import backbones
from fsl_desktop.methods.base import Task
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.label_policy import SEVERAL_LABELS
from fsl_desktop.methods.multi_label import MultiLabelLearner
from fsl_desktop.project import model_choice
from fsl_desktop.project.project import Project
from fsl_desktop.review.accuracy import possible_mistakes


def test_an_image_has_the_labels_that_it_is_listed_under(scenes, both_models):
    truth, examples = scenes
    labeler = Labeler(multi_label=True).fit(examples, truth)
    said = labeler.predict(truth)
    assert np.mean([set(each.labels) == truth[each.path] for each in said]) >= 0.9
    assert max(sum(each.probabilities.values()) for each in said) > 1.5
    assert 0.7 < labeler.estimate()[1] <= 1
    assert len(labeler.suggest(3)) == 3


@pytest.mark.parametrize("count", [1, 2])
def test_a_few_examples_alone_are_enough(leaves, count):
    kinds = ("Oak", "Willow")[:count]
    labeler = Labeler(multi_label=True).fit({kind: leaves[kind][:1] for kind in kinds})
    assert [each.labels for each in labeler.predict(leaves[k][0] for k in kinds)] == [
        (k,) for k in kinds
    ]


def test_several_labels_go_in_and_out(scenes, tmp_path, capsys):
    truth, examples = scenes
    copy_by_class(examples, tmp_path / "given")
    folder, out, project = next(iter(truth)).parent, tmp_path / "out.csv", tmp_path / "p.fsl"
    assert (
        run(
            "label",
            folder,
            "--examples",
            tmp_path / "given",
            "--multi-label",
            "--out",
            out,
            "--save",
            project,
        )
        == 0
    )
    assert [rows(out)["Oak-Willow-0.jpg"][name] for name in ("label", "status")] == [
        "Oak|Willow",
        "confirmed",
    ]
    assert set(rows(out)["Oak-Willow-4.jpg"]["label"].split("|")) == {"Oak", "Willow"}
    assert (
        run(
            "label",
            folder,
            "--examples",
            out,
            "--multi-label",
            "--out",
            again := tmp_path / "2.csv",
        )
        == 0
    )
    assert rows(again)["Oak-Willow-0.jpg"] == rows(out)["Oak-Willow-0.jpg"]

    def export(kind):
        return run("export", project, "--format", kind, "--out", tmp_path / kind)

    assert [
        export(kind) for kind in ("huggingface", "fiftyone", "label-studio", "onnx", "folders")
    ] == [0, 0, 0, 0, 1]
    assert "has several" in capsys.readouterr().err
    assert '"label": ["Oak", "Willow"]' in (tmp_path / "huggingface/metadata.jsonl").read_text()
    assert (
        len(json.loads((tmp_path / "fiftyone/labels.json").read_text())["labels"]["Oak-Willow-4"])
        == 2
    )
    assert 'choice="multiple"' in (tmp_path / "label-studio/config.xml").read_text()
    picture = folder / "Oak-Willow-4.jpg"
    shares = onnxruntime.InferenceSession(tmp_path / "onnx").run(
        None, {"image": np.asarray(Image.open(picture))}
    )[0]
    assert shares == pytest.approx(
        [*Labeler.open(project).predict([picture])[0].probabilities.values()], abs=0.03
    )


def test_rare_tags_come_from_a_one_hot_table_and_untagged_images_go_out(photos, tmp_path, capsys):
    names = sorted(path.name for path in photos.glob("*.jpg"))[:5]
    lines = [
        f"{name},{marks}" for name, marks in zip(names, ["1,1", "0,1", *["0,0"] * 3], strict=True)
    ]
    (table := photos / "tags.csv").write_text("\n".join(["file,wet,dry", *lines]))
    out, project = tmp_path / "out.csv", tmp_path / "p.fsl"
    assert (
        run("label", photos, "--examples", table, "--multi-label", "--out", out, "--save", project)
        == 0
    )
    assert "With no example" not in capsys.readouterr().err
    assert run("export", project, "--format", "huggingface", "--out", tmp_path / "set") == 0
    written = (tmp_path / "set/metadata.jsonl").read_text().splitlines()
    assert [json.loads(line)["label"] for line in written] == [["wet", "dry"], ["dry"], [], [], []]

    confirmed = ("--statuses", "confirmed", "--out", out := tmp_path / "confirmed.csv")
    assert run("export", project, "--format", "csv", *confirmed) == 0
    assert run("label", photos, "--examples", out, "--out", tmp_path / "one.csv") == 0
    assert "“wet|dry” is taken for one class" in capsys.readouterr().err


def test_another_project_brings_only_the_settings_that_allow_several(examples, tmp_path):
    assert run("import", old := tmp_path / "old.fsl", examples, "--videos") == 0
    with closing(Project.open(old)) as project:
        project.apply(model_choice.choose(project, look="quick", method="nearest"))
    assert run("import", new := tmp_path / "new.fsl", old, "--multi-label") == 0
    with closing(Project.open(new)) as project:
        choice = model_choice.of(project)
        assert (choice.look, choice.method, project.has_videos) == ("quick", "adaptive", True)


PRIOR = backbones.resolve("conv4").prior


def resampled(share, signal, rng):
    """Pictures with five labels, of which the first is in this share of them."""
    has = rng.random((600, 5)) < [share, *rng.uniform(0.1, 0.8, 4)]
    has = has[has.any(1)]
    rows = signal * has @ rng.standard_normal((5, 64)) + rng.standard_normal((len(has), 64))
    return Embeddings(rows.astype(np.float32)), has


def taught_and_folder(has, rng):
    """Five examples a label, among which every label is also lacking."""
    while True:
        drawn = [rng.permutation(np.flatnonzero(each))[:5] for each in has.T]
        taught = np.unique(np.concatenate(drawn))
        if not has[taught].all(0).any():
            return taught, np.setdiff1d(np.arange(len(has)), taught)


def given(learner, rows, has, taught, folder):
    task = replace(Task.of(rows[taught], 0 * taught, rows[folder]), has=has[taught])
    return learner.fit(task).score(rows[folder]).probabilities > 0.5


@pytest.mark.parametrize(("share", "least", "most"), [(0.03, 0.01, 0.1), (0.9, 0.85, 1)])
def test_a_label_is_given_about_as_often_as_it_is_there(share, least, most):
    rng, shares = np.random.default_rng(0), []
    for _ in range(10):
        rows, has = resampled(share, 0.5, rng)
        said = given(MultiLabelLearner(PRIOR), rows, has, *taught_and_folder(has, rng))
        shares.append(said[:, 0].mean())
    assert least < np.mean(shares) < most


def test_a_lone_label_is_not_given_to_everything(leaves):
    labeler = Labeler(multi_label=True).fit({"Maple": leaves["Maple"][:5]})
    said = labeler.predict([leaves["Maple"][0], Image.new("RGB", (99, 99), "navy")])
    assert [each.labels for each in said] == [("Maple",), ()]


def test_a_missing_label_is_a_mistake_as_a_wrong_one_is():
    rows, has = resampled(0.5, 1.5, np.random.default_rng(1))
    rows, has = rows[:80], has[:80]
    shown = has.copy()
    missing, wrong = np.flatnonzero(has[:, 0] & has[:, 1])[0], np.flatnonzero(~has[:, 0])[0]
    shown[[missing, wrong], 0] = False, True
    task = replace(Task.of(rows, np.zeros(80, int)), has=shown)
    left_out = MultiLabelLearner(PRIOR).fit(task).left_out
    suspects, instead = possible_mistakes(left_out, shown, SEVERAL_LABELS, None)
    assert set(suspects) == {missing, wrong}
    assert (instead == has[suspects]).all()
