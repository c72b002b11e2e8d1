"""A classifier that joins what the classes' names say to what their examples show.

The folder's images that fit a class most surely stand in for the examples that it lacks.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from array_api_compat import array_namespace

from fsl_desktop.methods.base import Classifier, Learner, LeftOut, Prior, Scores, Task
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.guessing import guess_weights
from fsl_desktop.methods.label_policy import LabelPolicy
from fsl_desktop.methods.novelty import novelty
from fsl_desktop.methods.words.names import MATCH, Names, earned
from fsl_desktop.support.arrays import Array, as_float32, constant, one_hot, place_of, softmax
from fsl_desktop.support.progress import Check

_MOST_STAND_INS, _MOST_BESIDE_EXAMPLES = 4, 2  # a class
_ENOUGH_EXAMPLES = 8
_FAMILIAR = 2.0  # the log odds, against a class with no picture, of looking like a taught one
_SURE_MATCH = -2.0  # the logit at which a name surely fits a picture
_ROUGH = 0.45  # the sharpness from names alone, since stand-ins only repeat what the names said

FitVisual = Callable[[Task], Classifier]


class Visual(NamedTuple):
    """A classifier for those of the classes that have pictures."""

    classifier: Classifier
    columns: Array

    def logits(
        self, probabilities: Array, familiarity: Array | float, policy: LabelPolicy, classes: int
    ) -> Array:
        """Over all the classes. `familiarity` is from -1 to 1: how well a picture fits its own."""
        own = policy.logits(probabilities)
        if len(self.columns) < classes and not policy.allows_several:
            own = own + _FAMILIAR * familiarity
        spread: Array = own @ constant(one_hot(self.columns, classes), own)
        return spread


@dataclass(frozen=True)
class WordsClassifier(Classifier):
    names: Names
    visuals: tuple[Visual, ...]  # whose answers are averaged; the first judges novelty
    is_taught: Array
    policy: LabelPolicy

    def needs_tower(self, embeddings: Embeddings) -> Array:
        return np.ones(len(embeddings), bool)

    def score(self, embeddings: Embeddings) -> Scores:
        xp, logits, by_look = (
            array_namespace(embeddings.matrix),
            self.names.evidence(embeddings),
            None,
        )
        for visual in self.visuals:
            scores = visual.classifier.score(embeddings)
            by_look = scores.novelty if by_look is None else by_look
            familiarity = xp.clip(1 - scores.novelty, -1.0, 1.0)[:, None]
            shown = visual.logits(
                scores.probabilities, familiarity, self.policy, len(self.is_taught)
            )
            logits = logits + shown / len(self.visuals)
        if self.policy.allows_several:
            return self.policy.scores(logits, logits[:, 0])
        is_best = as_float32(xp.argmax(logits, axis=1)[:, None] == xp.arange(len(self.is_taught)))
        is_taught = is_best @ constant(self.is_taught, logits) > 0
        by_name = novelty((is_best * self.names.logits(embeddings)).sum(1), _SURE_MATCH, MATCH)
        if by_look is not None and len(self.is_taught) > 1:
            by_name = xp.minimum(by_name, by_look)
        return Scores(
            softmax(xp.where(is_taught[:, None], logits, _ROUGH * logits)),
            by_name if by_look is None else xp.where(is_taught, by_look, by_name),
        )

    @property
    def has_heat_maps(self) -> bool:
        return any(each.classifier.has_heat_maps for each in self.visuals)

    def heat(self, embedding: Embeddings) -> Array:
        if not self.visuals:
            return super().heat(embedding)
        classifier, columns = self.visuals[0]
        heat = classifier.heat(embedding)
        spread: Array = constant(one_hot(columns, len(self.is_taught)).T, heat) @ heat
        return spread

    @property
    def unhelpful_names(self) -> Array:
        return np.flatnonzero(~self.names.helps)


@dataclass(frozen=True)
class WordsLearner(Learner):
    prior: Prior
    visual: Learner
    policy: LabelPolicy
    tops_up: bool  # whether classes with few examples get stand-ins too

    def fit(self, task: Task, check: Check = lambda: None) -> WordsClassifier:
        return self._fit(task, partial(self.visual.fit, check=check))

    def refit(self, task: Task, previous: Classifier | None) -> WordsClassifier:
        visuals = previous.visuals if isinstance(previous, WordsClassifier) else ()
        last = visuals[0].classifier if visuals else None
        return self._fit(task, partial(self.visual.refit, previous=last))

    def _fit(self, task: Task, fit_visual: FitVisual) -> WordsClassifier:
        counts, taught = task.has.sum(0), _visual(task, fit_visual)
        names = earned(task, self.policy)
        folder = task.folder.narrowed(self.prior.dimensions).matrix
        space = self.prior.space(folder.sum(0, np.float32) / max(1, len(folder)))
        fitted = WordsClassifier(names, (), counts > 0, self.policy, space=space)
        if taught:
            space, left_out = taught.classifier.space, _left_out(task, taught, fitted)
            fitted = replace(fitted, visuals=(taught,), space=space, left_out=left_out)
        beside = _MOST_BESIDE_EXAMPLES * self.tops_up * (counts < _ENOUGH_EXAMPLES)
        wanted = np.where(counts, beside, _MOST_STAND_INS)
        # A picture that stood in for one of several labels would deny the others.
        if not (len(task.folder) and wanted.any() and task.class_count > 1) or (
            self.policy.allows_several
        ):
            return fitted
        larger = _with_stand_ins(task, fitted, wanted)
        if len(larger.has) == len(task.has) or not (both := _visual(larger, fit_visual)):
            return fitted
        is_same = taught and len(taught.columns) == len(both.columns)
        return replace(fitted, visuals=(*fitted.visuals, both) if is_same else (both,))


def _visual(task: Task, fit_visual: FitVisual) -> Visual | None:
    if not len(columns := np.flatnonzero(task.has.any(0))):
        return None
    own = replace(task, has=task.has[:, columns], background=place_of(task.background, columns))
    return Visual(fit_visual(own), columns)


def _left_out(task: Task, taught: Visual, fitted: WordsClassifier) -> LeftOut | None:
    if not (own := taught.classifier.left_out):
        return None
    logits = fitted.names.evidence(task.examples[own.examples])
    logits += taught.logits(own.probabilities, 0.5, fitted.policy, task.class_count)
    return own._replace(probabilities=fitted.policy.probabilities(logits))


def _with_stand_ins(task: Task, fitted: WordsClassifier, wanted: Array) -> Task:
    probabilities, strangeness = fitted.score(task.folder)
    weights, chosen = guess_weights(probabilities), []
    for column, most in enumerate(wanted.tolist()):
        is_taught, own = fitted.is_taught[column], weights[:, column]
        members = np.flatnonzero((own > 0) & ~(is_taught & (strangeness > 1)))
        count = min(most, (len(members) + (not is_taught)) // 2)
        chosen += members[np.argsort(-own[members], kind="stable")][:count].tolist()
    return replace(
        task,
        examples=Embeddings.joined([task.examples, task.folder[chosen]]),
        has=np.concatenate([task.has, weights[chosen] > 0]),
        unbiased=np.zeros(len(task.has) + len(chosen), bool),
        takes=np.pad(task.takes, (0, len(chosen))),
    )
