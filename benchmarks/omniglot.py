"""The papers' Omniglot table for every method, and what one wrong label does.

    python benchmarks/omniglot.py TEST [BACKBONE [METHOD...]]

TEST is the tree that omniglot_trees.py writes. The figures are those of `fsl-desktop evaluate`,
but the drawings are embedded once for all of them.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.combination import Combination
from fsl_desktop.embedding.embedder import embed_files
from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.media.class_layout import class_folders
from fsl_desktop.methods.base import Learner, Task
from fsl_desktop.methods.catalogue import DEFAULT, METHODS
from fsl_desktop.support.progress import SILENT
from fsl_desktop.training.evaluate import Protocol, evaluate

TABLE = [Protocol(ways, shots) for ways in (5, 20) for shots in (1, 5)]
MISLED = ("prototypical", "matching")


@dataclass
class Misled:
    """Is told that the first example is of the second class."""

    learner: Learner

    def guess(self, task, queries):
        return self.learner.guess(Task.of(task.examples, np.r_[1, task.labels[1:]]), queries)


def main(test, name="conv4-omniglot", *methods):
    backbone, classes = backbones.resolve(name), list(class_folders(Path(test)).values())
    readable, embeddings = embed_files(
        backbone, Hardware(), [p for c in classes for p in c], SILENT
    )
    labels = np.repeat(np.arange(len(classes)), [len(paths) for paths in classes])[readable]

    def row(title, learner, protocols):
        results = (evaluate(learner, embeddings, labels, each) for each in protocols)
        print(f"{title:34}", *(f"{a:6.2f} ±{ci:.2f}" for a, ci in results), flush=True)

    print("5-way 1-shot, 5-way 5-shot, 20-way 1-shot, 20-way 5-shot")
    for method in methods or reversed(METHODS):
        few = [each._replace(episodes=200) for each in TABLE]  # the default is slow to fit
        row(method, Combination(backbone, method).learner(), few if method == DEFAULT else TABLE)
    for method in () if methods else MISLED:
        row(
            f"{method}, one wrong label",
            Misled(Combination(backbone, method).learner()),
            TABLE[1::2],
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
