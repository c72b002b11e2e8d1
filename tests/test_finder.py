"""Finding objects from Python and from the command line, with the real model."""

import json
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from itertools import chain

import av
import numpy as np
import onnxruntime
import pytest
import yaml
from conftest import lines, run, timed, video
from PIL import Image, ImageDraw
from trays import SIZE, are_found, counts, edges, tray, trays, write_table

from fsl_desktop import Box, Finder, FslError
from fsl_desktop.embedding.encoder import BackboneEncoder, GpuFailed
from fsl_desktop.embedding.patch_grid import tiles_of
from fsl_desktop.engine.objects import decoder, model
from fsl_desktop.engine.objects.sight import Seen
from fsl_desktop.project.project import Project


@pytest.fixture(scope="module")
def truth(tmp_path_factory):
    return trays(tmp_path_factory.mktemp("trays") / "trays")


@pytest.fixture(scope="module")
def finder(truth):
    first, second, *rest = truth
    examples = {first: truth[first][:4], second: truth[second][:2]}
    return Finder().fit(examples, unlabeled=rest)


def boxes_in(path):
    found = {}
    for row in lines(path):
        own = (float(row[each]) for each in ("left", "top", "right", "bottom"))
        found.setdefault(row["file_name"], []).append(Box(row["label"], *own))
    return found


def test_three_boxes_a_class_find_and_count_the_rest(finder, truth):
    for found, (path, true) in zip(finder.predict(truth), truth.items(), strict=True):
        assert (found.path, found.error) == (path, None)
        assert are_found(found.boxes, true)
        assert Counter(found.counts) == counts(true)
        assert all(0 < box.confidence <= 1 for box in found.boxes)


def test_an_empty_picture_has_no_objects_and_a_bad_file_its_error(finder, tmp_path):
    (tmp_path / "bad.jpg").write_text("no picture")
    empty, bad, gone = finder.predict([tray(0, share=0)[0], tmp_path / "bad.jpg", tmp_path / "no"])
    assert (empty.path, empty.boxes, empty.counts) == (None, [], {"bead": 0, "tile": 0})
    assert "not an image" in bad.error
    assert gone.error
    assert not (bad.boxes)
    assert not (bad.counts)


def test_an_answer_is_the_same_from_a_file_or_from_memory_and_in_any_company(finder, truth):
    *others, last = truth
    [alone], [given] = finder.predict([last]), finder.predict([np.asarray(Image.open(last))])
    assert alone == finder.predict([*others, last])[-1] == replace(given, path=last)


def test_boxes_are_in_pixels_of_the_upright_picture(finder, truth, tmp_path):
    path, exif = [*truth][-1], Image.Exif()
    exif[0x112] = 6
    Image.open(path).transpose(Image.Transpose.ROTATE_90).save(tmp_path / "side.png", exif=exif)
    assert finder.predict([tmp_path / "side.png"])[0].boxes == finder.predict([path])[0].boxes


def test_no_object_is_lost_or_doubled_at_the_seams_of_a_large_picture(tmp_path):
    (image, boxes), (other, true) = (tray(seed, (704, 448), 0.8) for seed in (1, 2))
    image.save(tmp_path / "large.png")
    finder = Finder().fit({tmp_path / "large.png": boxes}, complete=True)
    assert len(tiles_of(finder._model.sight.scales.grids(other.size)[0])) >= 4
    assert are_found(finder.predict([other])[0].boxes, true)


@pytest.mark.parametrize("grid", [(2, 2), (36, 37), (61, 33), (200, 89)])
def test_each_patch_is_kept_from_just_one_tile(grid):
    kept = np.zeros(grid[::-1], int)
    for down, across in tiles_of(grid):
        kept[down.kept, across.kept] += 1
        assert all(
            e.read.start <= e.kept.start < e.kept.stop <= e.read.stop for e in (down, across)
        )
    assert (kept == 1).all()


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ((10, 10, 10, 40), "is empty"),
        ((100, 100, 30, 30), "is empty"),
        ((300, 10, 400, 40), "does not lie in its picture of 320 × 240"),
        ((-50, -50, -10, -10), "does not lie in its picture"),
        ((0.1, 0.1, 0.3, 0.3), "in fractions"),
        ((1, 1, float("nan"), 40), "not a number"),
    ],
)
def test_a_box_that_does_not_fit_is_refused_by_its_cause(truth, box, cause):
    with pytest.raises(FslError, match=f"tray-0.png.*{cause}"):
        Finder().fit({next(iter(truth)): [Box("bead", *box)]})


