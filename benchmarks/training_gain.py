"""What the episodes of DINOv2's head add, on domains that it has not seen.

    python benchmarks/training_gain.py TRAIN OUT

TRAIN holds <domain>/<class>/<image>. Each half of the domains is left out in turn. Two heads are
written to OUT and scored on that half: with only the gate trained, and after all the episodes.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from domains import Domain

from fsl_desktop import Labeler
from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.model_files import fetch
from fsl_desktop.embedding.networks.network import build
from fsl_desktop.media.find import subfolders_of
from fsl_desktop.support.progress import SILENT
from fsl_desktop.training.pretrain.corpus import extract, plan
from fsl_desktop.training.pretrain.train_head import Recipe, Training

CLASSES, IMAGES, TASKS = 10, 24, 20


def accuracy(labeler, whole, shots):
    kept = np.concatenate([np.flatnonzero(whole.labels == e)[:IMAGES] for e in range(CLASSES)])
    domain = Domain("", whole.classes[:CLASSES], whole.paths[kept], whole.labels[kept])
    return 100 * np.mean([domain.share_right(labeler, *e) for e in domain.tasks(shots, TASKS)])


def score(head, folders):
    labeler = Labeler(backbone=head)
    for domain in map(Domain.read, folders):
        one, five = (accuracy(labeler, domain, shots) for shots in (1, 5))
        print(f"{head.stem} on {domain.name}: {one:.1f} from one example, {five:.1f} from five")


def main(train, out):
    names, start = subfolders_of(train), backbones.resolve().untrained
    trunk = build(start, fetch(start.base, None, SILENT)).trunk
    items = plan([train / name for name in names], np.random.default_rng(0))
    with tempfile.TemporaryDirectory() as scratch:
        corpus = extract(items, trunk, start, "cpu", Path(scratch), SILENT)
        for half in (0, 1):
            print(f"half {half} leaves out", *names[half::2], flush=True)
            training = Training(corpus, start, Recipe(), "cpu", range(half, len(names), 2))
            (out / f"{half}-gate.safetensors").write_bytes(training.start().trained)
            (out / f"{half}.safetensors").write_bytes(training.run(SILENT, print).trained)
            for stage in (f"{half}-gate", half):
                score(out / f"{stage}.safetensors", [train / name for name in names[half::2]])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
