"""Telling a data set's masks from its pictures."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fsl_desktop.errors import UnreadableImage
from fsl_desktop.media.decode import decode

_WORD = r"(masks?|gt|ground[ _-]?truths?|seg(ment(ation)?)?s?|labels?|annotations?|trimaps?)"
_FOLDER = re.compile(rf"(.*[ _-])?{_WORD}([ _-].*|class|object)?")
_STEM = re.compile(rf".*[ _.-]{_WORD}([ _-]?\d\d?)?|{_WORD}[ _-].*")
_ENDING = re.compile(r"[ _.-]?[A-Za-z]+$")  # that it adds to its picture's name
_LOOKED_AT = 5
_FEW_COLOURS, _MOST_OF_IT = 8, 0.95


def masks_among(root: Path, paths: Sequence[str]) -> set[str]:
    """A mask is named like one and, unlike the rest, looks like one: a class may be so named."""
    photos = {path.rpartition(".")[0] for path in paths if path.lower().endswith((".jpg", ".jpeg"))}
    stems = {path.rpartition(".")[0] for path in paths}
    suspects = defaultdict[str, list[str]](list)  # by the reason; "" for the rest
    for path in paths:
        suspects[_reason(path, photos, stems)].append(path)
    pictures = suspects.pop("", [])
    found = [group for group in suspects.values() if _look_like_masks(root, group)]
    if found and len(found) == len(suspects) and (not pictures or _look_like_masks(root, pictures)):
        # Line drawings look like masks too. Then only a folder that can be nothing else counts.
        found = [group for reason, group in suspects.items() if pictures and "truth" in reason]
    return {path for group in found for path in group}


def _reason(path: str, photos: set[str], stems: set[str]) -> str:
    bare, _, suffix = path.rpartition(".")
    *folders, stem = bare.casefold().split("/")
    if named := next(filter(_FOLDER.fullmatch, folders), None):
        return f"in {named}"
    if _STEM.fullmatch(stem):
        return "by its name"
    if (found := _ENDING.search(bare)) and bare[: found.start()] in stems:
        return f"ending in {found[0]}"
    return "beside a photo" * (bare in photos and suffix.lower() in ("png", "bmp", "gif", "tif"))


def _look_like_masks(root: Path, paths: list[str]) -> bool:
    sample = paths[:: -(-len(paths) // _LOOKED_AT)]
    return 2 * sum(_looks_like_a_mask(root / path) for path in sample) > len(sample)


def _looks_like_a_mask(path: Path) -> bool:
    """It has a few flat colours, which are grey, lie on black, or are just two."""
    try:
        image = decode(path).image
    except UnreadableImage:
        return False
    pixels = np.asarray(image)[:: 1 + image.height // 256, :: 1 + image.width // 256]
    if path.suffix.lower() in (".jpg", ".jpeg"):  # whose edges ring
        pixels = np.where(pixels < 16, 0, np.where(pixels > 239, 255, pixels))
    colours, counts = np.unique(pixels @ [1 << 16, 1 << 8, 1], return_counts=True)
    is_flat = np.sort(counts)[-_FEW_COLOURS:].sum() >= _MOST_OF_IT * counts.sum()
    is_grey = (pixels == pixels[..., :1]).all()
    return bool(
        is_flat and (is_grey or len(colours) == 2 or counts[colours == 0].sum() > counts.sum() / 4)
    )
