import json
import shutil
from collections import Counter
from contextlib import closing
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import onnxruntime
import pytest
from conftest import TAUGHT, image_id, rows, run, timed
from fakes import swatches
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from PIL import Image
from torchvision.datasets import ImageFolder

from fsl_desktop import Labeler
from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.embedding.tower import PLAIN_TOWER
from fsl_desktop.engine.output.exporting import Export
from fsl_desktop.engine.output.results import Selection
from fsl_desktop.engine.session import Mode, Session
from fsl_desktop.errors import Cancelled, FslError
from fsl_desktop.exchange.formats import FORMATS, Option
from fsl_desktop.exchange.onnx.framing_graph import framing_graph
from fsl_desktop.exchange.readers import any_source
from fsl_desktop.exchange.readers.imported import import_edit
from fsl_desktop.exchange.readers.named import Importing
from fsl_desktop.exchange.splits import Member, splits_of
from fsl_desktop.media.class_layout import class_folders
from fsl_desktop.media.framing import Region
from fsl_desktop.project import edits, model_choice
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Origin, Status
from fsl_desktop.project.settings import choose_videos
from fsl_desktop.support.progress import Reporter

AWKWARD = [
    "../x",
    "CON",
    "a/b",
    "a_b",
    "<b>",
    "=1+1",
    "None",
    "oak",
    "Oak",
    ".",
    "@eaDir",
    "참나무",
]


def export(session, name, path, reporter=None, **choices):
    kind, notes = FORMATS[name], []
    selection = Selection(**vars(Selection.usual(kind, session.project)) | choices)
    Export(kind, path, selection).prepare(session)(reporter or Reporter(notify=notes.append))
    return notes


def read_back(name, out):
    """Each copy's path and class, by the format's own layout."""
    if name == "huggingface":
        lines = map(json.loads, (out / "metadata.jsonl").read_text().splitlines())
        return {out / line["file_name"]: line["label"] for line in lines}
    if name == "fiftyone":
        held = json.loads((out / "labels.json").read_text())
        files = {path.stem: path for path in (out / "data").iterdir()}
        return {files[key]: held["classes"][e["label"]] for key, e in held["labels"].items()}
    if name == "label-studio":
        choices = {e.get("value") for e in ElementTree.parse(out / "config.xml").iter("Choice")}
        found = {}
        for task in json.loads((out / "tasks.json").read_text()):
            [answer] = task.get("annotations") or task["predictions"]
            [label] = set(answer["result"][0]["value"]["choices"]) & choices
            found[out / unquote(task["data"]["image"].partition("?d=")[2])] = label
        return found
    names = json.loads((out / "fsl-desktop.json").read_text())["classes"]
    sets = [ImageFolder(out / split) for split in (("train", "val") if name != "folders" else [""])]
    assert all(each.classes == sets[0].classes for each in sets)
    return {out / path: names[each.classes[n]] for each in sets for path, n in each.samples}


@pytest.mark.parametrize("name", [e.name for e in FORMATS.values() if e.is_data_set])
def test_awkward_names_stay_text_and_inside_the_export(name, leaves, tmp_path):
    taught, sources = {}, iter(path for paths in leaves.values() for path in paths)
    for number, label in enumerate(AWKWARD):
        for part, file in (("a", "test 1.jpg"), ("b", "test 1.jpg"), ("b", "TEST 1.png")):
            (folder := tmp_path / "in" / f"{number}{part}").mkdir(parents=True, exist_ok=True)
            with Image.open(next(sources)) as picture:
                picture.save(folder / file)
            taught.setdefault(label, []).append(folder / file)
    truth = {path.read_bytes(): label for label, paths in taught.items() for path in paths}
    project = Project.new()
    project.apply(edits.add_folder(project, tmp_path / "in"))
    project.apply(edits.add_examples(project, taught))
    with Session(project, Hardware(), Mode.COMMAND) as session:
        session.finish()
        assert export(session, name, tmp_path / "out") == []
    out = tmp_path / "out"
    copies = read_back(name, out)
    assert {path.read_bytes(): label for path, label in copies.items()} == truth
    assert len({str(path).casefold() for path in copies}) == len(truth)
    assert not any(path.is_symlink() or path.stat().st_nlink > 1 for path in copies)
    assert {path.name for path in tmp_path.iterdir()} == {"in", "out"}
    assert not {"CON", "@eaDir"} & {path.name for path in out.rglob("*")}
    assert truth.keys() == {path.read_bytes() for path in (tmp_path / "in").glob("*/*")}
    if name == "huggingface":
        assert not any("test" in path.name.lower() for path in copies)


