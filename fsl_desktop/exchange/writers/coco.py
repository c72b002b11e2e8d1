"""COCO: copies in `images`, and their boxes in `annotations.json`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fsl_desktop.exchange.rows import BoxedItem
from fsl_desktop.exchange.writers.copies import Copier


def write(pictures: Sequence[BoxedItem], classes: Sequence[str], copier: Copier) -> None:
    keys = {name: key for key, name in enumerate(classes, 1)}
    images, annotations = list[Any](), list[Any]()
    for picture in pictures:
        if not (picture.size and (path := copier.copy(picture.item, Path("images")))):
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
    copier.write_json("annotations.json", {"info": {}, "licenses": [], **lists})
