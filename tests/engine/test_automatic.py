"""The automatic look: the image tower for doubtful pictures, and doing without it."""

import shutil
import socket
import warnings
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import onnxruntime
import psutil
import pytest
from conftest import TAUGHT, copy_by_class, peak, rows, run
from fakes import FakeImageText
from PIL import Image, ImageDraw

from fsl_desktop import Labeler
from fsl_desktop.embedding import backbones, image_text
from fsl_desktop.embedding.model_files import fetch
from fsl_desktop.engine.browsing.arranging import Arranger
from fsl_desktop.engine.browsing.query import Order, Query
from fsl_desktop.engine.learning.model import Model
from fsl_desktop.engine.live.answers import StillScene
from fsl_desktop.errors import ModelUnavailable
from fsl_desktop.media.framing import WHOLE
from fsl_desktop.project import findings
from fsl_desktop.project.project import Project
from fsl_desktop.support.progress import SILENT


@pytest.fixture
def blends(colours, fake_models, tmp_path, empty_cache):
    """Pictures between red and blue, of which nobody could be sure."""
    empty_cache()
    pairs = enumerate(zip(colours["red"], colours["blue"], strict=True))
    for number, pair in pairs:
        blend = Image.blend(*map(Image.open, pair), 0.5)
        blend = Image.blend(blend, Image.new("RGB", blend.size, "purple"), 0.5)
        blend.save(tmp_path / f"blend-{number}.png")
    return sorted(tmp_path.glob("blend-*"))


def taught(colours, **options):
    return Labeler(**options).fit({name: paths[:5] for name, paths in colours.items()})


def shares(labeler, pictures):
    return [each.probabilities for each in labeler.predict(pictures)]


def test_the_tower_reads_only_what_is_in_doubt(colours, blends):
    both, alone = taught(colours), taught(colours, look="full")
    tower, clear = both._session.learning.model.tower.encoder, colours["lime"][5:]
    assert tower.read == 15
    assert shares(both, clear) == shares(alone, clear)
    assert tower.read == 15
    together = shares(both, blends + clear)
    assert tower.read == 15 + len(blends)
    assert all(a != b for a, b in zip(together, shares(alone, blends), strict=False))
    assert together[2:3] == shares(both, blends[2:3]) == shares(both, [Image.open(blends[2])])


def test_a_project_answers_as_its_table_did_without_its_folder(colours, blends, tmp_path):
    folder, out, project = colours["red"][0].parent, tmp_path / "out.csv", tmp_path / "p.fsl"
    for path in blends:
        shutil.copy(path, folder)
    (table := tmp_path / "given.csv").write_text(
        "file,label\n" + "".join(f"{p},{n}\n" for n in colours for p in colours[n][:3])
    )
    flags = ("--strictness", 0, "--out", out, "--save", project)
    assert run("label", folder, "--examples", table, *flags) == 0
    shutil.rmtree(folder)
    written = [float(rows(out)[path.name]["confidence"]) for path in blends]
    said = Labeler.open(project).predict(blends)
    assert [each.confidence for each in said] == pytest.approx(written, abs=2e-4)


def test_a_camera_waits_for_the_tower_only_once_the_scene_holds_still(colours, blends):
    labeler, scene = taught(colours), StillScene()
    model = labeler._session.learning.model
    frames = [Image.open(path) for path in (blends[0], blends[1], blends[1], blends[1])]
    before = model.tower.encoder.read
    widths = [scene.embed(model, frame, WHOLE).matrix.shape[1] for frame in frames]
    assert model.tower.encoder.read == before + 1
    assert (
        widths[0] == widths[1] < widths[2] == Model.embed(model, frames[1], WHOLE).matrix.shape[1]
    )


@pytest.fixture(params=["no network", "little memory", "an earlier model folder"])
def hindered(request, both_models, tmp_path, monkeypatch, empty_cache):
    """Options for a labeler on a computer that cannot have the real tower."""
    (folder := tmp_path / "models").mkdir()
    own = fetch(backbones.resolve().base, None, SILENT)
    monkeypatch.setattr("fsl_desktop.embedding.runtimes.cpu.BlobCache.get", lambda *_: None)
    if request.param == "little memory":
        monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=2e9))
        return {}
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(hub := tmp_path / "hub"))
    if request.param == "an earlier model folder":
        shutil.copy(own, folder)
        return {"model_folder": folder}
    (snapshot := hub.joinpath(*own.parts[-4:-1])).mkdir(parents=True)
    shutil.copy(own, snapshot)
    with socket.create_server(("127.0.0.1", 0)) as closed:
        address = f"http://127.0.0.1:{closed.getsockname()[1]}/"
    monkeypatch.setattr(huggingface_hub, "hf_hub_url", lambda *_, **__: address)
    return {}