names = st.sampled_from(AWKWARD) | st.text(min_size=1, max_size=150).map(lambda text: f"{text}'")


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.integers(0, 26), names | st.sampled_from(Status)), min_size=1))
def test_what_is_exported_comes_back(session, photos, tmp_path_factory, answers):
    project, out = session.project, tmp_path_factory.mktemp("round")
    images = np.flatnonzero(session.table.listed).tolist()
    steps = len(project.done)
    for place, answer in answers:
        if answer in (Status.NONE, Status.EXCLUDED):
            session.apply(edits.give_status([images[place]], answer))
        elif answer is Status.ACCEPTED:
            session.apply(edits.accept(project, [(images[place], 1, 0.875)]))
        else:
            session.apply(edits.add_examples(project, {answer: [images[place]]}))

    def decided(held, keys):
        return {
            held.path_of(held.file_of(key)).read_bytes(): (
                each.status,
                each.label and held.classes[each.label].name,
                each.confidence,
            )
            for key, each in held.decisions.items()
            if keys is None or key in keys
        }

    confirmed = np.flatnonzero(session.table.has(Status.CONFIRMED))
    for name, path, keys, choices in (
        ("csv", out / "labels.csv", images, {}),
        ("folders", out / "folders", confirmed, {"statuses": (Status.CONFIRMED,)}),
    ):
        export(session, name, path, **choices)
        if expected := decided(project, keys):
            with closing(Project.new()) as fresh:
                fresh.apply(
                    import_edit(fresh, any_source.read(path, Importing([photos], lambda: None)))[0]
                )
                assert decided(fresh, None) == expected
    while len(project.done) > steps:
        session.undo()


def test_statuses_and_confidence_choose_what_goes_out(session, tmp_path, capsys):
    project = session.project
    session.apply(edits.accept(project, [(image_id(project, "Oak-05.jpg"), 1, 0.6)]))
    session.apply(edits.give_status([image_id(project, "Oak-06.jpg")], Status.EXCLUDED))
    session.finish()

    def count(*flags):
        out = tmp_path / f"out{len(list(tmp_path.iterdir()))}"
        assert run("export", project.path, "--format", "folders", "--out", out, *flags) == 0
        return len(list(out.glob("*/*.jpg")))

    predicted = int((session.table.listed & session.table.has(Status.PREDICTED)).sum())
    assert count() == 15 + 1
    assert count("--min-confidence", 0.61) == count("--statuses", "confirmed") == 15
    assert count("--include-predicted") == 15 + 1 + predicted > 35
    table = ["export", project.path, "--format", "csv", "--out", tmp_path / "o.csv"]
    assert run(*table, "--statuses", "excluded, accepted") == 0
    assert list(rows(tmp_path / "o.csv")) == ["Oak-05.jpg", "Oak-06.jpg"]
    capsys.readouterr()
    assert run(*table) == 1
    assert "exists already" in capsys.readouterr().err
    assert run(*table, "--overwrite") == 0
    assert len(rows(tmp_path / "o.csv")) == 27


def test_near_copies_and_takes_stay_on_one_side(session, photos, leaves, tmp_path):
    project = session.project
    for number in range(5, 11):
        with Image.open(photos / f"Oak-{number:02}.jpg") as picture:
            picture.resize((200, 200)).save(photos / f"Oak-{number:02} small.jpg", quality=70)
    session.look_again()
    session.finish()
    session.apply(edits.add_examples(project, {"Oak": sorted(photos.glob("Oak*"))}))
    frames = [path.read_bytes() for path in leaves["Maple"][:6]]
    session.apply(edits.add_examples(project, {"Maple": frames}, Origin.RECORDED, take=1))
    session.finish()
    [note] = export(session, "ultralytics", out := tmp_path / "out")
    assert "Left out the class “Maple”" in note
    train, val = ({p.stem[:6] for p in (out / side / "Oak").iterdir()} for side in ("train", "val"))
    assert not train & val
    assert len(train | val) == 13
    assert len(list((out / "val" / "Oak").iterdir())) in (3, 4)
    assert [len(list((out / side / "Birch").iterdir())) for side in ("train", "val")] == [4, 1]


