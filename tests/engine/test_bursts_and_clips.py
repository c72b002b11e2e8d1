"""A camera's card: bursts of stills, and clips."""

import csv
import json

import numpy as np
from conftest import copy_by_class, image_id, rows, run, timed, video
from PIL import Image, ImageOps

from fsl_desktop import Labeler
from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.engine.browsing.split_groups import split_groups
from fsl_desktop.engine.output.standing import estimate_of
from fsl_desktop.engine.session import Mode, Session
from fsl_desktop.project import edits
from fsl_desktop.project.project import Project


def label(card, out, *flags):
    given = ("--examples", card[1], "--background", "empty", "--strictness", 0)
    assert run("label", card[0], *given, "--out", out, *flags) == 0
    return rows(out)


def test_a_subject_in_one_frame_decides_its_burst_only_when_asked(card, tmp_path):
    plain = label(card, out := tmp_path / "out.csv")
    assert list(plain["cam0/0-0.jpg"]) == [
        "file_name",
        "label",
        "confidence",
        "status",
        "folder",
        "taken",
    ]
    assert [plain[f"cam0/0-{frame}.jpg"]["label"] for frame in range(3)] == [
        "empty",
        "Oak",
        "empty",
    ]
    assert "oak.avi" not in plain
    grouped = label(card, out, "--burst-gap", "--details")
    for burst in range(6):
        frames = [grouped[f"cam{burst % 2}/{burst}-{frame}.jpg"] for frame in range(3)]
        assert {each["label"] for each in frames} == {("Oak", "Birch", "empty")[burst % 3]}
        assert len({each["burst"] for each in frames}) == 1
    assert len({each["burst"] for each in grouped.values()}) == 7
    assert [grouped["cam0/untimed.jpg"][name] for name in ("subfolder", "burst")] == ["cam0", ""]
    assert label(card, out, "--burst-gap", 59)["cam0/0-0.jpg"]["label"] == "empty"


def test_a_burst_counts_once_in_training_checks_splits_and_summaries(card, tmp_path):
    label(card, tmp_path / "out.csv", "--burst-gap", "--save", path := tmp_path / "p.fsl")
    with Session(project := Project.open(path), Hardware(), Mode.COMMAND) as session:
        frames = [image_id(project, f"0-{frame}.jpg") for frame in range(3)]
        session.apply(edits.add_examples(project, {"Oak": frames}))
        session.finish()
        assert set(session.learning.fit.examples.items) & set(frames) == {frames[1]}
        assert (
            estimate_of(session).answers
            == len(stacks := session.spot_checker.candidates(0, None))
            == 6
        )
        session.spot_checker.accept(stacks)
        assert not session.table.open.any()
        assert len(set(split_groups(session.snapshot(), np.array(frames), lambda: None))) == 1
    assert run("summary", path, "--by", "day", "--out", tmp_path / "s.csv") == 0
    with (tmp_path / "s.csv").open() as file:
        oaks = [line for line in csv.DictReader(file) if line["label"] == "Oak"]
    assert [(e["images"], e["confirmed"], e["bursts"]) for e in oaks] == [
        ("3", "3", "1"),
        ("3", "0", "1"),
    ]


def test_a_clip_is_one_row_and_a_damaged_one_says_why(card, tmp_path, capsys):
    whole = (card[0] / "oak.avi").read_bytes()
    (card[0] / "cut.avi").write_bytes(whole[: len(whole) // 3])
    (card[0] / "list.mp4").write_text("ffconcat version 1.0\nfile oak.avi\n")
    (card[0] / "none.MOV").touch()
    found = label(card, tmp_path / "out.csv", "--videos", "--details", "--save", tmp_path / "p.fsl")
    assert (found["oak.avi"]["label"], found["still.avi"]["label"]) == ("Oak", "empty")
    assert found["oak.avi"]["time_in_video"] in ("5.0", "6.0")
    assert {found[name]["status"] for name in ("cut.avi", "list.mp4", "none.MOV")} == {"unreadable"}
    assert "cut.avi: the video is damaged" in capsys.readouterr().err

    assert (
        run(
            "export",
            tmp_path / "p.fsl",
            "--format",
            "folders",
            "--include-predicted",
            "--out",
            tmp_path / "set",
        )
        == 0
    )
    assert "its deciding frame" in capsys.readouterr().err
    assert (
        json.loads((tmp_path / "set" / "fsl-desktop.json").read_text())["files"]["Oak/oak.jpg"]
        == "oak.avi"
    )
    said = Labeler.open(tmp_path / "p.fsl").predict(
        [tmp_path / "set/Oak/oak.jpg", card[0] / "oak.avi"]
    )
    assert [each.label for each in said] == ["Oak", "Oak"]


def test_a_labelled_clip_teaches_from_the_frame_with_its_subject(card, leaves, parts, tmp_path):
    empty = parts[0]["good"]
    video(card[0] / "new.avi", [leaves["Maple"][0], *empty[3:9]])
    label(card, tmp_path / "out.csv", "--videos", "--save", path := tmp_path / "p.fsl")
    with Session(project := Project.open(path), Hardware(), Mode.COMMAND) as session:
        session.apply(edits.add_examples(project, {"Maple": [image_id(project, "new.avi")]}))
        session.finish()
    (card[0] / "new.avi").unlink()
    said = Labeler.open(path).predict([leaves["Maple"][1], empty[10]])
    assert [each.label for each in said] == ["Maple", "empty"]


def test_a_clip_in_a_class_folder_teaches_its_subject_from_a_scene_of_its_own(
    card, leaves, parts, tmp_path
):
    scene = Image.open(parts[0]["good"][5]).rotate(90, expand=True)
    ImageOps.colorize(scene.convert("L"), "#203", "#dcf").save(other := tmp_path / "other.jpg")
    (card[1] / "Maple").mkdir()
    video(card[1] / "Maple" / "new.avi", [*[other] * 6, leaves["Maple"][0]])
    label(card, tmp_path / "out.csv", "--videos", "--save", path := tmp_path / "p.fsl")
    said = Labeler.open(path).predict([leaves["Maple"][1], other])
    assert [each.label for each in said] == ["Maple", "empty"]


def test_a_burst_has_every_label_that_one_of_its_frames_shows(scenes, tmp_path):
    truth, examples = scenes
    copy_by_class(examples, tmp_path / "given")
    for frame, name in enumerate(("Willow-Willow-3", "Willow-Willow-4", "Oak-Oak-3")):
        source = next(path for path in truth if path.stem == name)
        timed(source, tmp_path / "card" / f"{frame}.jpg", f"2024-05-01 01:00:0{frame}")
    flags = ("--examples", tmp_path / "given", "--multi-label", "--burst-gap")
    assert run("label", tmp_path / "card", *flags, "--out", out := tmp_path / "out.csv") == 0
    assert {row["label"] for row in rows(out).values()} == {"Oak|Willow"}
