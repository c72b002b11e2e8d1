"""A burst or a clip is one subject, wherever it teaches, is scored or is counted."""

import shutil

import numpy as np
import pytest
from conftest import image_id, video
from fakes import FakeComputer

from fsl_desktop import Labeler
from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.engine.library.item_table import Kind
from fsl_desktop.engine.output import problems, standing
from fsl_desktop.engine.session import Mode, Session
from fsl_desktop.engine.subjects.pooling import pooled
from fsl_desktop.engine.tuning.trials import MethodTrial, TuningTrial
from fsl_desktop.media.class_layout import class_folders
from fsl_desktop.methods.base import Scores
from fsl_desktop.methods.label_policy import ONE_LABEL, SEVERAL_LABELS
from fsl_desktop.project import edits, model_choice, settings
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Status
from fsl_desktop.training.finetune.plan import TuningRecipe


@pytest.fixture
def session(colour_card, tmp_path):
    """Only the background has examples."""
    (root, given, _), project = colour_card, Project.new(tmp_path / "p.fsl")
    project.apply(model_choice.choose(project, look="full"))
    project.apply(edits.add_folder(project, root))
    project.apply(edits.add_examples(project, {"grey": class_folders(given)["grey"]}))
    project.apply(edits.name_background(project, "grey"))
    project.apply(settings.choose_burst_gap(60))
    project.apply(settings.choose_videos(True))
    with Session(project, Hardware("cpu"), Mode.COMMAND, FakeComputer()) as opened:
        opened.finish()
        yield opened


def burst(session, number):
    return [image_id(session.project, f"{number}-{frame}.jpg") for frame in range(3)]


def teach(session, **examples):
    session.apply(edits.add_examples(session.project, examples))
    session.finish()


def colour_of(picture):
    red, _, blue = np.asarray(picture).mean((0, 1))
    return "red" if red > blue + 50 else "blue" if blue > red + 50 else "grey"


def test_trials_learn_only_the_frames_that_show_the_class(session):
    clip = image_id(session.project, "clip-blue.avi")
    teach(session, red=burst(session, 0) + burst(session, 2), blue=[*burst(session, 1), clip])
    shown = [colour_of(e.picture(32)) for e, _ in TuningTrial(session, TuningRecipe())._pictures]
    assert sorted(shown) == ["blue"] * 2 + ["grey"] * 4 + ["red"] * 2
    task = MethodTrial(session)._labels.grouped(lambda: None)[0]
    assert task.has.sum(0).tolist() == [4, 2, 2]


def test_a_burst_of_no_class_does_not_make_its_empty_frames_unknown(session):
    teach(session, red=burst(session, 0))
    session.apply(edits.give_status(burst(session, 1) + burst(session, 3), Status.NONE))
    session.finish()
    parts = session.learning.training_set.teaching(
        session.reading.vectors, session.snapshot().prior
    )
    negatives = parts.items[~parts.has.any(1)].tolist()
    assert negatives == [burst(session, 1)[1], burst(session, 3)[1]]


def test_a_labelled_burst_stays_one_example_after_its_card_is_wiped(session, colour_card):
    teach(session, red=(frames := burst(session, 0)))
    for path in colour_card[0].glob("0-*"):
        path.unlink()
    session.look_again()
    session.finish()
    assert not session.table.listed[frames].any()
    assert set(session.learning.fit.examples.items) & set(frames) == {frames[1]}


def test_the_frames_of_one_burst_are_one_example_and_the_estimate_is_wide(session):
    teach(session, red=burst(session, 0), blue=burst(session, 1))
    assert session.subjects.example_counts().tolist() == [0, 4, 1, 1]
    found = standing.estimate_of(session)
    assert found.low < 0.92
    assert not found.is_checked


def test_a_burst_is_scored_again_without_a_frame_that_is_excluded(session):
    teach(session, red=burst(session, 0), blue=burst(session, 1))
    first, shown, _ = burst(session, 2)
    assert session.table.labels_of(first) == (session.project.class_named("red"),)
    session.apply(edits.give_status([shown], Status.EXCLUDED))
    session.finish()
    assert session.table.labels_of(first) == (session.project.background,)


