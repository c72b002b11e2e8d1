"""The default model, the close look and objects on a GPU, beside the CPU.

python benchmarks/devices.py DOMAIN DEVICE [IMAGES]

DOMAIN holds <class>/<image>. Three of its classes are taught from two examples, and IMAGES more of
each are labelled. Objects are found on drawn trays. The rates include decoding, in an empty cache.
"""

import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from fsl_desktop import Finder, Labeler
from fsl_desktop.media.class_layout import class_folders
from fsl_desktop.support.paths import cache_folder

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import trays

CLASSES, EXAMPLES = 3, 2


def answers(model, paths):
    started = time.perf_counter()
    return model.predict(paths), f"{len(paths) / (time.perf_counter() - started):.2f}"


def compare_labels(classes, devices, look, count):
    examples = {name: paths[:EXAMPLES] for name, paths in classes}
    others = [path for _, paths in classes for path in paths[EXAMPLES:][:count]]
    labelers = (Labeler(look=look, device=device).fit(examples) for device in devices)
    said, rates = zip(*(answers(each, others) for each in labelers), strict=True)
    same = sum(one.label == other.label for one, other in zip(*said, strict=True))
    gaps = np.abs(np.subtract(*([[*e.probabilities.values()] for e in own] for own in said))).max(1)
    print(
        f"{look} look: the same label for {same} of {len(others)}, probabilities",
        f"{gaps.mean():.3f} apart and at most {gaps.max():.3f}; images/s {' and '.join(rates)}",
        flush=True,
    )


def compare_objects(folder, devices):
    first, *others = truth = trays.trays(folder, 3)
    finders = (Finder(device=each).fit({first: truth[first]}, complete=True) for each in devices)
    found, rates = zip(*(answers(each, others) for each in finders), strict=True)
    same = sum(trays.are_found(one.boxes, other.boxes) for one, other in zip(*found, strict=True))
    counts = " and ".join(str(sum(len(each.boxes) for each in own)) for own in found)
    print(
        f"objects: the same in {same} of {len(others)} pictures, {counts} in all;",
        f"images/s {' and '.join(rates)}",
    )


def main(domain, device, count=100):
    classes, devices = [*class_folders(Path(domain)).items()][:CLASSES], (device, "cpu")
    with tempfile.TemporaryDirectory() as scratch:
        if (prepared := cache_folder() / "models.sqlite").exists():
            shutil.copy(prepared, scratch)
        os.environ["FSL_DESKTOP_CACHE"] = scratch
        for look in ("auto", "close"):
            compare_labels(classes, devices, look, int(count))
        compare_objects(Path(scratch, "trays"), devices)


if __name__ == "__main__":
    main(*sys.argv[1:])