def test_copies_are_converted_only_where_other_tools_would_go_wrong(session, photos, tmp_path):
    with Image.open(photos / "Oak-05.jpg") as oak:
        wide = oak.resize((200, 100))
    exif = Image.Exif()
    exif[274], exif[271] = 6, "Maker"
    wide.save(photos / "turned.jpg", exif=exif)
    wide.save(photos / "phone.heic")
    wide.save(photos / "old.gif")
    Image.fromarray(np.asarray(wide.convert("L")).astype(np.uint16) * 16).save(photos / "deep.png")
    odd = [photos / name for name in ("turned.jpg", "phone.heic", "old.gif", "deep.png")]
    session.apply(edits.add_examples(session.project, {"odd": odd}))
    session.finish()
    export(session, "folders", tmp_path / "out")
    copies = {path.name: Image.open(path) for path in (tmp_path / "out" / "odd").iterdir()}
    assert {name: (each.size, each.mode) for name, each in copies.items()} == {
        "turned.jpg": ((100, 200), "RGB"),
        **dict.fromkeys(("phone.jpg", "old.png", "deep.png"), ((200, 100), "RGB")),
    }
    assert dict(copies["turned.jpg"].getexif()) == {271: "Maker"}
    assert np.asarray(copies["deep.png"]).std() > 20


def test_a_changed_file_does_not_go_out_under_the_old_label(session, examples, leaves, tmp_path):
    shutil.copy(leaves["Ginkgo"][0], examples / "Oak" / "Oak-00.jpg")
    [note] = export(session, "folders", tmp_path / "out")
    assert "reduced copy stands in for 1 example" in note
    ours, theirs = (
        np.asarray(Image.open(p), float)
        for p in (tmp_path / "out" / "Oak" / "Oak-00.jpg", leaves["Oak"][0])
    )
    assert np.abs(ours - theirs).mean() < 2


def test_nothing_is_overwritten_and_a_cancel_leaves_nothing(session, photos, examples, tmp_path):
    before = sorted(tmp_path.rglob("*"))
    for name, path, message in (
        ("folders", examples, "exists already"),
        ("folders", photos / "sorted", "taken for new images"),
        ("csv", photos / "Oak-05.jpg", "ends in .csv"),
        ("onnx", session.project.path, "ends in .onnx"),
    ):
        with pytest.raises(FslError, match=message):
            export(session, name, path)

    def cancel_midway(progress):
        if progress.done == 7:
            raise Cancelled

    with pytest.raises(Cancelled):
        export(session, "huggingface", tmp_path / "out", Reporter(cancel_midway))
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    "shape", [(1, 1), (32, 40), (154, 154), (216, 288), (300, 400), (500, 200), (900, 600)]
)
@pytest.mark.parametrize("look", ["quick", "full", "close", "tower"])
def test_the_graph_frames_a_picture_to_the_last_level(shape, look):
    backbone = PLAIN_TOWER if look == "tower" else backbones.resolve(look=look)
    pixels = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    graph = onnxruntime.InferenceSession(
        framing_graph(backbone, Region(), 10, 23).SerializeToString()
    )
    framed = backbone.frame(Image.fromarray(pixels))
    assert (graph.run(None, {"image": pixels})[0][0] == framed).all()


def test_the_exported_model_answers_as_the_project_does(session, leaves, tmp_path):
    project = session.project
    session.apply(edits.set_region(project, 1, Region(0.125, 0.0, 1.0, 0.875)))
    session.apply(edits.give_status([image_id(project, "Oak-06.jpg")], Status.NONE))
    session.apply(edits.clear(project, list(project.labelled_as([1]))[:3]))
    session.finish()
    assert session.learning.fit.classifier.with_folder
    assert run("export", project.path, "--format", "onnx", "--out", tmp_path / "m.onnx") == 0
    model = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    about = model.get_modelmeta().custom_metadata_map
    assert about == {"classes": json.dumps(TAUGHT), "unknown_above": "1.0"}
    assert b"site-packages" not in (tmp_path / "m.onnx").read_bytes()
    paths = [path for kind in leaves for path in leaves[kind][5:8]]
    for place, size in enumerate([(96, 64), (320, 160)]):
        Image.open(paths[place]).resize(size).save(resized := tmp_path / f"{place}.png")
        paths.append(resized)
    for path, expected in zip(paths, Labeler.open(project.path).predict(paths), strict=True):
        probabilities, novelty = model.run(None, {"image": np.asarray(Image.open(path))})
        assert probabilities == pytest.approx(list(expected.probabilities.values()), abs=0.01)
        assert novelty == pytest.approx(expected.novelty, abs=0.01)


