"""Fit the weights of `review/estimate.py`, and try them on domains that were left out.

python benchmarks/estimate_weights.py TRAIN

The head is untrained, since the shipped one has seen these pictures. Tasks start from a few
examples a class and go on by suggested answers, or start from examples that are much alike.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.special import expit

from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.embedder import embed_files
from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.media.class_layout import class_folders
from fsl_desktop.methods.adaptive.classifier import AdaptiveLearner
from fsl_desktop.methods.base import Task
from fsl_desktop.review import estimate
from fsl_desktop.review.suggest import suggest
from fsl_desktop.support.progress import SILENT

BACKBONE = backbones.resolve().untrained
TASKS, MOST_CLASSES = 14, 20


def observe(rows, labels, examples, folder, found):
    """Adds the task's signs and true share to `found`, and returns what to ask about next."""
    fit = AdaptiveLearner(BACKBONE.prior).fit(
        Task.of(rows[examples], labels[examples], rows[folder])
    )
    (shares, novelty), points = fit.score(rows[folder]), fit.space.points(rows.matrix[folder])
    guesses, known, ranked = shares.argmax(1), novelty <= 1, np.sort(shares, 1)
    if known.sum() >= 10:
        agreement = estimate.neighbour_agreement(points, guesses, known)
        evidence = estimate.Evidence(agreement, len(examples) / shares.shape[1])
        right = (guesses == labels[folder])[known].mean()
        found.append((ranked[known, -1], 1 - known.mean(), evidence, right))
    scores = {"margin": ranked[:, -1] - ranked[:, -2], "novelty": novelty}
    return suggest(2 * shares.shape[1], scores, 1, np.zeros(len(folder), bool), points.__getitem__)


def tasks_of(domain, rng):
    classes = sorted(class_folders(domain).values(), key=len, reverse=True)[:MOST_CLASSES]
    paths, found = [path for each in classes for path in each], []
    rows = embed_files(BACKBONE, Hardware(), paths, SILENT)[1]
    every = np.repeat(np.arange(len(classes)), list(map(len, classes)))
    token = rows.view("token 3").astype(np.float32)
    for shots in rng.choice([1, 2, 2, 2, 5], TASKS):
        chosen = rng.permutation(len(classes))[: rng.choice([3, 6, 10, 20, 20])]
        labels, examples, alike, folder = np.full(len(every), -1), [], [], []
        for label, share in enumerate(np.geomspace(1, rng.choice([0.1, 0.4]), len(chosen))):
            members = rng.permutation(np.flatnonzero(every == chosen[label]))
            labels[members] = label
            examples += list(members[:shots])
            folder += list(members[shots:][: max(2, int((len(members) - shots) * share))])
            gaps = np.linalg.norm(token[members] - token[members[0]], axis=1)
            alike += list(members[gaps.argsort()[:5]])
        observe(rows, labels, alike, np.setdiff1d(examples + folder, alike), found)
        for _ in range(4):
            if len(folder) > 10:
                asked = observe(rows, labels, examples, folder, found)
                examples, folder = np.r_[examples, np.take(folder, asked)], np.delete(folder, asked)
    return found


def fitted(tasks):
    """Logistic regression, by Newton's method."""
    signs = np.array([estimate.signs(*task[:3]) for task in tasks])
    truth, weights = np.array([task[3] for task in tasks]), np.zeros(signs.shape[1])
    for _ in range(20):
        said = expit(signs @ weights)
        weights += np.linalg.solve(signs.T * said * (1 - said) @ signs, signs.T @ (truth - said))
    return weights


def main(root):
    rng = np.random.default_rng(0)
    domains = {domain.name: tasks_of(domain, rng) for domain in sorted(root.iterdir())}
    for name, tasks in domains.items():
        estimate.WEIGHTS = fitted([t for other in domains if other != name for t in domains[other]])
        low, value, high = np.array([estimate.estimate(*task[:3])[:3] for task in tasks]).T
        truth = np.array([task[3] for task in tasks])
        figures = np.abs(value - truth), (low <= truth) & (truth <= high), high - low
        print("{:16} error {:.1%}, covered {:.1%}, width {:.1%}".format(name, *np.mean(figures, 1)))
    print("weights:", fitted([task for tasks in domains.values() for task in tasks]).round(2))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