def test_no_examples_no_fit_and_too_many_objects_are_told(finder, truth, monkeypatch):
    path = next(iter(truth))
    with pytest.raises(FslError, match="no examples"):
        Finder().fit({path: []})
    with pytest.raises(FslError, match="fit"):
        Finder().predict([path])
    with pytest.raises(FslError, match="can have 5,000 boxes"):
        Finder().fit({path: truth[path][:1] * 5001})
    monkeypatch.setattr(model, "MOST_OBJECTS", 2)
    assert finder.predict([path])[0].error == "it has more than 2 objects"


@pytest.fixture(scope="module")
def found(truth, tmp_path_factory):
    """The folder in which `find` has run, with three complete pictures that have since gone."""
    root = tmp_path_factory.mktemp("found")
    shutil.copytree(next(iter(truth)).parent, root / "trays")
    (root / "trays" / "bad.png").write_text("no picture")
    given = write_table(root / "boxes.csv", dict([*truth.items()][:3]))
    outputs = ("--out", root / "o.csv", "--counts", root / "c.csv", "--save", root / "p.fsl")
    assert run("find", root / "trays", "--examples", given, "--complete", *outputs) == 0
    return root


def test_find_writes_every_object_and_count_and_keeps_the_given_boxes(found, truth):
    written, rows = boxes_in(found / "o.csv"), lines(found / "c.csv")
    for number, (path, true) in enumerate(truth.items()):
        assert written[path.name] == true if number < 3 else are_found(written[path.name], true)
        own = {
            e["label"]: (int(e["count"]), e["status"]) for e in rows if e["file_name"] == path.name
        }
        status = "confirmed" if number < 3 else "predicted"
        assert own == {label: (count, status) for label, count in counts(true).items()}
    assert {(e["count"], e["status"]) for e in rows[:2]} == {("", "unreadable")}


def test_a_saved_project_answers_the_same_when_its_pictures_have_gone(found, truth, tmp_path):
    last, before = [*truth][-1], (found / "p.fsl").read_bytes()
    (tmp_path / "new").mkdir()
    shutil.copy(last, tmp_path / "new")
    (found / "trays").rename(found / "away")
    try:
        [opened] = Finder.open(found / "p.fsl").predict([last])
        assert not run(
            "find", tmp_path / "new", "--project", found / "p.fsl", "--out", tmp_path / "o"
        )
    finally:
        (found / "away").rename(found / "trays")
    expected = boxes_in(found / "o.csv")[last.name]
    assert boxes_in(tmp_path / "o") == {last.name: expected}
    assert sorted(np.round([*map(edges, opened.boxes)], 1).tolist()) == sorted(
        [*edges(each)] for each in expected
    )
    assert (found / "p.fsl").read_bytes() == before


@pytest.mark.parametrize(("name", "source"), [("coco", "annotations.json"), ("yolo-boxes", "")])
def test_an_exported_data_set_has_the_complete_pictures_and_reads_back(
    found, truth, tmp_path, name, source
):
    assert run("export", found / "p.fsl", "--format", name, "--out", tmp_path / "set") == 0
    assert run("import", tmp_path / "back.fsl", tmp_path / "set" / source, "--boxes") == 0
    project = Project.open_copy(tmp_path / "back.fsl")
    assert len(project.boxes) == 3
    for item, boxes in project.boxes.items():
        [true] = [
            each for path, each in truth.items() if project.file_of(item).path.endswith(path.name)
        ]
        pixels = np.multiply([each.edges for each in boxes.boxes], SIZE * 2)
        assert pixels == pytest.approx(np.array([*map(edges, true)]), abs=0.01)
        assert [project.classes[key].name for key in boxes.classes] == [e.label for e in true]
    project.close()
    if not source:
        assert yaml.safe_load((tmp_path / "set/data.yaml").read_text())["names"][1] == "tile"
        assert all(any((tmp_path / "set/labels" / each).iterdir()) for each in ("train", "val"))


def test_crops_go_to_class_folders(found, truth, tmp_path):
    assert run("export", found / "p.fsl", "--format", "crops", "--out", tmp_path / "crops") == 0
    crops = [*(tmp_path / "crops").glob("*/*.png")]
    assert Counter(each.parent.name for each in crops) == counts(chain(*truth.values()))
    for path in crops:
        red, _, blue = np.asarray(Image.open(path)).mean((0, 1))
        assert (red > blue) == (path.parent.name == "bead")


