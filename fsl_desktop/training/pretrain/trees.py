"""The images of class-per-folder trees, with a part held out for validation."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fsl_desktop.errors import FslError
from fsl_desktop.media.class_layout import class_folders
from fsl_desktop.support.arrays import Array
from fsl_desktop.training.sampling import by_class

MAX_A_CLASS = 100  # a pretrained trunk's tokens take about 0.8 MB an image, on disk
_MOST_SPARED = 200


class Item(NamedTuple):
    path: Path
    domain: int
    label: int
    held_out: bool  # for validation
    scene: int = 0  # 0 for the picture as it is, else which kind of scene is made from it
    background: Path | None = None


class Pool(NamedTuple):
    """The classes that one episode draws from."""

    classes: list[Array]
    is_scene: bool


def split(trees: Sequence[Path], rng: np.random.Generator) -> list[Item]:
    items = []
    for domain, tree in enumerate(trees):
        classes = [paths for paths in class_folders(tree).values() if len(paths) >= 4]
        if len(classes) < 2:
            raise FslError(f"{tree} needs at least two subfolders with four or more images each.")
        # Unseen classes are the truer test, where a tree has enough of them to spare.
        count = min(len(classes) // 6, _MOST_SPARED)
        spare = set(rng.permutation(len(classes))[:count]) if len(classes) >= 30 else None
        for label, paths in enumerate(classes):
            chosen = rng.permutation(len(paths))[:MAX_A_CLASS]
            for place, index in enumerate(chosen):
                held_out = label in spare if spare else place < max(2, len(chosen) // 5)
                items.append(Item(paths[index], domain, label, held_out))
    return items


def pools(items: Sequence[Item], held_out: bool, without: Iterable[int] = ()) -> list[Pool]:
    """One for each domain and kind of scene, of places in `items`."""
    members: dict[tuple[int, int], list[int]] = {}
    for index, item in enumerate(items):
        if item.held_out == held_out and item.domain not in without:
            members.setdefault((item.domain, item.scene), []).append(index)
    found = []
    for (_, scene), images in members.items():
        labels = np.array([items[index].label for index in images])
        classes = [each for each in by_class(labels, np.array(images)) if len(each) >= 2]
        if len(classes) >= 2:
            found.append(Pool(classes, scene > 0))
    if not found:
        raise FslError("Too few of the images can be read to train on.")
    return found
