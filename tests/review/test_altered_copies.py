import numpy as np
import pytest
from conftest import run
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from fsl_desktop.media.signature import signature
from fsl_desktop.review.altered_copies import altered_copies
from fsl_desktop.review.duplicates import tree_of

CHANGES = [
    ImageOps.mirror,
    lambda image: image.rotate(90, expand=True),
    lambda image: image.crop((12, 9, 228, 171)),
    lambda image: image.crop((30, 0, 240, 160)).resize((120, 90)),
    lambda image: ImageEnhance.Brightness(ImageOps.flip(image.crop((20, 18, 220, 165)))).enhance(
        0.9
    ),
]


def scene(seed):
    cells = np.random.default_rng(seed).integers(40, 220, (9, 12, 3), np.uint8)
    return Image.fromarray(cells).resize((240, 180), Image.Resampling.BICUBIC)


def pairs(images):
    found = altered_copies(np.array([*map(signature, images)]), lambda: None)
    return {tuple(sorted(pair)) for pair in np.transpose(found).tolist()}


@pytest.mark.parametrize("change", CHANGES)
def test_a_mirrored_turned_or_cropped_copy_is_found(change):
    scenes = [*map(scene, range(12))]
    assert pairs([*scenes, *map(change, scenes[:4])]) == {(n, 12 + n) for n in range(4)}


def test_look_alikes_and_a_fixed_cameras_frames_are_no_copies(leaves):
    assert not pairs(Image.open(path) for paths in leaves.values() for path in paths)
    frames = [scene(0) for _ in range(8)]
    for place, frame in enumerate(frames):
        ImageDraw.Draw(frame).ellipse((20 * place, 80, 20 * place + 14, 94), "black")
    assert not pairs(frames)


def test_copies_across_splits_are_named_and_an_export_keeps_them_together(
    fake_models, tmp_path, capsys
):
    for number in range(12):
        for split, change in (("train", Image.Image.copy), ("val", CHANGES[number % 3])):
            (folder := tmp_path / "set" / split / "ab"[number % 2]).mkdir(
                parents=True, exist_ok=True
            )
            change(scene(number)).save(folder / f"{number}-{split}.jpg")
    source, project = tmp_path / "set", tmp_path / "p.fsl"
    flags = ("--look", "quick", "--save", project, "--out", tmp_path / "o.csv")
    assert run("label", source, "--examples", source, *flags) == 0
    said = capsys.readouterr().err
    assert said.count("Copies lie across the splits") == 12
    assert "train/a/0-train.jpg and val/a/0-val.jpg" in said
    assert run("export", project, "--format", "ultralytics", "--out", tmp_path / "out") == 0
    train, val = (
        {e.stem.split("-")[0] for e in (tmp_path / "out" / s).glob("*/*")} for s in ("train", "val")
    )
    assert (len(train), len(val), train & val) == (10, 2, set())


def test_equal_points_are_indexed_once():
    points = np.array([[1, 2], [0, 0], [1, 2], [0, 0], [3, 3]], np.float32)
    tree, places = tree_of(points)
    assert places.tolist() == [0, 1, 4]
    assert places[tree.query(points)[1]].tolist() == [0, 1, 0, 1, 4]