def test_without_the_tower_the_backbone_answers_and_says_so_once(hindered, leaves):
    examples, asked = {kind: leaves[kind][:2] for kind in TAUGHT}, leaves["Maple"][:3]
    with warnings.catch_warnings(record=True, action="always") as said:
        labeler = Labeler(**hindered).fit(examples).fit(examples)
        answers = shares(labeler, asked)
    assert ["DINOv2 answers alone" in str(each.message) for each in said] == [True]
    assert answers == shares(Labeler(look="full", **hindered).fit(examples), asked)


def test_a_project_that_was_made_without_the_tower_answers_alike_with_it(
    colours, blends, tmp_path, monkeypatch, capsys
):
    def fail(*_):
        raise ModelUnavailable("It is away.")

    copy_by_class({name: paths[:5] for name, paths in colours.items()}, tmp_path / "given")
    with monkeypatch.context() as patch:
        patch.setattr(FakeImageText, "load", fail)
        assert run("import", project := tmp_path / "p.fsl", tmp_path / "given") == 0
    assert capsys.readouterr().err.count("It is away.") == 1
    with closing(Project.open(project)) as opened:
        assert findings.of(opened).used_tower == findings.NO
    monkeypatch.setattr(image_text, "ImageTextEncoder", fail)
    expected = taught(colours, look="full").predict(blends)
    for said, alone in zip(Labeler.open(project).predict(blends), expected, strict=True):
        assert said.probabilities == pytest.approx(alone.probabilities, abs=1e-4)


@pytest.mark.parametrize("options", [{"backbone": "pixels"}, {"method": "nearest"}])
def test_what_cannot_use_its_additions_gets_the_full_look(colours, blends, options):
    examples = {name: paths[:3] for name, paths in colours.items()}
    auto, full = (
        Labeler(look=look, **options).fit(examples, background="lime") for look in ("auto", "full")
    )
    assert shares(auto, blends) == shares(full, blends)


def test_it_looks_closely_where_there_is_a_background(parts):
    found, _ = parts
    examples, folder = {name: paths[:4] for name, paths in found.items()}, found["stained"][4:]
    auto, close = (
        Labeler(look=look).fit(examples, folder, background="good") for look in ("auto", "close")
    )
    assert shares(auto, folder) == shares(close, folder)


def test_it_looks_closely_where_left_out_examples_show_that_this_helps(leaves, labeler, tmp_path):
    """The leaves differ more than a speck makes them."""
    rng, found = np.random.default_rng(0), {"good": [], "stained": []}
    for number in range(24):
        leaf = Image.open(leaves["Oak"][number // 2]).rotate(90 * int(rng.integers(4)))
        if number % 2:
            ImageDraw.Draw(leaf).regular_polygon((*rng.uniform(20, 236, 2), 7), 5, fill="#777")
        leaf.save(path := tmp_path / f"{number}.png")
        found["stained" if number % 2 else "good"].append(path)
    folder = found["good"][8:] + found["stained"][8:]
    tried = Labeler().fit({name: paths[:8] for name, paths in found.items()}, folder)
    assert tried._session.learning.fit.combination.backbone.is_close
    assert [each.label for each in tried.predict(folder)] == ["good"] * 4 + ["stained"] * 4
    assert not labeler._session.learning.fit.combination.backbone.is_close


def test_a_heat_map_is_there_for_the_asking_and_changes_no_answer(parts):
    found, places = parts
    path = found["stained"][6]
    labeler = Labeler(look="full").fit({name: paths[:4] for name, paths in found.items()})
    before, heat = shares(labeler, [path]), labeler.explain(path, "stained")
    assert np.abs(peak(heat) - places[path]).max() < 0.15
    assert shares(labeler, [path]) == before


def test_the_real_models_export_as_they_answer(both_models, examples, leaves, tmp_path):
    assert run("import", project := tmp_path / "p.fsl", examples) == 0
    assert run("export", project, "--format", "onnx", "--out", tmp_path / "m.onnx") == 0
    model, labeler = onnxruntime.InferenceSession(tmp_path / "m.onnx"), Labeler.open(project)
    assert labeler._session.learning.fit.combination.tower.trained
    for said in labeler.predict(paths[7] for paths in leaves.values()):
        probabilities, novelty = model.run(None, {"image": np.asarray(Image.open(said.path))})
        expected = [*said.probabilities.values(), said.novelty]
        assert [*probabilities, novelty] == pytest.approx(expected, abs=0.01)
        assert said.unknown == (said.path.parent.name not in TAUGHT)


def test_the_likeliest_come_first_by_the_answers_that_their_tiles_show(colours, blends):
    examples = {name: paths[:5] for name, paths in colours.items()}
    labeler = Labeler().fit(examples, blends)
    chances = {e.path.name: e.probabilities["red"] for e in labeler.predict(blends)}
    session = labeler._with_folders()
    query = Query(order=Order.PROBABILITY, order_label=session.project.class_named("red"))
    items = Arranger().arrange(query, session.snapshot(), SILENT.check).images.tolist()
    names = [Path(session.project.file_of(item).path).name for item in items]
    assert [e for e in names if e in chances] == sorted(chances, key=lambda e: -chances[e])
