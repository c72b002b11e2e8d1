"""How often the CPU's 8-bit runtime and the GPU's half-precision one give the same label.

    python benchmarks/runtimes.py TEST [DEVICE]

TEST holds <domain>/<class>/<image>. Each runtime embeds five examples of every class and eight
other images of each, and labels those. DEVICE is cuda or mps. With cpu the GPU's code runs in
float32, as processors are very slow at half precision.
"""

import sys
from pathlib import Path

import numpy as np

from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.runtimes.cpu import CpuRuntime, prepared_graph
from fsl_desktop.embedding.runtimes.gpu import GpuRuntime
from fsl_desktop.media.class_layout import class_folders
from fsl_desktop.media.decode import decode
from fsl_desktop.methods.adaptive.classifier import AdaptiveLearner
from fsl_desktop.methods.base import Task
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.support.progress import SILENT

SHOTS, OTHERS = 5, 8


def guesses(matrix, labels, taught, prior):
    examples, folder = Embeddings(matrix[taught]), Embeddings(matrix[~taught])
    return AdaptiveLearner(prior).guess(Task.of(examples, labels[taught], folder), folder)


def main(root, device="cuda"):
    backbone = backbones.resolve()
    runtimes = (
        CpuRuntime(prepared_graph(backbone, None, SILENT)),
        GpuRuntime.load(backbone, device, None, SILENT),
    )
    if device == "cpu":
        runtimes[1]._network.float()
    agreed = []
    for name in class_folders(root):
        classes = [paths[: SHOTS + OTHERS] for paths in class_folders(root / name).values()]
        images = (decode(path, backbone.size).image for each in classes for path in each)
        pixels = np.stack([*map(backbone.frame, images)])
        labels = np.repeat(np.arange(len(classes)), [len(each) for each in classes])
        taught = np.concatenate([np.arange(len(each)) < SHOTS for each in classes])
        one, other = (
            guesses(each.embed(pixels).astype(np.float16), labels, taught, backbone.prior)
            for each in runtimes
        )
        agreed.extend(one == other)
        print(f"{name:16}{100 * np.mean(one == other):6.1f}", flush=True)
    print(f"{'all':16}{100 * np.mean(agreed):6.1f} of {len(agreed)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
