"""Ultralytics' detection layout: `images` and `labels`, each with a folder for each split."""

from collections.abc import Sequence
from pathlib import Path

import yaml

from fsl_desktop.exchange.rows import BoxedItem
from fsl_desktop.exchange.writers.copies import Copier


def write(pictures: Sequence[BoxedItem], classes: Sequence[str], copier: Copier) -> None:
    for picture in pictures:
        split = picture.item.row.split
        if path := copier.copy(picture.item, Path("images", split)):
            lines = (
                f"{classes.index(label)} {(left + right) / 2:.6f} {(top + bottom) / 2:.6f} "
                f"{right - left:.6f} {bottom - top:.6f}\n"
                for label, (left, top, right, bottom), _ in picture.objects
            )
            (folder := copier.root / "labels" / split).mkdir(parents=True, exist_ok=True)
            (folder / f"{Path(path).stem}.txt").write_text("".join(lines), "ascii")
    folders = {each.item.row.split: f"images/{each.item.row.split}" for each in pictures}
    settings = {**folders, "names": dict(enumerate(classes))}
    (copier.root / "data.yaml").write_text(yaml.safe_dump(settings), "ascii")
