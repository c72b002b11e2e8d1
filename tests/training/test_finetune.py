import shutil
from contextlib import closing
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
from conftest import TAUGHT, copy_by_class, kind_of, rows, run
from fakes import swatches
from PIL import Image

from fsl_desktop import Labeler
from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.combination import Combination
from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.embedding.model_files import fetch
from fsl_desktop.engine.session import Mode, Session
from fsl_desktop.engine.tuning import model_swap
from fsl_desktop.media import drawn
from fsl_desktop.media.decode import reduced_jpeg
from fsl_desktop.media.framing import WHOLE
from fsl_desktop.methods.adaptive.classifier import AdaptiveLearner
from fsl_desktop.methods.base import Task
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.project import edits, model_choice
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import File
from fsl_desktop.project.sources import PictureSources
from fsl_desktop.support.arrays import one_hot, unit
from fsl_desktop.support.progress import SILENT
from fsl_desktop.training import holdout
from fsl_desktop.training.finetune import frozen_features, trainer
from fsl_desktop.training.finetune.calibration import HeldOutScores
from fsl_desktop.training.finetune.plan import FOLDS, Goal, Labelled, Point, TuningRecipe, Verdict
from fsl_desktop.training.holdout import Paired

SMALL = "conv4-omniglot"  # made for pen strokes, so it has much to learn about these


def test_recall_counts_classes_alike_and_copies_once():
    labels, groups = np.array([0] * 6 + [1] * 2), np.array([0, 0, 0, 0, 0, 1, 2, 3])
    before, after = np.array([[0, 0, 0, 0, 0, 1, 1, 0], [1, 1, 1, 1, 1, 1, 1, 0]], bool)
    paired = Paired.of(labels, groups, before, after)
    assert (paired.before, paired.after, paired.error) == pytest.approx((50, 75, 25))
    assert paired.tested == 4


@pytest.mark.parametrize(
    ("fixed", "broken", "wins"), [(4, 0, False), (7, 0, True), (12, 6, False), (14, 3, True)]
)
def test_a_win_takes_two_points_and_more_than_chance_gives(fixed, broken, wins):
    places = np.arange(150)
    assert Paired.of(places % 2, places, places >= fixed, places < 150 - broken).wins == wins


@pytest.mark.parametrize("count", [20, 45, 150])
@pytest.mark.parametrize("changed", [0.05, 0.2, 0.5])
def test_a_model_that_is_no_better_wins_at_most_one_time_in_twenty(count, changed):
    """Labels come in groups that change together, and each fold's training has its own luck."""
    rng, wins = np.random.default_rng(count), 0
    for _ in range(300):
        groups = np.repeat(np.arange(count), rng.integers(1, 4, count))
        luck = rng.normal(0.5, 0.05, FOLDS)[np.arange(count) % FOLDS]
        differs, is_better = rng.random(count) < changed, rng.random(count) < luck
        before, after = ~(differs & is_better), ~(differs & ~is_better)
        wins += Paired.of(groups % 4, groups, before[groups], after[groups]).wins
    assert wins <= 15


def test_pictures_of_one_object_stay_on_one_side():
    rng = np.random.default_rng(0)
    objects = rng.permutation(np.repeat(np.arange(24), 3))
    points = unit(rng.standard_normal((24, 200))[objects] + 0.4 * rng.standard_normal((72, 200)))
    groups = holdout.lookalike_groups(points, objects % 2, np.arange(72))
    assert len(set(zip(groups, objects, strict=True))) == len(set(groups)) == 24
    masks = holdout.folds_of_unlike(points, objects % 2, groups, FOLDS)
    assert [len(set(objects[out])) for out in masks] == [8, 8, 8]


def test_a_tuned_model_is_calibrated_on_labels_that_it_did_not_train_on():
    rng, labels, out = np.random.default_rng(0), np.arange(600) % 3, np.arange(600) >= 45
    prior, means = backbones.resolve("conv4").prior, 0.3 * rng.standard_normal((3, 64))
    untuned = (means[labels] + rng.standard_normal((600, 64))).astype(np.float32)
    tuned = np.where(out[:, None], untuned, means[labels] + 0.4 * (untuned - means[labels]))
    untuned, tuned = Embeddings(untuned), Embeddings(tuned)
    (scores := HeldOutScores(prior)).add(untuned[:200], tuned[:200], labels[:200], out[:200])
    task = replace(Task.of(tuned[~out], labels[~out]), unbiased=np.zeros(45, bool))
    probabilities, novelty = AdaptiveLearner(scores.calibrated()).fit(task).score(tuned[200:])
    right = probabilities.argmax(1) == labels[200:]
    assert probabilities.max(1).mean() == pytest.approx(right.mean(), abs=0.04)
    assert 0.03 < np.mean(novelty > 1) < 0.3