def test_a_clip_with_two_labels_teaches_each_from_its_own_frame(session, colour_card):
    (root, _, found), project = colour_card, session.project
    video(root / "both.avi", [found["red"][12], *found["grey"][:3], found["blue"][12]])
    session.apply(model_choice.choose(project, several_labels=True))
    session.look_again()
    session.finish()
    clip = image_id(project, "both.avi")
    teach(session, red=[found["red"][0], clip], blue=[found["blue"][0], clip])
    parts = session.learning.fit.examples
    own = parts[parts.items == clip]
    assert (own.times.tolist(), own.has.tolist()) == ([0, 4], [[0, 1, 0], [0, 0, 1]])
    assert set(session.table.labels_of(image_id(project, "clip-red.avi"))) == {2}

    before = Labeler.open(project.path, device="cpu").predict(found["red"][-1:])
    shutil.rmtree(root)
    assert Labeler.open(project.path, device="cpu").predict(found["red"][-1:]) == before
    assert before[0].labels == ("red",)


def test_a_labelled_clip_whose_file_has_gone_outlasts_another_device(session, colour_card):
    teach(session, red=[clip := image_id(session.project, "clip-red.avi")])
    assert session.table.own_guess[clip] == session.project.class_named("red")
    session.close()
    (colour_card[0] / "clip-red.avi").unlink()
    for device in ("auto", "cpu"):
        project = Project.open(session.project.path)
        with Session(project, Hardware(device), Mode.COMMAND, FakeComputer()) as again:
            again.finish()
            assert (clip in again.learning.fit.examples.items) == (device == "cpu")


def test_labelled_clips_are_not_gone_while_videos_are_off(session):
    teach(session, red=[image_id(session.project, "clip-red.avi")])
    session.apply(settings.choose_videos(False))
    session.finish()
    assert not [each for each in problems.problems(session) if "no longer" in each]


EMPTY, FOX, DOUBT = (0.9, 0.05, 0.05), (0.05, 0.9, 0.05), (0.3, 0.2, 0.5)


@pytest.mark.parametrize(
    ("frames", "novelties", "background", "deciding", "novelty"),
    [
        ([EMPTY, FOX, EMPTY], [0, 0.5, 0], 0, 1, 0.5),
        ([EMPTY, DOUBT, EMPTY], [0, 0.2, 0.1], 0, 0, 0.2),
        ([EMPTY, DOUBT, EMPTY], [0, 1.5, 0], 0, 1, 1.5),
        ([EMPTY, FOX, DOUBT], [0, 0.5, 1.5], 0, 1, 0.5),
        ([EMPTY, FOX, EMPTY], [0.1, 0.5, 0.2], None, 0, 0.1),
        ([EMPTY, FOX, EMPTY], [1.8, 0.5, 1.8], None, 1, 0.5),
        ([EMPTY, DOUBT, EMPTY], [1.05, 0.95, 1.1], None, 0, 1.05),
    ],
)
def test_which_frame_decides_a_burst(frames, novelties, background, deciding, novelty):
    parts = Scores(np.array([FOX, *frames]), np.array([0.3, *novelties]))
    found, scores = pooled(Kind.BURST, np.array([0, 1, 1, 1]), parts, ONE_LABEL, background)
    assert (found.tolist(), scores.novelty.tolist()) == ([0, 1 + deciding], [0.3, novelty])


@pytest.mark.parametrize("kind", [Kind.CLIP, Kind.BURST])
def test_with_several_labels_a_subject_is_empty_only_if_every_part_is(kind):
    parts = Scores(np.array([EMPTY, FOX, (0.1, 0.1, 0.8), EMPTY, EMPTY]), np.zeros(5))
    _, scores = pooled(kind, np.array([0, 0, 0, 1, 1]), parts, SEVERAL_LABELS, 0)
    assert SEVERAL_LABELS.answers(scores, 0).applies.tolist() == [[0, 1, 1], [1, 0, 0]]