def test_sorting_copies_every_file_as_it_is_into_each_of_its_labels(colour_card, tmp_path):
    root, given, found = colour_card
    Image.open(found["red"][20]).save(root / "0-1.tif")
    (root / "more").mkdir()
    shutil.copy(found["red"][21], root / "more" / "0-1.jpg")
    project = Project.new()
    project.apply(edits.add_folder(project, root))
    project.apply(choose_videos(True))
    project.apply(model_choice.choose(project, several_labels=True))
    examples = class_folders(given) | {"Unsure": [root / "1-1.jpg"], "../up": [root / "1-1.jpg"]}
    project.apply(edits.add_examples(project, examples))
    with Session(project, Hardware(), Mode.COMMAND) as session:
        session.finish()
        session.apply(edits.give_status([image_id(project, "2-0.jpg")], Status.EXCLUDED))
        session.apply(edits.give_status([image_id(project, "3-0.jpg")], Status.NONE))
        session.finish()
        assert export(session, "sorted", out := tmp_path / "out") == []
    copies = {path.relative_to(out).as_posix(): path for path in out.glob("*/*")}
    own = {"red/0-1.jpg", "red/0-1-2.jpg", "red/0-1.tif", "red/clip-red.avi", "Unsure/1-1.jpg"}
    assert own | {"None of these/3-0.jpg"} <= copies.keys()
    assert sum(name.endswith("/1-1.jpg") for name in copies) == 2
    originals = [each for each in root.rglob("*.*") if each.name != "2-0.jpg"]
    assert {(e.read_bytes(), e.stat().st_mtime) for e in copies.values()} == {
        (e.read_bytes(), e.stat().st_mtime) for e in originals
    }


def sources_by_split(name, out):
    """The names of the pictures that went into each."""
    if name == "csv":
        pairs = ((row["split"], row["file_name"]) for row in rows(out).values())
    elif name == "label-studio":
        tasks = json.loads((out / "tasks.json").read_text())
        pairs = ((each["data"]["split"], each["data"]["source"]) for each in tasks)
    elif name == "huggingface":
        pairs = (
            (path.parent.name, line["source"])
            for path in out.glob("*/metadata.jsonl")
            for line in map(json.loads, path.read_text().splitlines())
            if (path.parent / line["file_name"]).is_file()
        )
    else:
        pairs = ((path.relative_to(out).parts[0], path.name) for path in out.rglob("*.jpg"))
    found = {}
    for split, source in pairs:
        found.setdefault(split, set()).add(source)
    return found


def test_every_data_set_holds_a_split_that_keeps_bursts_whole(fake_models, tmp_path, capsys):
    """The project does not group them."""
    found, examples = swatches(tmp_path / "swatches", ("red", "blue"), each=20), {}
    for day, (name, paths) in enumerate(found.items(), 1):
        for number, path in enumerate(paths):
            burst, frame = divmod(number, 2)
            time = f"2024-05-0{day} {burst:02}:00:0{frame}"
            copy = timed(path, tmp_path / "card" / f"{name}{burst}-{frame}.jpg", time)
            examples.setdefault(name, []).append(copy)
    with closing(Project.new(path := tmp_path / "p.fsl")) as project:
        project.apply(edits.add_folder(project, tmp_path / "card"))
        project.apply(edits.add_examples(project, examples))
    for name in (e.name for e in FORMATS.values() if Option.SPLIT in e.options):
        flags = ("--format", name, "--split", "60,20,20", "--out", out := tmp_path / name)
        assert run("export", path, *flags) == 0
        bursts = {
            split: Counter(each.partition("-")[0] for each in own)
            for split, own in sources_by_split(name, out).items()
        }
        assert {split: len(own) for split, own in bursts.items()} == {
            "train": 12,
            "val": 4,
            "test": 4,
        }
        assert {count for own in bursts.values() for count in own.values()} == {2}
    for name, shares, reason in (
        ("folders", "80,30", "add up to 100"),
        ("xmp", "80,20", "goes with"),
    ):
        assert (
            run("export", path, "--format", name, "--split", shares, "--out", tmp_path / "no") == 1
        )
        assert reason in capsys.readouterr().err


def test_a_class_that_was_photographed_in_one_go_is_still_split():
    members = [Member(["bolt"], group, burst=1) for group in range(5)]
    assert Counter(splits_of(members, (80, 20), (notes := []).append)) == {"train": 4, "val": 1}
    assert "“bolt” were taken so close together" in notes[0]


@given(
    st.lists(st.tuples(st.sets(st.sampled_from("abc")), st.integers(0, 15)), min_size=8),
    st.sampled_from([(80, 20), (70, 15, 15), (34, 33, 33)]),
)
def test_no_group_is_in_two_splits_and_no_split_is_empty(given_members, shares):
    members = [Member(sorted(labels), group, 0) for labels, group in given_members]
    assume(len({each.group for each in members}) > 6)
    splits = splits_of(members, shares, print)
    assert len({*splits}) == len(shares)
    assert len({*zip((e.group for e in members), splits, strict=True)}) == len(
        {e.group for e in members}
    )
