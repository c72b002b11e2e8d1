import os
import shutil
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from conftest import TAUGHT, kind_of, rows, run
from PIL import Image

from fsl_desktop import Labeler
from fsl_desktop.exchange.rows import Row
from fsl_desktop.exchange.writers import csv_table
from fsl_desktop.project import settings
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Status


def test_label_writes_a_row_for_every_image_without_a_display(
    photos, examples, leaves, labeler, tmp_path
):
    (photos / "cut.jpg").write_bytes(leaves["Oak"][0].read_bytes()[:1500])
    shutil.copy(leaves["Birch"][0], photos / "an example.jpg")
    exif = Image.Exif()
    exif.get_ifd(0x8769)[36867] = "2024:05:06 07:08:09"
    with Image.open(leaves["Ginkgo"][1]) as ginkgo:
        ginkgo.save(photos / "ginkgo.jpg", exif=exif)
    before = {path: path.read_bytes() for path in photos.rglob("*.jpg")}
    command = ["-m", "fsl_desktop", "label", photos, "--examples", examples, "--out", "out.csv"]
    command += ["--look", "full"]  # whose model the fixture has fetched
    bare = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "QT_QPA_PLATFORM")}
    done = subprocess.run(
        [sys.executable, *command], cwd=tmp_path, env=bare, capture_output=True, text=True
    )
    assert done.returncode == 0
    [warning] = done.stderr.splitlines()
    assert "cut.jpg: truncated" in warning
    found = rows(tmp_path / "out.csv")
    assert found.keys() == {path.relative_to(photos).as_posix() for path in before}
    assert list(found["cut.jpg"]) == [
        "file_name",
        "label",
        "confidence",
        "status",
        "folder",
        "taken",
    ]
    assert list(found.pop("cut.jpg").values())[1:] == ["", "", "unreadable", str(photos), ""]
    assert list(found.pop("an example.jpg").values())[1:4] == ["Birch", "", "confirmed"]
    assert list(found.pop("ginkgo.jpg").values())[1:] == [
        "",
        "",
        "unknown",
        str(photos),
        "2024-05-06T07:08:09",
    ]
    named = [row for row in found.values() if row["status"] == "predicted"]
    assert len(named) >= 25
    assert all(
        r["label"] == kind_of(r["file_name"]) and 0.5 < float(r["confidence"]) <= 1 for r in named
    )
    assert before == {path: path.read_bytes() for path in before}


def test_a_project_labels_alone_and_is_left_unchanged(photos, examples, tmp_path, empty_cache):
    first, second, project = tmp_path / "1.csv", tmp_path / "2.csv", tmp_path / "p.fsl"
    assert run("label", photos, "--examples", examples, "--out", first, "--save", project) == 0
    saved, novelties = (
        project.read_bytes(),
        [p.novelty for p in Labeler.open(project).predict(sorted(photos.glob("*.jpg")))],
    )
    moved = photos.rename(tmp_path / "elsewhere")
    shutil.rmtree(examples)
    empty_cache()
    assert run("label", moved, "--project", project, "--out", second) == 0
    assert second.read_text("utf-8") == first.read_text("utf-8").replace(str(photos), str(moved))
    assert [
        p.novelty for p in Labeler.open(project).predict(sorted(moved.glob("*.jpg")))
    ] == novelties
    assert project.read_bytes() == saved