def test_a_detectors_boxes_are_named_and_no_others_are_added(truth, tmp_path):
    first, *_, before, last = truth
    detections = [
        {"category": "1", "conf": conf, "bbox": [e.left / 320, e.top / 240, 38 / 320, 38 / 240]}
        for e, conf in zip(truth[last], (0.9, 0.3, 0.1), strict=False)
    ]
    images = [
        {"file": last.name, "detections": detections},
        {"file": before.name, "detections": []},
    ]
    (tmp_path / "md.json").write_text(json.dumps({"images": images}))
    given = write_table(tmp_path / "boxes.csv", {first: truth[first]})
    sources = ("--examples", given, "--examples", tmp_path / "md.json")
    assert run("find", first.parent, *sources, "--out", tmp_path / "o.csv") == 0
    written = boxes_in(tmp_path / "o.csv")
    assert are_found(written[last.name], truth[last][:2])
    assert before.name not in written


def test_a_summary_counts_a_bursts_fullest_frame(truth, tmp_path):
    frames = {
        timed(path, tmp_path / "card" / f"{n}.jpg", f"2024-05-0{1 + n // 3} 10:00:0{n}"): boxes
        for n, (path, boxes) in enumerate([*truth.items()][:4])
    }
    project, given = tmp_path / "p.fsl", write_table(tmp_path / "boxes.csv", frames)
    options = ("--examples", given, "--complete", "--out", tmp_path / "o.csv", "--save", project)
    assert run("find", tmp_path / "card", *options) == 0
    beads = [counts(each)["bead"] for each in frames.values()]
    for flags, first_day in (((), sum(beads[:3])), (("--burst-gap",), max(beads[:3]))):
        assert run("summary", project, "--by", "day", *flags, "--out", tmp_path / "s.csv") == 0
        rows = [e for e in lines(tmp_path / "s.csv") if e["label"] == "bead"]
        assert [int(e["objects"]) for e in rows] == [first_day, beads[3]]
    for suffix in ("html", "xlsx"):
        assert run("summary", project, "--out", tmp_path / f"s.{suffix}") == 0
    assert "A person has checked every object." in (tmp_path / "s.html").read_text("utf-8")


def test_find_never_writes_over_its_examples(truth, tmp_path, capsys):
    given = write_table(tmp_path / "boxes.csv", truth)
    folder, before = next(iter(truth)).parent, given.read_bytes()
    assert run("find", folder, "--examples", given, "--out", tmp_path / "o", "--counts", given) == 1
    assert "holds the examples" in capsys.readouterr().err
    assert given.read_bytes() == before


def test_a_clip_counts_its_fullest_frame_of_each_class(truth, tmp_path):
    (tmp_path / "card").mkdir()
    frames = {
        timed(path, tmp_path / "card" / f"{n}.jpg", "2024-05-01 10:00:00"): boxes
        for n, (path, boxes) in enumerate([*truth.items()][:3])
    }
    with av.open(tmp_path / "card" / "clip.avi", "w") as clip:
        stream = clip.add_stream("ffv1", 1, width=SIZE[0], height=SIZE[1])
        for frame in (*(av.VideoFrame.from_image(Image.open(e)) for e in frames), None):
            clip.mux(stream.encode(frame))
    options = ("--examples", write_table(tmp_path / "b.csv", frames), "--complete", "--videos")
    outputs = ("--out", tmp_path / "o.csv", "--counts", tmp_path / "c.csv")
    assert run("find", tmp_path / "card", *options, *outputs) == 0
    found = {
        e["label"]: int(e["count"]) for e in lines(tmp_path / "c.csv") if "clip" in e["file_name"]
    }
    assert found == {e: max(counts(each)[e] for each in frames.values()) for e in ("bead", "tile")}
    assert "clip.avi" not in boxes_in(tmp_path / "o.csv")


def test_the_exported_model_finds_what_the_app_does_at_any_size(found, tmp_path):
    assert run("export", found / "p.fsl", "--format", "model-opencv", "--out", tmp_path / "m") == 1
    assert run("export", found / "p.fsl", "--format", "model", "--out", out := tmp_path / "m") == 0
    exported, finder = (
        onnxruntime.InferenceSession(out / "model.onnx"),
        Finder.open(found / "p.fsl"),
    )
    names = json.loads(exported.get_modelmeta().custom_metadata_map["classes"])
    for image, true in (tray(20), tray(21, (256, 448)), tray(22, share=0)):
        boxes, labels, confidences = exported.run(None, {"image": np.asarray(image)})
        own = [Box(names[label], *box) for label, box in zip(labels, boxes, strict=True)]
        assert are_found(own, true)
        assert are_found(own, finder.predict([image])[0].boxes)
        assert ((confidences > 0) & (confidences <= 1)).all()
    assert str(tmp_path.parent).encode() not in (out / "model.onnx").read_bytes()
    assert "It finds objects" in (out / "README.html").read_text("utf-8")
    [(path, true)] = trays(tmp_path / "one", 1).items()
    subprocess.check_call([sys.executable, out / "label.py", path.parent, "--out", out / "o.csv"])
    assert are_found(boxes_in(out / "o.csv")[path.name], true)