def test_folds_keep_groups_whole_and_every_class_in():
    rng = np.random.default_rng(0)
    groups = np.r_[rng.integers(30, size=200), [30] * 9]
    labels = np.where(groups == 30, 4, groups % 4)
    masks = holdout.held_out_folds(labels, groups, FOLDS, seed=1)
    assert (np.sum(masks, 0) == (labels != 4)).all()
    for out in masks:
        assert not set(groups[out]) & set(groups[~out])
        assert set(labels[~out]) == set(range(5))


def marked_leaves(count, kinds, places, size):
    """The class is where a small mark lies, and the leaf that catches the eye says nothing."""
    rng, found = np.random.default_rng(5), []
    for number in range(count):
        picture = drawn.leaf(rng.choice(kinds), rng)
        left, top = places[number % len(places)]
        picture.paste((90, 90, 90), (left, top, left + 26, top + 26))
        image = File(None, "", content=str(number))
        found.append((PictureSources(image, None, reduced_jpeg(picture, size, 90)), WHOLE))
    return found


@pytest.fixture(scope="module")
def pictures():
    return marked_leaves(72, TAUGHT, [(30, 30), (200, 30), (30, 200)], 96)


def labelled_as(pictures, labels, groups=None):
    groups, has = (
        np.arange(len(labels)) if groups is None else groups,
        one_hot(labels, max(labels) + 1),
    )
    return Labelled(pictures, labels, has, None, groups, np.eye(len(labels)))


def tune(pictures, labels, groups=None, **recipe):
    start, labelled = (
        Combination(backbones.resolve(SMALL), "prototypical"),
        labelled_as(pictures, labels, groups),
    )
    events = list(trainer.finetune(start, None, labelled, TuningRecipe(**recipe), Goal.WIN, "cpu"))
    return ([each for each in events if isinstance(each, k)] for k in (Point, Verdict, Backbone))


def test_a_win_is_found_on_held_out_labels_and_then_all_are_trained_on(pictures, monkeypatch):
    drawn_from, sample = [], trainer.sample

    def noting(classes, *shape):
        drawn_from.append(frozenset(np.concatenate(classes).tolist()))
        return sample(classes, *shape)

    monkeypatch.setattr(trainer, "sample", noting)
    groups = np.arange(72) % 36
    points, [verdict], [tuned] = tune(pictures, np.arange(72) % 3, groups, rate=3e-3)
    assert verdict.wins
    assert verdict.paired.tested == 36
    *trials, everything = dict.fromkeys(drawn_from)
    held_out = [everything - each for each in trials]
    assert sorted(image for each in held_out for image in each) == list(range(72))
    assert all((image + 36) % 72 in each for each in held_out for image in each)
    assert {point.stage for point in points if point.recall is not None} == {0, 1, 2}
    start = backbones.resolve(SMALL)
    changed = {k[:7] for k, v in tuned.tensors.items() if not np.array_equal(v, start.tensors[k])}
    assert changed == {"trunk.2", "trunk.3"}
    assert backbones.from_weights(tuned.trained, "").tuned_on == set(map(str, range(72)))


def test_dinov2_wins_where_the_class_is_not_what_catches_the_eye(monkeypatch):
    monkeypatch.setattr(frozen_features, "_OUTPUTS", 0)  # so that it makes the fewest variants
    start, places = backbones.resolve().at_size(112), np.arange(36)
    pictures = marked_leaves(36, list(drawn.KINDS), [(30, 30), (200, 200)], 112)
    labelled = labelled_as(pictures, places % 2)
    weights, recipe = fetch(start.base, None, SILENT), TuningRecipe(9, shots=4, queries=4)
    events = trainer.finetune(Combination(start), weights, labelled, recipe, Goal.WIN, "cpu")
    verdict = next(each for each in events if isinstance(each, Verdict))
    assert verdict.wins
    assert verdict.paired.before < 80 < 90 < verdict.paired.after