def test_strictness_sets_how_many_are_unknown(leaves, examples, tmp_path):
    unknown = []
    for strictness in (0, 0.5):
        options = ["--out", tmp_path / "o.csv", "--strictness", strictness]
        assert run("label", leaves["Ginkgo"][0].parent, "--examples", examples, *options) == 0
        unknown.append(sum(row["status"] == "unknown" for row in rows(tmp_path / "o.csv").values()))
    assert unknown[0] == 0 < unknown[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("label nowhere --examples examples --out o.csv", "nowhere does not exist"),
        ("label photos --examples nowhere --out o.csv", "nowhere does not exist"),
        ("label photos --examples examples/Oak --out o.csv", "no examples"),
        ("label photos --project photos/Oak-05.jpg --out o.csv", "not an fsl-desktop project"),
        ("label photos --examples examples --out nowhere/o.csv", "does not exist"),
        ("label photos --examples examples --out photos/Oak-05.jpg", "ends in .csv"),
        ("label photos --examples examples --out o.csv --save photos/Oak-05.jpg", "exists already"),
        (
            "label photos --examples examples --out o.csv --backbone photos/Oak-05.jpg",
            "not a file of weights",
        ),
        ("train examples/Oak --out w.safetensors", "at least two subfolders"),
        ("lable", "does not exist"),
    ],
)
def test_mistakes_get_one_clear_line(photos, examples, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(photos.parent)
    assert run(*arguments.split()) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert not Path("o.csv").exists()


def test_cells_stay_text_in_a_spreadsheet(tmp_path):
    names = {"=1+1": "'=1+1", "@x": "'@x", "-1": "-1", "+": "+", "'=a": "''=a", 'a,"b"': 'a,"b"'}
    given = [
        Row(f"={n}.jpg", (name,), 0.5, Status.PREDICTED, "/", "") for n, name in enumerate(names)
    ]
    csv_table.write(csv_table.lines_of(given), tmp_path / "o.csv", may_replace=False)
    found = rows(tmp_path / "o.csv")
    assert [row["label"] for row in found.values()] == list(names.values())
    assert next(iter(found)) == "./=0.jpg"


def test_a_new_model_is_prepared_in_a_helper_process(photos, examples, tmp_path, empty_cache):
    empty_cache()
    code = (
        "import sys; from fsl_desktop.cli.main import main; print(main(), 'torch' in sys.modules)"
    )
    flags = ["--examples", examples, "--backbone", "pixels", "--out", tmp_path / "o.csv"]
    said = subprocess.check_output([sys.executable, "-c", code, "label", photos, *flags], text=True)
    assert said.split()[-2:] == ["0", "False"]


def test_trained_weights_are_used_and_travel_with_the_project(
    leaves, photos, examples, tmp_path, capsys, uncompiled
):
    weights, project, out = tmp_path / "w.safetensors", tmp_path / "p.fsl", tmp_path / "o.csv"
    assert (
        run(
            "train",
            leaves["Oak"][0].parents[1],
            "--out",
            weights,
            "--episodes",
            10,
            "--detail",
            112,
        )
        == 0
    )
    assert "episode 10:" in capsys.readouterr().out
    assert weights.stat().st_size < 5_000_000
    options = ["--out", out, "--backbone", weights, "--save", project]
    assert run("label", photos, "--examples", examples, *options) == 0
    assert {row["label"] for row in rows(out).values()} >= set(TAUGHT)
    direct = Labeler(backbone=weights).fit(
        {k: leaves[k][:5] for k in TAUGHT}, photos.rglob("*.jpg")
    )
    weights.unlink()
    [ours], [theirs] = (
        each.predict(leaves["Maple"][:1]) for each in (Labeler.open(project), direct)
    )
    assert ours.novelty == pytest.approx(theirs.novelty, abs=1e-3)


def test_caltech_from_five_examples(shared, tmp_path):
    for source in (shared("test") / "caltech101").iterdir():
        for place, path in enumerate(sorted(source.iterdir())[:8]):
            (folder := tmp_path / ("examples" if place < 5 else "photos") / source.name).mkdir(
                parents=True, exist_ok=True
            )
            shutil.copy(path, folder)
    out = tmp_path / "o.csv"
    assert run("label", tmp_path / "photos", "--examples", tmp_path / "examples", "--out", out) == 0
    right = [name.split("/")[0] == row["label"] for name, row in rows(out).items() if row["label"]]
    assert len(right) >= 0.8 * 60
    assert sum(right) >= 0.95 * len(right)


def test_an_empty_mount_point_never_replaces_a_good_table(photos, examples, tmp_path, capsys):
    out, project = tmp_path / "o.csv", tmp_path / "p.fsl"
    assert run("label", photos, "--examples", examples, "--out", out, "--save", project) == 0
    good = out.read_bytes()
    photos.rename(tmp_path / "card")
    photos.mkdir()
    for command in (
        ("export", project, "--format", "csv", "--overwrite"),
        ("label", photos, "--project", project),
        ("label", photos, "--examples", examples),
    ):
        capsys.readouterr()
        assert run(*command, "--out", out) == 1
        assert str(photos) in capsys.readouterr().err
        assert out.read_bytes() == good


def test_what_was_passed_over_or_is_blank_is_reported(photos, examples, tmp_path, capsys):
    for name in ("a.pdf", "b.PDF", "c"):
        (photos / name).touch()
    Image.new("RGB", (50, 50)).save(photos / "night.png")
    assert run("label", photos, "--examples", examples, "--out", tmp_path / "o.csv") == 0
    warnings = capsys.readouterr().err
    assert "2 .pdf, 1 with no extension" in warnings
    assert "1 picture (night.png) came out blank" in warnings


@pytest.mark.skipif(os.name == "nt", reason="Windows ends a process without a signal")
def test_sigterm_unwinds_a_command(photos, examples, tmp_path, monkeypatch):
    (out := tmp_path / "out").mkdir()
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGTERM))
    assert run("label", photos, "--examples", examples, "--out", out / "o.csv") == 143
    assert not list(out.iterdir())
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_flags_overrule_the_settings_that_come_with_another_project(colour_card, tmp_path):
    card, given = tmp_path / "card", ("--examples", tmp_path / "given")
    for name, gap in (("a.fsl", 5), ("b.fsl", 30)):
        flags = ("--burst-gap", gap, "--strictness", gap / 100, "--save", tmp_path / name)
        assert run("label", card, *given, "--out", tmp_path / "out.csv", *flags) == 0
        given = ("--examples", tmp_path / name)
    assert run("import", tmp_path / "c.fsl", tmp_path / "a.fsl", "--burst-gap", 9) == 0
    for name, expected in (("b.fsl", (30, 0.3)), ("c.fsl", (9, 0.05))):
        with closing(Project.open_copy(tmp_path / name)) as project:
            assert (settings.burst_gap(project), settings.strictness(project)) == expected
