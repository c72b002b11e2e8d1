"""How many mirrored, turned and cropped copies are found, and how many other pairs.

python benchmarks/copies.py DOMAIN...

A copy of each kind is made of 20 pictures of each folder, and saved as a JPEG file.
"""

import io
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from fsl_desktop.media.decode import decode
from fsl_desktop.media.find import images_under
from fsl_desktop.media.signature import signature
from fsl_desktop.review.altered_copies import altered_copies

EACH = 20


def cropped(image, *shares):
    left, top, right, bottom = np.multiply(shares, image.size * 2)
    return image.crop((left, top, image.width - right, image.height - bottom))


KINDS = {
    "mirrored": ImageOps.mirror,
    "turned": lambda image: image.rotate(90, expand=True),
    "5% off each edge": lambda image: cropped(image, 0.05, 0.05, 0.05, 0.05),
    "10% off each edge": lambda image: cropped(image, 0.1, 0.1, 0.1, 0.1),
    "15% off two edges": lambda image: cropped(image, 0.15, 0, 0, 0.15),
    "tilted by 5°": lambda image: image.rotate(5, Image.Resampling.BICUBIC),
    "mirrored, cropped, brighter": lambda image: ImageEnhance.Brightness(
        ImageOps.mirror(cropped(image, 0.03, 0.08, 0.06, 0.02))
    ).enhance(1.1),
}


def saved(image):
    image.save(buffer := io.BytesIO(), "JPEG", quality=80)
    return decode(buffer.getvalue()).image


def main():
    found, rng = Counter(), np.random.default_rng(0)
    for folder in map(Path, sys.argv[1:]):
        paths = images_under(folder)
        marks = [signature(decode(path).image) for path in paths]
        sources = rng.choice(len(paths), (len(KINDS), EACH), replace=len(paths) < EACH * len(KINDS))
        for change, chosen in zip(KINDS.values(), sources, strict=True):
            marks += [signature(saved(change(decode(paths[at]).image))) for at in chosen]
        started = time.perf_counter()
        pairs = np.sort(altered_copies(np.array(marks), lambda: None), 0).T
        seconds, origins = time.perf_counter() - started, np.r_[: len(paths), sources.ravel()]
        is_right = origins[pairs[:, 0]] == origins[pairs[:, 1]]
        copies = np.unique(pairs[is_right, 1]) - len(paths)
        found.update([*KINDS][at // EACH] for at in copies)
        others = {(paths[a], paths[b]) for a, b in pairs if b < len(paths)}
        print(f"{folder.name}: {len(copies)} copies, {len(others)} other pairs", end="")
        print(f" among {len(paths)} pictures, in {seconds:.1f} s")
        for one, other in sorted(others)[:6]:
            print(f"  {one}  {other}")
    for kind in KINDS:
        print(f"{kind}: {found[kind] / EACH / len(sys.argv[1:]):.0%}")


if __name__ == "__main__":
    main()