def test_without_a_win_or_enough_labels_there_is_no_model(pictures):
    _, [harmed], models = tune(pictures, np.arange(72) // 24, rate=1e-9, episodes=3)
    assert str(harmed).startswith("No win.")
    assert not models
    points, [few], models = tune(pictures, np.arange(72) % 3, np.arange(72) % 6)
    assert str(few).startswith("Too few labels to tell")
    assert not points + models
    points, [sure], models = tune(pictures[:3] * 24, np.arange(72) % 3)
    assert str(sure).startswith("No win is possible. Mean recall on 72 held-out labels is 100.0%")
    assert not points + models


def test_the_old_model_stays_until_the_new_has_read_everything(session):
    project, old = session.project, session.reading.backbone.key
    decisions, new = dict(project.decisions), backbones.resolve(SMALL)
    model_swap.adopt(session, new)
    session.reading.pause()
    session.pump()
    with closing(Project.open_copy(project.path)) as after_a_crash:
        assert model_choice.backbone(after_a_crash).key == old == session.reading.backbone.key
        after_a_crash.save_as(crashed := project.path.with_name("crashed.fsl"))
    model_swap.abandon(session)
    session.finish()
    assert session.reading.backbone.key == old
    assert model_choice.awaited_backbone(project) is None
    with Session(Project.open(crashed), Hardware(), Mode.COMMAND) as again:
        model_swap.resume(again)
        again.finish()
        assert again.reading.backbone.key == model_choice.backbone(again.project).key == new.key
        assert again.project.decisions == decisions
        assert again.table.embedded.sum() == 27 + 15
        again.undo()
        again.finish()
        assert again.reading.backbone.key == old


def test_the_command_keeps_a_tuned_model_with_the_project(
    photos, examples, leaves, tmp_path, capsys
):
    path, out, paths = tmp_path / "p.fsl", tmp_path / "o.csv", sorted(photos.glob("*.jpg"))
    assert run("label", photos, "--examples", examples, "--out", out, "--save", path) == 0
    untuned = Labeler.open(path).predict(paths)
    assert run("finetune", path, "--episodes", 3, "--shots", 2, "--queries", 1, "--force") == 0
    said = capsys.readouterr().out
    assert "Too few labels to tell" in said
    assert "Embedding 42 images again will take about" in said

    tuned = Labeler.open(path).predict(paths)
    assert max(abs(a.novelty - b.novelty) for a, b in zip(untuned, tuned, strict=True)) > 0.1
    assert sum(each.label == kind_of(each.path) for each in tuned) >= 22
    assert run("label", photos, "--project", path, "--out", out, "--strictness", 0) == 0
    labels = rows(out)
    for each in tuned:
        assert float(labels[each.path.name]["confidence"]) == pytest.approx(
            each.confidence, abs=1e-3
        )
    assert run("export", path, "--format", "onnx", "--out", tmp_path / "m.onnx") == 0
    model = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    novelties = [model.run(None, {"image": np.asarray(Image.open(each))})[1] for each in paths]
    assert novelties == pytest.approx([each.novelty for each in tuned], abs=0.01)

    with Session(Project.open_copy(path), Hardware(), Mode.COMMAND) as session:
        session.apply(edits.add_examples(session.project, {"Oak": leaves["Oak"][5:7]}))
        session.finish()
        assert session.learning.fit.unbiased.tolist() == [False] * 15 + [True] * 2

    assert run("finetune", path, "--revert") == 0
    assert Labeler.open(path).predict(paths) == untuned
    assert run("finetune", path, "--revert") == 1


def test_it_tunes_with_both_models_the_close_look_and_several_labels(
    colours, uncompiled, tmp_path, capsys
):
    classes = {"empty": colours["lime"], "blue": colours["blue"], "red": colours["red"]}
    given = copy_by_class(classes, tmp_path / "given")
    shutil.copy(colours["red"][0], given / "blue")
    path, out = tmp_path / "p.fsl", tmp_path / "o.csv"
    flags = ("--multi-label", "--background", "empty", "--detail", 112, "--save", path)
    assert run("label", given, "--examples", given, "--out", out, *flags) == 0
    asked = swatches(tmp_path / "new", each=1)
    before = Labeler.open(path).predict(each[0] for each in asked.values())
    assert run("finetune", path, "--episodes", 3, "--shots", 2, "--queries", 1, "--force") == 0
    assert "now uses the fine-tuned" in capsys.readouterr().out
    with closing(Project.open_copy(path)) as project:
        tuned = model_choice.combination(project)
    assert (tuned.is_automatic, tuned.backbone.is_close, len(tuned.backbone.tuned_on)) == (
        True,
        True,
        24,
    )
    after = Labeler.open(path).predict(each[0] for each in asked.values())
    assert [each.label for each in after] == ["red", "empty", "blue"]
    assert after != before
