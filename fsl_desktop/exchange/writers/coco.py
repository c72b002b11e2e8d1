"""COCO: copies in `images`, and their boxes in `annotations.json`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fsl_desktop.exchange.rows import BoxedItem
from fsl_desktop.exchange.splits import by_split
from fsl_desktop.exchange.writers.copies import Copier


def write(pictures: Sequence[BoxedItem], classes: Sequence[str], copier: Copier) -> None:
    for split, own in by_split(pictures, lambda each: each.item.row.split).items():
        _write_split(own, classes, copier, Path(split))


def _write_split(
    pictures: Sequence[BoxedItem], classes: Sequence[str], copier: Copier, folder: Path
) -> None:
    keys = {name: key for key, name in enumerate(classes, 1)}
    images, annotations = list[Any](), list[Any]()
    for picture in pictures:
        if not (picture.size and (path := copier.copy(picture.item, folder / "images"))):
            continue
        key, (width, height) = len(images) + 1, picture.size
        images.append({"id": key, "file_name": Path(path).name, "width": width, "height": height})
        for each, (left, top, right, bottom) in zip(picture.objects, picture.pixels, strict=True):
            box = [round(value, 2) for value in (left, top, right - left, bottom - top)]
            annotations.append(
                {"id": len(annotations) + 1, "image_id": key, "category_id": keys[each.label]}
                | {"bbox": box, "area": round(box[2] * box[3], 2), "iscrowd": 0}
                | ({} if each.confidence is None else {"score": round(each.confidence, 4)})
            )
    categories = [{"id": key, "name": name} for name, key in keys.items()]
    lists = {"images": images, "annotations": annotations, "categories": categories}
    copier.write_json(folder / "annotations.json", {"info": {}, "licenses": [], **lists})
