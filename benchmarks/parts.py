"""What each part of a classifier earns: the points that are lost when it is taken out.

    python benchmarks/parts.py default | close | words FOLDER...
    python benchmarks/parts.py several TABLE.csv

Each FOLDER holds <class>/<image>. For `close`, one class is called "good" or "empty". For `words`,
the folders' names are the words. TABLE has the columns file and labels, the labels joined by "|".
"""

import csv
import sys
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
from domains import Domain
from scipy.stats import mannwhitneyu

from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.combination import Combination
from fsl_desktop.embedding.embedder import embed_files
from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.embedding.text import TextEncoder
from fsl_desktop.methods.adaptive.metric import fit_prototypes
from fsl_desktop.methods.base import Task
from fsl_desktop.methods.label_policy import SEVERAL_LABELS
from fsl_desktop.methods.words.text_view import prompts
from fsl_desktop.project.classes import class_text
from fsl_desktop.support.arrays import one_hot, unit
from fsl_desktop.support.progress import SILENT

TASKS = 10
FULL = backbones.resolve()


def without_noise(points, labels, prior, *rest):
    return fit_prototypes(points, labels, replace(prior, noise_share=0), *rest)


# By classifier and part: the name under `fsl_desktop.methods`, and what takes it out.
PARTS = {
    "default": {
        "the gate": ("adaptive.classifier.gated_weights", lambda space, *_: space.weights),
        "likelihood steps": ("adaptive.classifier.adapted_weights", lambda e, *_: e.weights),
        "partial centring": ("adaptive.classifier.partly_centred", lambda centre, *_: centre),
        "centring on the folder": ("centre._FOLDER_PULL", 0),
        "but not on one class": ("centre._variety", lambda *_: 1),
        "a prototype's noise": ("adaptive.classifier.fit_prototypes", without_noise),
        "guesses": ("adaptive.classifier._FOLDER_FADE", (-3, -2, -1, 0)),
    },
    "close": {
        "agreement between examples": ("close.detector._AGREEMENT", 0),
        "guesses": ("close.fitting._FOLDER_ROUNDS", 0),
        "the whole picture's novelty": ("close.classifier._WHOLE_NOVELTY", 0),
    },
    "words": {
        "stand-ins for no examples": ("words.classifier._MOST_STAND_INS", 0),
        "stand-ins beside examples": ("words.classifier._MOST_BESIDE_EXAMPLES", 0),
    },
    "several": {
        "stretching the main axes": ("multi_label.stretching", lambda *_: lambda rows: rows),
        "guesses": ("multi_label._ENOUGH_EXAMPLES", 0),
    },
}


def embedded(chosen, paths):
    own, *tower = (
        embed_files(each, Hardware(), paths, SILENT)[1]
        for each in filter(None, (chosen.backbone, chosen.tower))
    )
    return own.beside(*tower) if tower else own


