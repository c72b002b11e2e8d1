"""Heads that have not seen a domain, for scoring it as a new kind of picture.

    python benchmarks/training_gain.py TRAIN OUT

TRAIN holds <domain>/<class>/<image>. Each half of the domains is left out in turn, and two files
are written to OUT for it: the head with only its gate trained, and after all its episodes. Score
a domain with `Labeler(backbone=FILE)` to see what the episodes add.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.model_files import fetch
from fsl_desktop.embedding.networks.network import build
from fsl_desktop.media.find import subfolders_of
from fsl_desktop.support.progress import SILENT
from fsl_desktop.training.pretrain.corpus import extract, plan
from fsl_desktop.training.pretrain.train_head import Recipe, Training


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


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
