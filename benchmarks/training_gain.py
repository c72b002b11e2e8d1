"""What episodic training adds, with each scored domain left out of it.

    python benchmarks/training_gain.py TRAIN TEST

Both hold <domain>/<class>/<image>, with the same domains. Heads are trained with two domains left
out at a time. It also measures several prototypes a class, on classes merged from three.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.download import fetch
from fsl_desktop.embedding.networks.network import build
from fsl_desktop.media.class_layout import class_folders
from fsl_desktop.methods.adaptive import classifier as adaptive
from fsl_desktop.methods.adaptive import subclusters
from fsl_desktop.methods.base import Task
from fsl_desktop.support.progress import SILENT
from fsl_desktop.training.pretrain.corpus import extract, plan
from fsl_desktop.training.pretrain.train_head import Recipe, Training
from fsl_desktop.training.pretrain.trees import Item
from fsl_desktop.training.sampling import by_class

SHOTS = (1, 5, 10)
TASKS = 10


def tasks(labels, shots):
    """Examples of every class, and a folder in which classes differ in size by up to ten times."""
    rng = np.random.default_rng(shots)
    for _ in range(TASKS):
        classes = [rng.permutation(members) for members in by_class(labels)]
        shares = rng.permutation(np.geomspace(1, 0.1, len(classes)))
        rests = [members[shots:] for members in classes]
        folder = [r[: max(2, int(len(r) * share))] for r, share in zip(rests, shares, strict=True)]
        yield np.concatenate([members[:shots] for members in classes]), np.concatenate(folder)


def accuracy(embeddings, labels, prior, shots, merged=1):
    right = []
    for examples, folder in tasks(labels, shots):
        truth = labels % (-(-(labels.max() + 1) // merged))
        unbiased, bursts = np.ones(len(examples), bool), np.zeros(len(examples), int)
        task = Task(
            embeddings[examples],
            truth[examples],
            unbiased,
            bursts,
            embeddings[folder],
            embeddings[:0],
        )
        guesses = adaptive.fit(task, prior).score(embeddings[folder]).probabilities.argmax(1)
        right.append(np.mean(guesses == truth[folder]))
    return 100 * np.mean(right)


def with_one_prototype(*arguments):
    split, subclusters.split = subclusters.split, lambda points: np.zeros(len(points), int)
    try:
        return accuracy(*arguments)
    finally:
        subclusters.split = split


def measure(training_corpus, test_corpus, start, names):
    """Yields each domain's name, its left-out embeddings, labels and prior, and its figures."""
    domains, labels = np.array([(item.domain, item.label) for item in test_corpus.items]).T
    for first in range(0, len(names), 2):
        left_out = range(first, min(first + 2, len(names)))
        training = Training(training_corpus, Recipe(), "cpu", without=left_out)
        images = [np.flatnonzero(domains == domain) for domain in left_out]
        before = [training.embed(each, test_corpus).half().numpy() for each in images]
        prior = training.run(start, SILENT, lambda _: None).prior
        for domain, each, untrained in zip(left_out, images, before, strict=True):
            trained, truth = training.embed(each, test_corpus).half().numpy(), labels[each]
            figures = [accuracy(untrained, truth, start.prior, shots) for shots in SHOTS]
            figures += [accuracy(trained, truth, prior, shots) for shots in SHOTS]
            figures += [f(trained, truth, prior, 5, 3) for f in (with_one_prototype, accuracy)]
            yield names[domain], (trained, truth, prior), figures


def scored_items(root, names):
    return [
        Item(path, domain, label, held_out=True)
        for domain, name in enumerate(names)
        for label, paths in enumerate(class_folders(root / name).values())
        for path in paths
    ]


def main(train, test):
    names = list(class_folders(train))
    base = backbones.checkpoint(backbones.DEFAULT)
    start = backbones.Backbone(base, base.size)
    trunk = build(start, fetch(base, None, SILENT)).trunk
    items = (
        plan([train / name for name in names], np.random.default_rng(0)),
        scored_items(test, names),
    )
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        corpora = [
            extract(each, trunk, start.size, "cpu", Path(scratch), SILENT)
            for each, scratch in zip(items, (one, other), strict=True)
        ]
        print("untrained at", SHOTS, "| trained at", SHOTS, "| merged: one prototype, several")
        rows = []
        for name, _, figures in measure(*corpora, start, names):
            rows.append(figures)
            print(f"{name:16}", *(f"{value:6.1f}" for value in figures), flush=True)
        print(f"{'mean':16}", *(f"{value:6.1f}" for value in np.mean(rows, 0)))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
