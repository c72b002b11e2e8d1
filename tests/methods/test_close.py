"""The close look on the real model: small subjects, a background alone, and heat maps."""

from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
import torch
from conftest import peak, rows, run
from PIL import Image

from fsl_desktop import FslError, Labeler
from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.combination import Combination
from fsl_desktop.embedding.networks.light import evenly_lit
from fsl_desktop.methods.base import Task
from fsl_desktop.methods.close.detector import Pictures
from fsl_desktop.methods.close.oddness import Oddness
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.heat import heat_map
from fsl_desktop.methods.segments import Segments
from fsl_desktop.support.arrays import unit

CLOSE = backbones.resolve(look="close")


@pytest.fixture(scope="module")
def close():
    return Labeler(look="close")


def test_small_stains_are_found_and_the_map_shows_where(close, parts):
    found, places = parts
    folder = found["good"][4:] + found["stained"][4:]
    close.fit({name: paths[:4] for name, paths in found.items()}, folder, background="good")
    assert [each.label for each in close.predict(folder)] == ["good"] * 8 + ["stained"] * 8
    for path in found["stained"][4:]:
        heat = close.explain(path)
        assert heat.shape[1] > heat.shape[0]
        # In patches. The stain's radius is one, and with VNNI's rounding the detector learns the
        # ring of patches around it, whose middles lie up to 2.5 from the stain's.
        assert np.abs((peak(heat) - places[path]) * heat.shape[::-1]).max() < 3
        assert heat[tuple((places[path][::-1] * heat.shape).astype(int))] > heat.max() / 2
        assert heat.max() > close.explain(found["good"][5], "stained").max()
    with pytest.raises(FslError, match="no class “bent”"):
        close.explain(folder[0], "bent")


def test_good_examples_alone_rank_every_stain_as_more_novel(close, parts):
    found, places = parts
    folder = found["good"][5:] + found["stained"]
    said = close.fit({"good": found["good"][:5]}, folder, background="good").predict(folder)
    assert max(each.novelty for each in said[:7]) < min(each.novelty for each in said[7:])
    assert all(each.unknown for each in said[7:])
    assert np.abs(peak(close.explain(folder[-1])) - places[folder[-1]]).max() < 0.08


def test_what_cannot_be_done_is_refused_with_the_reason(parts):
    with pytest.raises(FslError, match="close look"):
        Labeler(backbone="pixels").fit(parts[0]).explain(parts[0]["good"][0])
    with pytest.raises(FslError, match="works on whole pictures"):
        Labeler(backbone="pixels", look="close")
    with pytest.raises(FslError, match="not one of the classes: good"):
        Labeler().fit({"good": parts[0]["good"]}, background="empty")


def test_label_writes_overlays_and_the_exported_model_gives_the_same(parts, tmp_path):
    found, _ = parts
    table, project, maps = (tmp_path / name for name in ("given.csv", "p.fsl", "maps"))
    table.write_text("file,label\n" + "".join(f"{p},{n}\n" for n in found for p in found[n][:4]))
    flags = ("--look", "close", "--background", "good", "--heat-maps", maps, "--save", project)
    root = found["good"][0].parents[1]
    assert run("label", root, "--examples", table, "--out", tmp_path / "out.csv", *flags) == 0
    assert rows(tmp_path / "out.csv")["stained/stained-09.jpg"]["label"] == "stained"
    assert [Image.open(path).size for path in maps.rglob("*.jpg")] == [(320, 240)] * 24
    exported = tmp_path / "m.onnx"
    assert run("export", project, "--format", "onnx", "--heat-map", "--out", exported) == 0
    model, labeler = onnxruntime.InferenceSession(exported), Labeler.open(project)
    Image.open(found["stained"][9]).rotate(90, expand=True).save(upright := tmp_path / "up.png")
    for said in labeler.predict([*found["good"][8:10], *found["stained"][8:10], upright]):
        shares, novelty, heat = model.run(None, {"image": np.asarray(Image.open(said.path))})
        assert [*shares, novelty] == pytest.approx(
            [*said.probabilities.values(), said.novelty], abs=0.01
        )
        assert heat == pytest.approx(labeler.explain(said.path), abs=0.01)


def of_patches(patches, rng):
    views = rng.normal(size=(len(patches), CLOSE.shape.dimensions)).astype(np.float16)
    return Embeddings(views, segments=Segments.joined([Segments.of(each) for each in patches]))


def map_of(classifier, picture, column):
    return heat_map(classifier.heat(picture)[column], picture.segments.members(0))


