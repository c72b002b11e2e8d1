import pytest
from PIL import Image, ImageDraw

from fsl_desktop.media.class_layout import class_folders, split_of
from fsl_desktop.support.choices import NO_CHOICES, Ambiguous


@pytest.fixture
def tree(leaves, tmp_path):
    """Makes files from their paths. A PNG file is a mask, and a bare folder gets a photo."""

    def make(names):
        for name in names.split():
            path = tmp_path / "set" / (name if "." in name else f"{name}/1.jpg")
            path.parent.mkdir(parents=True, exist_ok=True)
            ImageDraw.Draw(mask := Image.new("L", (64, 64))).ellipse((9, 9, 30, 30), 255)
            photo = Image.open(leaves["Oak"][0])
            (mask if path.suffix == ".png" else photo).save(path)
        return tmp_path / "set"

    return make


def sizes(folder, choices=NO_CHOICES, known=()):
    found = class_folders(folder, known=known, choices=choices)
    return " ".join(f"{name}{len(paths)}" for name, paths in found.items())


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("StationA/fox StationA/deer StationB/fox", "deer1 fox2"),
        (
            "site1/cam1/fox site1/cam2/deer site2/cam1/fox",
            "deer1 fox2",
        ),
        ("north/fox south/deer", "deer1 fox1"),
        ("fox/StationA fox/StationB deer/StationA", "deer1 fox2"),
        ("fox/train fox/test deer/train", "deer1 fox2"),
        ("fox/images deer/images", "deer1 fox1"),
        ("mammals/fox mammals/deer birds/owl", "birds1 mammals2"),
        ("images/train/fox images/train/deer images/val/fox", "deer1 fox2"),
        ("train/Cam1/fox train/Cam2/deer val/Cam3/fox", "deer1 fox2"),
        ("train/bus train/train val/bus val/train", "bus2 train2"),
        ("bus train/old train car", "bus1 car1 train2"),
        ("freight_train/a night_train/b", "freight_train1 night_train1"),
        ("seg_train/fox seg_test/fox seg_test/deer", "deer1 fox2"),
        ("good good/1_anno.png bad bad/1mask.png", "bad1 good1"),
        ("train test", "test1 train1"),
        ("train/good test/good test/hole ground_truth/hole/1_mask.png", "good2 hole1"),
        ("good good/1_label.png bad bad/1.png", "bad1 good1"),
        ("good/images good/masks/1.png bad/images bad/masks/1.png", "bad1 good1"),
        ("mask no_mask other", "mask1 no_mask1 other1"),
        ("mask/1.png hat/1.png", "hat1 mask1"),
    ],
)
def test_the_level_that_holds_the_classes(tree, names, expected):
    assert sizes(tree(names)) == expected


def test_our_own_export_with_a_class_called_train(tree):
    folder = tree("train/bus train/train val/bus val/train")
    assert sizes(folder, known={"bus", "train"}) == "bus2 train2"
    paths = ("x/train/train/1.jpg", "val/train/1.jpg", "train/1.jpg")
    assert [split_of(path, "train") for path in paths] == ["train", "val", ""]


def test_two_likely_levels_are_asked_about(tree):
    folder = tree("fox/adult fox/young deer/adult")
    with pytest.raises(Ambiguous, match="“deer”, “fox”, or their subfolders “adult”, “young”"):
        sizes(folder)
    assert sizes(folder, NO_CHOICES.with_way("level-1")) == "deer1 fox2"
    assert sizes(folder, NO_CHOICES.with_way("level-2")) == "adult2 young1"