def test_watch_counts_each_frame_and_refuses_events(found, truth, tmp_path, capsys):
    clip = video(tmp_path / "tray.avi", [*truth][-2:])
    capsys.readouterr()
    assert run("watch", clip, "--project", found / "p.fsl") == 0
    lines = [*map(json.loads, capsys.readouterr().out.splitlines())]
    for line, true in zip(lines[::4], [*truth.values()][-2:], strict=True):
        assert Counter(line["counts"]) == counts(true)
        assert are_found(
            [Box(e["label"], *np.multiply(e["box"], SIZE * 2) / 256) for e in line["boxes"]], true
        )
    assert run("watch", clip, "--project", found / "p.fsl", "--events", tmp_path / "e.csv") == 1
    assert "only boxes" in capsys.readouterr().err


def test_a_second_run_takes_its_answers_from_the_cache(found, tmp_path, monkeypatch):
    arguments = "find", found / "trays", "--project", found / "p.fsl", "--out"
    assert run(*arguments, tmp_path / "first.csv") == 0
    monkeypatch.setattr(Seen, "candidates", None)
    assert run(*arguments, tmp_path / "again.csv") == 0
    assert lines(tmp_path / "again.csv") == lines(tmp_path / "first.csv")


def test_a_near_object_is_one_object(tmp_path):
    def near(side, seed):
        (scene := tray(seed, share=0)[0]).paste(bead.resize((side, side)), (60, 10))
        return scene, Box("bead", 60, 10, 60 + side, 10 + side)

    image, boxes = tray(3)
    bead = image.crop(edges(boxes[0]))
    image.save(tmp_path / "far.png")
    (nearer, box), (nearest, true) = near(110, 4), near(190, 5)
    nearer.save(tmp_path / "near.png")
    examples = {tmp_path / "far.png": boxes, tmp_path / "near.png": [box]}
    [finding] = Finder().fit(examples, complete=True).predict([nearest])
    assert are_found(finding.boxes, [true])
    assert finding.boxes[0].right - finding.boxes[0].left > 120


def test_a_detected_object_like_no_class_is_unknown_and_is_not_counted(truth, tmp_path):
    shutil.copytree(next(iter(truth)).parent, tmp_path / "trays")
    (image := tray(0, share=0)[0]).paste(
        Image.effect_mandelbrot((80, 80), (-2, -1, 1, 1), 30), (80, 60)
    )
    ImageDraw.Draw(image).text((85, 65), "odd", "green", font_size=30)
    image.save(tmp_path / "trays" / "odd.png")
    detection = {"category": "1", "conf": 0.9, "bbox": [0.25, 0.25, 0.25, 1 / 3]}
    (tmp_path / "md.json").write_text(
        json.dumps({"images": [{"file": "odd.png", "detections": [detection]}]})
    )
    given = write_table(tmp_path / "boxes.csv", dict([*truth.items()][:2]))
    sources = "--examples", given, "--examples", tmp_path / "md.json"
    outputs = "--out", tmp_path / "o.csv", "--counts", tmp_path / "c.csv"
    assert run("find", tmp_path / "trays", *sources, *outputs) == 0
    objects, tallies = (
        [e for e in lines(each) if e["file_name"] == "odd.png"] for each in outputs[1::2]
    )
    assert [(each["label"], each["status"]) for each in objects] == [("", "unknown")]
    assert [each["count"] for each in tallies] == ["0", "0"]


def test_the_cpu_takes_over_from_a_gpu_that_fails(finder, monkeypatch):
    def fail_once(*_):
        monkeypatch.undo()
        raise GpuFailed("out of memory")

    image, true = tray(30)
    monkeypatch.setattr(BackboneEncoder, "outputs", fail_once)
    with pytest.warns(UserWarning, match="the CPU takes over"):
        assert are_found(finder.predict([image])[0].boxes, true)


def test_a_picture_that_is_decoded_in_bands_has_each_object_once(finder, monkeypatch):
    monkeypatch.setattr(decoder, "_BAND_PATCHES", 1)
    image, true = tray(40, (128, 640), 0.8)
    assert finder._model.sight.scales.grids(image.size)[0][1] > 48
    assert are_found(finder.predict([image])[0].boxes, true)