def test_a_marked_box_says_which_of_two_odd_things_is_the_class():
    rng, learner = np.random.default_rng(0), Combination(CLOSE).learner()
    wall, dent, glare = rng.normal(size=(3, CLOSE.shape.patch_width))

    def pictures(*shown):
        patches = wall + 0.3 * rng.normal(size=(len(shown), 8, 8, len(wall)))
        patches[["dent" in each for each in shown], :2, :2] += dent
        patches[["glare" in each for each in shown], 5:, 5:] += 3 * glare
        return of_patches(patches, rng)

    examples, labels = pictures(*[""] * 5, *["dent and glare"] * 2), np.repeat([0, 1], [5, 2])
    task, asked = replace(Task.of(examples, labels), background=0), pictures("dent", "glare", "")
    unmarked = learner.fit(task)
    marked = learner.fit(replace(task, places={5: np.array([0, 0, 0.25, 0.25])}))
    assert unmarked.score(asked).probabilities.argmax(1)[0] == 0
    assert marked.score(asked).probabilities.argmax(1).tolist() == [1, 0, 0]
    assert peak(map_of(marked, examples[[6]], 1)).max() < 0.25
    assert peak(map_of(unmarked, examples[[6]], 1))[0] > 0.25


def test_a_lone_odd_patch_survives_the_summary():
    rng = np.random.default_rng(0)
    patches = rng.normal(size=64) + 0.1 * rng.normal(size=(20, 28, 64))
    patches[3, 7] = rng.normal(size=64)
    members = Segments.of(patches).members(0)
    assert np.argwhere(members == members[3, 7]).tolist() == [[3, 7]]


@pytest.mark.parametrize("background", [None, 0])
def test_a_quick_refit_learns_a_changed_class_and_keeps_the_others(background):
    rng, learner = np.random.default_rng(0), Combination(CLOSE).learner()
    wall, *targets = rng.normal(size=(5, CLOSE.shape.patch_width))

    def pictures(*shown):
        """Only their patches tell them apart."""
        patches = wall + 0.3 * rng.normal(size=(len(shown), 8, 8, len(wall)))
        patches[:, 2:4, 2:4] += np.array(targets)[list(shown), None, None]
        return of_patches(patches, rng)

    labels = np.repeat([0, 1, 2], 6)
    task = replace(Task.of(pictures(*labels), labels), background=background)
    before = learner.fit(task)
    examples = Embeddings.joined([task.examples[:12], pictures(*[3] * 6)])
    after = learner.refit(replace(task, examples=examples), before)
    assert after.detectors.by_column[1] is before.detectors.by_column[1]
    assert after.score(pictures(0, 1, 3)).probabilities.argmax(1).tolist() == [0, 1, 2]
    new = pictures(3)
    assert before.heat(new)[2].max() < 0.5 < after.heat(new)[2].max()


@pytest.mark.parametrize("across", [(0.8, 1), (1.1, 0.9)])
def test_a_smooth_change_of_light_makes_no_good_part_unknown(close, parts, across):
    found, _ = parts
    close.fit({"good": found["good"][:6]}, background="good")
    light = np.interp(np.linspace(0, 1, 320), np.linspace(0, 1, len(across)), across)[:, None]
    paths = found["good"][8:11] + found["stained"][:1]
    said = close.predict([(np.asarray(Image.open(each)) * light).astype("uint8") for each in paths])
    assert [each.unknown for each in said] == [False, False, False, True]


def test_a_vignette_is_evened_out(parts):
    picture = torch.tensor(np.array(Image.open(parts[0]["good"][0]).resize((392, 294))))[None]
    down, across = torch.linspace(-1, 1, 294)[:, None], torch.linspace(-1, 1, 392)
    light = 1 - 0.1 * (down.square() + across.square())
    left = (evenly_lit(picture * light[..., None]) / evenly_lit(picture)).log()
    assert left.std() < light.log().std() / 5


def test_a_pattern_is_not_taken_for_light():
    bands = torch.full((2, 336, 336, 3), 255)
    bands[0, :, :170], bands[1, :, 100:240] = 0, 0
    assert (evenly_lit(bands) - bands).abs().max() < 3


def test_what_the_folders_oddest_pictures_share_comes_first():
    """Every picture has a patch of its own, and half have the same faint mark too."""
    rng, is_marked = np.random.default_rng(0), np.arange(65) % 2 * (np.arange(65) >= 5) > 0
    points = rng.standard_normal(64) + 0.3 * rng.standard_normal((65, 20, 64))
    points[:, 0] += 0.8 * rng.standard_normal((65, 64))
    points[is_marked, 1] += 0.55 * rng.standard_normal(64)
    pictures = Pictures(unit(points).astype(np.float32), np.ones((65, 20), np.float32))
    good, folder = pictures[:5], pictures[5:]
    alone = Oddness.fit(good, [*np.eye(5, dtype=bool)], folder)
    before, after = (each.scores(folder) for each in (alone, alone.with_detector(good, folder)))
    first_half = [is_marked[5:][np.argsort(-each)[:30]].sum() for each in (before, after)]
    assert first_half[0] < first_half[1] >= 28
    assert (after > alone.limit).sum() == (before > alone.limit).sum()
