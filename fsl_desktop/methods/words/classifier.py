"""A classifier that joins what the classes' names say to what their examples show.

The folder's images that fit a class most surely stand in for the examples that it lacks.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fsl_desktop.methods.base import Classifier, LeftOut, Prior, Scores, Task
from fsl_desktop.methods.space import Space
from fsl_desktop.methods.words.names import MATCH, Names, earned
from fsl_desktop.support.arrays import Array, ids, softmax

_MOST_STAND_INS, _MOST_BESIDE_EXAMPLES = 4, 2  # a class
_ENOUGH_EXAMPLES = 8
_FAMILIAR = 2.0  # the log odds, against a class with no picture, of looking like a taught one
_LOGITS_A_NOVELTY = 6.0
_STRANGE = 1.0  # the novelty past which an image stands in for no taught class
_ROUGH = 0.45  # the sharpness from names alone, since stand-ins only repeat what the names said

FitVisual = Callable[[Task], Classifier]


class Visual(NamedTuple):
    """A classifier for those of the classes that have pictures."""

    classifier: Classifier
    columns: Array


@dataclass(frozen=True)
class WordsClassifier:
    names: Names
    visuals: tuple[Visual, ...]  # whose answers are averaged; the first judges novelty
    is_taught: Array
    space: Space
    prototypes: list[tuple[int, Array]]
    left_out: LeftOut | None = None

    def score(self, embeddings: Array) -> Scores:
        logits, novelty = self.names.evidence(embeddings), None
        for classifier, columns in self.visuals:
            scores = classifier.score(embeddings)
            novelty = scores.novelty if novelty is None else novelty
            shown = np.log(scores.probabilities + 1e-9)
            if len(columns) < len(self.is_taught):
                shown += _FAMILIAR * (1 - scores.novelty).clip(-1, 1)[:, None]
            logits[:, columns] += shown / len(self.visuals)
        best = logits.argmax(1)
        fit = self.names.logits(embeddings)[np.arange(len(best)), best]
        by_name = 1 + (MATCH - fit) / _LOGITS_A_NOVELTY
        if novelty is not None and len(self.is_taught) > 1:
            by_name = np.minimum(by_name, novelty)
        sharpness = np.where(self.is_taught[best], 1, _ROUGH).astype(np.float32)[:, None]
        return Scores(
            softmax(sharpness * logits),
            by_name if novelty is None else np.where(self.is_taught[best], novelty, by_name),
        )


def fit(task: Task, prior: Prior, fit_visual: FitVisual, tops_up: bool) -> WordsClassifier:
    """`tops_up` gives stand-ins to classes with few examples too."""
    counts = np.bincount(task.labels, minlength=task.class_count)
    taught = _visual(task, fit_visual)
    guesses, sureness = ids(), np.zeros(0)
    if taught and len(task.folder):
        shares = taught.classifier.score(task.folder).probabilities
        guesses, sureness = taught.columns[shares.argmax(1)], shares.max(1)
    names = earned(task, prior.dimensions, guesses, sureness)
    centre = task.folder[:, : prior.dimensions].sum(0, np.float32) / max(1, len(task.folder))
    fitted = WordsClassifier(names, (), counts > 0, prior.space(centre), [])
    if taught:
        own = taught.classifier
        prototypes = [(int(taught.columns[c]), members) for c, members in own.prototypes]
        left_out = _left_out(task, taught, names)
        fitted = WordsClassifier(names, (taught,), counts > 0, own.space, prototypes, left_out)
    wanted = np.where(
        counts, _MOST_BESIDE_EXAMPLES * tops_up * (counts < _ENOUGH_EXAMPLES), _MOST_STAND_INS
    )
    if not (len(task.folder) and wanted.any() and task.class_count > 1):
        return fitted
    larger = _with_stand_ins(task, fitted, wanted)
    if len(larger.labels) == len(task.labels) or not (both := _visual(larger, fit_visual)):
        return fitted
    is_same = taught and len(taught.columns) == len(both.columns)
    return replace(fitted, visuals=(*fitted.visuals, both) if is_same else (both,))


def _visual(task: Task, fit_visual: FitVisual) -> Visual | None:
    columns, labels = np.unique(task.labels, return_inverse=True)
    if not len(columns):
        return None
    background = columns.tolist().index(task.background) if task.background in columns else None
    return Visual(
        fit_visual(replace(task, labels=labels, background=background, texts=None)), columns
    )


def _left_out(task: Task, taught: Visual, names: Names) -> LeftOut | None:
    if not (own := taught.classifier.left_out):
        return None
    logits = names.evidence(task.examples[own.examples])
    logits[:, taught.columns] += np.log(own.probabilities + 1e-9) + _FAMILIAR / 2
    return own._replace(probabilities=softmax(logits))


def _with_stand_ins(task: Task, fitted: WordsClassifier, wanted: Array) -> Task:
    probabilities, novelty = fitted.score(task.folder)
    best, doubt, chosen = probabilities.argmax(1), np.sort(probabilities, 1)[:, :-1].sum(1), []
    for column, most in enumerate(wanted.tolist()):
        is_taught = fitted.is_taught[column]
        members = np.flatnonzero(
            (best == column) & (novelty <= (_STRANGE if is_taught else np.inf))
        )
        count = min(most, (len(members) + (not is_taught)) // 2)
        chosen += members[np.argsort(doubt[members], kind="stable")][:count].tolist()
    return replace(
        task,
        examples=np.concatenate([task.examples, task.folder[chosen]]),
        labels=np.concatenate([task.labels, best[chosen]]),
        unbiased=np.zeros(len(task.labels) + len(chosen), bool),
        bursts=np.pad(task.bursts, (0, len(chosen))),
    )
