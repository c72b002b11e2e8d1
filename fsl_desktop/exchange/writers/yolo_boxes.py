"""Ultralytics' detection layout: `images` and `labels`, each with `train` and `val`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import yaml

from fsl_desktop.errors import FslError
from fsl_desktop.exchange.rows import BoxedItem
from fsl_desktop.exchange.writers.copies import Copier
from fsl_desktop.exchange.writers.ultralytics import validation_groups


def write(pictures: Sequence[BoxedItem], classes: Sequence[str], copier: Copier) -> None:
    counts = Counter(each.label for picture in pictures for each in picture.objects)
    rarest = (
        min((e.label for e in p.objects), key=counts.__getitem__, default="") for p in pictures
    )
    groups = [each.item.group for each in pictures]
    if len(set(groups)) < 2:
        raise FslError("It takes two pictures that are not near copies, one for each split.")
    held_out = validation_groups(zip(rarest, groups, strict=True)) or {groups[-1]}
    for picture in pictures:
        split = "val" if picture.item.group in held_out else "train"
        if path := copier.copy(picture.item, Path("images", split)):
            lines = (
                f"{classes.index(label)} {(left + right) / 2:.6f} {(top + bottom) / 2:.6f} "
                f"{right - left:.6f} {bottom - top:.6f}\n"
                for label, (left, top, right, bottom), _ in picture.objects
            )
            (folder := copier.root / "labels" / split).mkdir(parents=True, exist_ok=True)
            (folder / f"{Path(path).stem}.txt").write_text("".join(lines), "ascii")
    settings = {"train": "images/train", "val": "images/val", "names": dict(enumerate(classes))}
    (copier.root / "data.yaml").write_text(yaml.safe_dump(settings), "ascii")
