"""Embeddings from two runtimes never meet in one fit."""

import shutil
from contextlib import closing

import numpy as np
import pytest
from conftest import TAUGHT
from fakes import FakeComputer

from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.engine.output.results import Results
from fsl_desktop.engine.session import Mode, Session
from fsl_desktop.engine.tuning import model_swap
from fsl_desktop.labeler import Labeler
from fsl_desktop.media.class_layout import class_folders
from fsl_desktop.project import edits
from fsl_desktop.project.project import Project


def answers(project, device, computer=None, mode=Mode.COMMAND):
    with Session(project, Hardware(device), mode, computer or FakeComputer()) as session:
        session.finish()
        examples = session.reading.vectors.matrix(session.learning.training_set.examples).tolist()
        return Results(session).rows(), examples, [each.text for each in session.notices.all]


@pytest.fixture
def path(photos, examples, tmp_path, empty_cache):
    empty_cache()
    with closing(Project.new(tmp_path / "p.fsl")) as project:
        project.apply(edits.add_folder(project, photos))
        project.apply(edits.add_examples(project, class_folders(examples)))
        return project.path


@pytest.mark.parametrize("pictures", [0, 7, 30])
def test_a_gpu_that_fails_at_any_point_gives_the_cpu_s_answers(path, pictures):
    *found, notices = answers(Project.open_copy(path), "auto", FakeComputer(pictures))
    assert notices == ["The GPU failed (it was unplugged), so the CPU takes over."]
    assert (*found, []) == answers(Project.open_copy(path), "cpu")


def test_a_project_from_a_gpu_is_fitted_anew_on_a_cpu(path, examples, empty_cache):
    on_cpu = answers(Project.open_copy(path), "cpu")[1]
    on_gpu = answers(Project.open(path), "auto")[1]
    with closing(Project.open_copy(path)) as project:
        assert {runtime for _, _, runtime in project.store.keys("embeddings")} == {"cuda fake"}
    assert answers(Project.open_copy(path), "cpu", mode=Mode.MODEL_ONLY)[1] == on_cpu != on_gpu
    shutil.rmtree(examples)
    empty_cache()
    assert answers(Project.open_copy(path), "auto", mode=Mode.MODEL_ONLY)[1] == on_gpu
    from_copies = answers(Project.open_copy(path), "cpu", mode=Mode.MODEL_ONLY)[1]
    assert np.allclose(from_copies, on_cpu, atol=0.1)


def test_labeler_fits_again_when_the_gpu_fails_later(leaves, monkeypatch, empty_cache):
    empty_cache()
    monkeypatch.setattr("fsl_desktop.labeler.encoder_for", FakeComputer(pictures_left=10))
    examples = {kind: leaves[kind][:3] for kind in TAUGHT}
    labeler = Labeler().fit(examples)
    with pytest.warns(UserWarning, match="the CPU takes over"):
        found = labeler.predict(leaves["Maple"])
    assert found == Labeler(device="cpu").fit(examples).predict(leaves["Maple"])


def test_a_staged_model_outlasts_a_failed_gpu(path):
    computer = FakeComputer(pictures_left=50)
    with Session(Project.open(path), Hardware(), Mode.COMMAND, computer) as session:
        session.finish()
        model_swap.adopt(session, new := backbones.resolve("conv4-omniglot"))
        session.finish()
        assert (session.reading.backbone.key, session.reading.state.device) == (new.key, "cpu")