class OneLabel:
    def __init__(self, folder, chosen):
        self.domain, self.learner = Domain.read(folder), chosen.learner()
        self.name, self.labels = self.domain.name, self.domain.labels
        self.embeddings = embedded(chosen, self.domain.paths)

    def scores(self, examples, folder, classes=None, **more):
        """With only the examples of `classes`, if they are given."""
        has = one_hot(self.labels[examples], len(self.domain.classes))
        has = has if classes is None else has[:, classes]
        examples, has, rows = examples[has.any(1)], has[has.any(1)], self.embeddings
        task = Task(
            rows[examples], has, examples >= 0, 0 * examples, rows[folder], rows[:0], **more
        )
        return self.learner.fit(task).score(rows[folder])

    def right(self, shots, by_class=False, count=TASKS, **more):
        shares = []
        for examples, folder in self.domain.tasks(shots, count):
            truth = self.labels[folder]
            right = self.scores(examples, folder, **more).probabilities.argmax(1) == truth
            shares.append(
                (np.bincount(truth, right) / np.bincount(truth) if by_class else right).mean()
            )
        return np.mean(shares)

    def auroc(self, taught, **more):
        """How well novelty ranks the images of the other classes first."""
        shares = []
        for examples, folder in self.domain.tasks(5, TASKS // 2):
            novelty = self.scores(examples, folder, taught, **more).novelty
            is_known = np.isin(self.labels[folder], taught)
            wins = mannwhitneyu(novelty[~is_known], novelty[is_known]).statistic
            shares.append(wins / is_known.sum() / (~is_known).sum())
        return np.mean(shares)


class Default(OneLabel):
    def __init__(self, folder):
        super().__init__(folder, Combination(FULL))

    def figures(self):
        return {
            "1 example": self.right(1, count=2 * TASKS),
            "5 examples": self.right(5),
            "10 and 2 examples": self.right((10, 2, 2, 2), by_class=True),
            "AUROC": self.auroc(np.arange(max(1, 2 * len(self.domain.classes) // 3))),
        }


class Close(OneLabel):
    def __init__(self, folder):
        super().__init__(folder, Combination(FULL.closer()))

    def figures(self):
        [plain] = [at for at, name in enumerate(self.domain.classes) if name in ("good", "empty")]
        recall = self.right(5, by_class=True, background=plain)
        return {"5 examples": recall, "AUROC": self.auroc([plain], background=0)}


class Words(OneLabel):
    def __init__(self, folder):
        super().__init__(folder, Combination(FULL, has_words=True, is_automatic=True))
        encoder = TextEncoder(None)
        phrases = (prompts(class_text(name, "")) for name in self.domain.classes)
        self.texts = unit(np.array([encoder.embed(e, SILENT).mean(0) for e in phrases]))

    def figures(self):
        return {
            f"{shots} examples": self.right(shots, count=40, texts=self.texts) for shots in (0, 1)
        }


class Several:
    def __init__(self, table):
        with open(table, newline="", encoding="utf-8-sig") as file:
            rows = [*csv.DictReader(file)]
        sets, paths = (
            [e["labels"].split("|") for e in rows],
            [Path(table).parent / e["file"] for e in rows],
        )
        self.has = np.array(
            [[name in each for name in sorted(set().union(*sets))] for each in sets]
        )
        self.name, self.embeddings = (
            Path(table).stem,
            embedded(Combination(FULL), paths),
        )

    def f1(self, shots):
        rng, rows, figures = np.random.default_rng(0), self.embeddings, []
        learner = Combination(FULL, policy=SEVERAL_LABELS).learner()
        for _ in range(TASKS):
            examples = np.unique([rng.permutation(np.flatnonzero(e))[:shots] for e in self.has.T])
            folder = np.setdiff1d(np.arange(len(rows)), examples)
            task = replace(
                Task.of(rows[examples], 0 * examples, rows[folder]), has=self.has[examples]
            )
            said, truth = learner.fit(task).score(rows[folder])[0] >= 0.5, self.has[folder]
            figures.append(2 * (said & truth).sum(0) / (said.sum(0) + truth.sum(0)))
        return np.mean(figures)

    def figures(self):
        return {f"F1, {shots} examples": self.f1(shots) for shots in (2, 5)}


def main(classifier, *sources):
    kind = {"default": Default, "close": Close, "words": Words, "several": Several}[classifier]
    trials = [kind(each) for each in sources]
    whole = [each.figures() for each in trials]
    for part, (name, stand_in) in PARTS[classifier].items():
        with mock.patch(f"fsl_desktop.methods.{name}", stand_in):
            reduced = [each.figures() for each in trials]
        print(part)
        for figure in whole[0]:
            earned = [100 * (a[figure] - b[figure]) for a, b in zip(whole, reduced, strict=True)]
            best = f"{max(earned):+.1f} ({trials[np.argmax(earned)].name})"
            print(f"  {figure:20} mean {np.mean(earned):+.1f}, at most {best}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:] or sys.exit(__doc__))
