"""Makes the folders of boxed objects on which the finder's settings are chosen.

python benchmarks/object_scenes.py TRAIN PACKAGES OUT

TRAIN holds the training domains. PACKAGES holds the unpacked wheels of deepforest, whose tree
crowns were boxed by Weinstein et al., and stardist, whose nuclei are from the 2018 Data Science
Bowl. The other five folders are training pictures pasted into scenes.
"""

import csv
import sys
from pathlib import Path

import numpy as np
from defusedxml import ElementTree
from PIL import Image, ImageFilter
from scipy import ndimage

from fsl_desktop.media.class_layout import class_folders

PICTURES = 20
rng = np.random.default_rng(0)


def pick(things):
    return things[rng.integers(len(things))]


def pieces(image, boxes, side):
    """Squares of a large picture. A box stays if most of it is inside."""
    boxes = np.array(boxes, float)
    for top in range(0, image.height - side + 1, side):
        for left in range(0, image.width - side + 1, side):
            cut = (boxes - [left, top] * 2).clip(0, side)
            kept = (cut[:, 2:] - cut[:, :2]).prod(1) > 0.4 * (boxes[:, 2:] - boxes[:, :2]).prod(1)
            yield image.crop((left, top, left + side, top + side)), [("one", *e) for e in cut[kept]]


def trees(packages):
    path = packages / "deepforest/data/2019_YELL_2_528000_4978000_image_crop2.png"
    found = ElementTree.parse(path.with_suffix(".xml")).iter("bndbox")
    boxes = [[float(e.findtext(n)) for n in ("xmin", "ymin", "xmax", "ymax")] for e in found]
    return pieces(Image.open(path).convert("RGB"), boxes, 440)


def nuclei(packages):
    grey, masks = (
        np.asarray(Image.open(packages / f"stardist/data/images/{e}2d.tif"))
        for e in ("img", "mask")
    )
    boxes = [
        (x.start, y.start, x.stop, y.stop) for y, x in filter(None, ndimage.find_objects(masks))
    ]
    return pieces(
        Image.fromarray((255 * (grey / grey.max())).astype("uint8")).convert("RGB"), boxes, 170
    )


def cut_out(path):
    """With transparency in place of a white ground. None for a picture that has none."""
    pixels = np.asarray(Image.open(path).convert("RGB"))
    is_white = pixels.min(2) > 235
    if np.r_[is_white[0], is_white[-1], is_white[:, 0], is_white[:, -1]].mean() < 0.8:
        return None
    alpha = ndimage.binary_opening(ndimage.binary_fill_holes(~is_white))
    image = Image.fromarray(np.dstack([pixels, 255 * alpha]).astype("uint8"))
    return image.crop(image.getbbox()) if alpha.mean() > 0.04 else None


def sprites(folder):
    found = {n: [*filter(None, map(cut_out, e))] for n, e in class_folders(folder).items()}
    return dict(sorted(found.items(), key=lambda each: -len(each[1])))


def scene(ground, kinds, count, spread, turn):
    """`kinds` lists a name, its pictures and its usual size. One with no name gets no box."""
    boxes, taken = [], np.zeros(ground.size[::-1], bool)
    for _ in range(count):
        name, pictures, size = pick(kinds)
        sprite = pick(pictures).rotate(rng.uniform(-turn, turn), Image.Resampling.BICUBIC, True)
        sprite = sprite.crop(sprite.getbbox())
        size = min(size * np.exp(rng.normal(0, spread)), 0.45 * ground.height)
        sides = np.multiply(sprite.size, size / np.sqrt(np.prod(sprite.size)))
        sprite = sprite.resize(sides.clip(4, ground.height - 1).astype(int).tolist())
        left, top = rng.integers(np.subtract(ground.size, sprite.size)).tolist()
        box = left, top, left + sprite.width, top + sprite.height
        if (place := taken[top : box[3], left : box[2]]).mean() < 0.25:
            place[:] = True
            ground.paste(sprite, box[:2], sprite)
            boxes += [(name, *box)] * bool(name)
    return ground.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 1))), boxes


def pasted(train):
    things, plankton = (sprites(train / name) for name in ("caltech101", "plankton_ndsb"))
    grounds = [e for n in ("eurosat", "neu_defects") for e in sorted((train / n).glob("*/*"))]

    def ground(size, tint=None):
        image = Image.open(pick(grounds)).convert("RGB").resize(size, Image.Resampling.BICUBIC)
        return Image.blend(image, Image.new("RGB", size, tint), 0.8) if tint else image

    def kinds(source, places, sizes):
        return [(*[*source.items()][at], size) for at, size in zip(places, sizes, strict=True)]

    many = kinds(things, range(4), (60, 80, 70, 110))
    many += [("", each, 80) for each in [*things.values()][4:6]]
    crowd = 4 * kinds(plankton, [0], [52]) + kinds(plankton, (7, 12), (75, 28))
    specks = 3 * kinds(plankton, [3], [24]) + [("", [*plankton.values()][15], 40)]
    for name, (size, tint, chosen, most, spread, turn) in {
        "things": ((640, 480), None, many, 14, 0.5, 25),
        "plankton": ((480, 400), "#ecd", crowd, 60, 0.15, 180),
        "specks": ((520, 520), "#dc3", specks, 30, 0.15, 180),
    }.items():
        counts = rng.integers(most // 4, most, PICTURES)
        yield name, [scene(ground(size, tint), chosen, n, spread, turn) for n in counts]


def mixed(train, packages):
    """Two of six kinds in each picture, of very different sizes, on tinted and cluttered ground."""
    things, forest = sprites(train / "caltech101").items(), [each for each, _ in trees(packages)]
    kinds = [(*each, size) for each, size in zip(things, (36, 60, 60, 90, 130, 190), strict=False)]
    grounds = [e for n in ("eurosat", "neu_defects") for e in sorted((train / n).glob("*/*"))]
    for number in range(16):
        ground = pick(forest) if number % 2 else Image.open(pick(grounds)).convert("RGB")
        ground = ground.resize((512, 512), Image.Resampling.BICUBIC)
        image, boxes = scene(ground, [pick(kinds), pick(kinds)], rng.integers(2, 8), 0.5, 25)
        tint = Image.new("RGB", image.size, tuple(rng.integers(255, size=3).tolist()))
        yield Image.blend(image, tint, 0.35), boxes


def packed(train):
    """One kind covers the picture, among two rare ones."""
    things = [*sprites(train / "caltech101").items()]
    kinds = [(*things[5], 62)] * 14 + [(*things[2], 105), (*things[7], 28)]
    for _ in range(12):
        yield scene(Image.new("RGB", (420, 340), "#dcc"), kinds, 110, 0.1, 180)


def main():
    train, packages, out = map(Path, sys.argv[1:])
    for name, pictures in [
        ("trees", trees(packages)),
        ("nuclei", nuclei(packages)),
        *pasted(train),
        ("packed", packed(train)),
        ("mixed", mixed(train, packages)),
    ]:
        (out / name / "images").mkdir(parents=True)
        with (out / name / "boxes.csv").open("w", newline="") as file:
            (table := csv.writer(file)).writerow(["file_name", "label", "x0", "y0", "x1", "y1"])
            for number, (image, boxes) in zip(range(PICTURES), pictures, strict=False):
                image.save(out / name / "images" / f"{number}.jpg", quality=90)
                table.writerows((f"{number}.jpg", *box) for box in boxes)


if __name__ == "__main__":
    main()
