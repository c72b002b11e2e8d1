"""Never write the fixtures again: they stand for what users have stored."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from conftest import TAUGHT, run
from PIL import Image

from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.engine.session import Mode, Session
from fsl_desktop.errors import ProjectError
from fsl_desktop.labeler import Labeler
from fsl_desktop.media import drawn
from fsl_desktop.project import box_edits, model_choice, settings
from fsl_desktop.project.checks import spot_checks
from fsl_desktop.project.project import Project

HERE = Path(__file__).parent
FIXTURES = HERE.parent / "fixtures"


def stored(name, folder):
    return Path(shutil.copy(FIXTURES / f"{name}.fsl", folder)), json.loads(
        (FIXTURES / f"{name}.json").read_text("utf-8")
    )


@pytest.mark.parametrize("name", ["version-1", "version-1-default", "version-1-tuned"])
def test_a_version_1_project_opens_whole_and_is_backed_up(name, tmp_path):
    path, expected = stored(name, tmp_path)
    original = path.read_bytes()
    expected.pop("answers", None)
    for check in expected["spot checks"]:
        check[0] = check[0].replace("finished", "closed")
    for _ in range(2):
        with closing(Project.open(path)) as project:
            names = {key: each.name for key, each in project.classes.items()}
            assert expected == {
                "classes": {each.name: each.colour for each in project.classes.values()},
                "regions": [each.region for each in project.folders.values()],
                "decisions": {
                    project.file_of(key).path: [
                        e.status,
                        names.get(e.label),
                        e.confidence,
                        e.origin,
                        project.items[key].take,
                    ]
                    for key, e in project.decisions.items()
                },
                "copies": len(project.store.keys("copies")),
                "spot checks": [
                    [c.state, len(c.sample)] for c in spot_checks.load(project).values()
                ],
                "settings": [settings.strictness(project), model_choice.of(project).method],
                "tuned on": len(model_choice.backbone(project).tuned_on),
            }
    assert path.read_bytes() != original
    assert [each.read_bytes() for each in tmp_path.glob("*backup*")] == [original]


# DINOv2's 8-bit layers magnify a system's last-digit rounding. One level more in nine pixels moves
# these novelties with a deviation of up to 0.035, and Windows moves the untaught leaf's confidence
# by 0.041. The tuned fixture's small network has no such noise.
@pytest.mark.parametrize(
    ("name", "noise"), [("version-1-default", 0.05), ("version-1-tuned", 0.03)]
)
def test_a_version_1_project_answers_as_it_did(name, noise, tmp_path):
    path, expected = stored(name, tmp_path)
    pictures = [tmp_path / f"{kind}.png" for kind in (*TAUGHT, "Ginkgo")]
    for seed, picture in enumerate(pictures):
        drawn.leaf(picture.stem, np.random.default_rng(seed)).save(picture)
    for _ in range(2):  # as it is, and once it has been worked on
        answers = Labeler.open(path).predict(pictures)
        for answer, (label, *figures) in zip(answers, expected["answers"], strict=True):
            assert answer.label == label
            assert [answer.confidence, answer.novelty] == pytest.approx(figures, abs=noise)
        with Session(Project.open(path), Hardware(), Mode.COMMAND) as session:
            session.finish()


def test_a_version_2_project_opens_whole_and_teaches_without_its_card(tmp_path):
    """It has the close look, a burst, a take, and a clip that only its embedding is left of."""
    path, expected = stored("version-2-close", tmp_path)
    pictures = [drawn.leaf(kind, np.random.default_rng(seed)) for seed, kind in enumerate(TAUGHT)]
    for _ in range(2):  # as it is, and once it has been worked on
        assert [
            each.label for each in Labeler.open(path, device="cpu").predict(pictures)
        ] == expected["answers"]
        with Session(project := Project.open(path), Hardware("cpu"), Mode.COMMAND) as session:
            session.finish()
            assert expected["decisions"] == {
                project.file_of(key).path: [project.classes[e.label].name, project.items[key].take]
                for key, e in project.decisions.items()
            }
            assert session.learning.fit.examples.has.sum(0).tolist() == [2, 1, 1, 2]


def test_commands_that_only_read_do_not_migrate(photos, tmp_path):
    path, _ = stored("version-1-tuned", tmp_path)
    original = path.read_bytes()
    assert run("label", photos, "--project", path, "--out", tmp_path / "a.csv") == 0
    assert run("export", path, "--format", "onnx", "--out", tmp_path / "m.onnx") == 0
    assert run("watch", tmp_path / "none.mp4", "--project", path) == 1
    assert path.read_bytes() == original
    assert not list(tmp_path.glob("*backup*"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_a_migration_that_is_killed_anywhere_loses_nothing(tmp_path):
    path, _ = stored("version-1-tuned", tmp_path)
    command = [sys.executable, HERE / "crashing.py", "killed_migrations", path]
    *kills, last = subprocess.check_output(command, text=True).splitlines()
    assert len(kills) > 20
    assert "1 1" in kills  # the file was half written, and rolled back
    assert last == "3 1"


def test_a_damaged_version_1_project_is_left_as_it_is(tmp_path):
    path, _ = stored("version-1-default", tmp_path)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE decisions SET status = 'maybe'")
    original = path.read_bytes()
    with pytest.raises(ProjectError, match="damaged"):
        Project.open(path)
    assert path.read_bytes() == original


def test_a_version_2_project_with_words_answers_as_it_did(tmp_path, both_models):
    """It kept both models' embeddings as one row, and only those are left of its folder."""
    path, expected = stored("version-2-words", tmp_path)
    pictures = [drawn.leaf(kind, np.random.default_rng(seed)) for seed, kind in enumerate(TAUGHT)]
    pictures.append(Image.new("RGB", (64, 64), "red"))
    for _ in range(2):  # as it is, and once it has been worked on
        said = Labeler.open(path, device="cpu").predict(pictures)
        assert [each.label for each in said] == expected["answers"]
        with Session(Project.open(path), Hardware("cpu"), Mode.COMMAND) as session:
            session.finish()
            assert session.table.embedded.sum() == expected["embedded"]
            assert not session.learning.combination.is_automatic


@pytest.mark.parametrize("name", ["version-2-close", "version-2-words"])
def test_a_version_2_project_keeps_every_row_is_backed_up_and_takes_boxes(name, tmp_path):
    path, _ = stored(name, tmp_path)
    original = path.read_bytes()
    with closing(sqlite3.connect(path)) as database:
        before = set(database.iterdump())
    Project.open(path).close()
    with closing(sqlite3.connect(path)) as database:
        assert before < set(database.iterdump())
    assert path.with_suffix(".v2-backup.fsl").read_bytes() == original
    with closing(Project.open(path)) as project:
        project.apply(box_edits.confirm(project, min(project.decisions), (0, 0, 0.5, 0.5), "gall"))
    with closing(Project.open_copy(path)) as project:
        assert project.boxed_classes.total() == 1
