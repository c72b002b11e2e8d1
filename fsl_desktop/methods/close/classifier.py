"""The close look's classifier: a patch detector for each class, beside the whole picture's answer.

Left-out examples say how much each of the two counts, so that patches do no harm where the subject
fills the picture.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter, grey_closing
from scipy.special import log_softmax

from fsl_desktop.methods import folds
from fsl_desktop.methods.base import Classifier, LeftOut, Scores, Task
from fsl_desktop.methods.close.detector import Detector, DetectorTraining, Pictures, whitening
from fsl_desktop.methods.close.oddness import Oddness
from fsl_desktop.methods.close.segments import Segments
from fsl_desktop.methods.space import Space
from fsl_desktop.support.arrays import Array, chunks, softmax

_MOST_EXAMPLES, _MOST_NEGATIVES, _MOST_BACKGROUND = 24, 30, 100  # for one detector
_MOST_IN_ALL = 600
_WHITENED, _GUESSED = 80, 200  # of the folder's images
_FOLDS, _FOLDER_ROUNDS = 5, 2
# The weights of the patches and of the whole picture, and how likely each pair is beforehand.
_MIXTURES = np.array([(0.01, 1), (0.15, 0.9), (0.4, 0.65), (0.7, 0.4), (0.9, 0.25)])
_USUAL_ODDS = np.log([0.9, 0.04, 0.03, 0.02, 0.01])
_SMALL_SUBJECT_ODDS = np.log([0.02, 0.03, 0.1, 0.35, 0.5])
_WHOLE_NOVELTY = 0.04  # its share, where the background is the only class
_RIVALRY = 0.7
_SURE = np.log(0.8)  # no credit past this, or a mixture would win just by being sharper
_SMOOTHED = 0.1  # just enough to put the peak in the middle of a segment
_WIDEST_GAP, _GAP_SHARE = 5, 0.98  # in patches; and of the heat around the gap
Check = Callable[[], None]


@dataclass(frozen=True)
class CloseClassifier:
    whole: Classifier
    width: int
    centre: Array
    detectors: dict[int, Detector]  # by column; the background has none
    background: int | None
    oddness: Oddness | None
    mixture: Array  # the weights of the patches and of the whole picture
    left_out: LeftOut | None = None

    @property
    def space(self) -> Space:
        return self.whole.space

    @property
    def prototypes(self) -> list[tuple[int, Array]]:
        return self.whole.prototypes

    def score(self, embeddings: Array) -> Scores:
        parts = [self._score(embeddings[part]) for part in chunks(max(1, len(embeddings)), 32)]
        return Scores(*map(np.concatenate, zip(*parts, strict=True)))

    def heat(self, embedding: Array, column: int | None = None) -> Array:
        """(rows, columns): how much each patch speaks for a class, by default the best one.

        It is about 0 on the background and 1 on a usual subject. The background's own map shows
        what speaks against it, and so does that of an unknown thing on the background.
        """
        rows = embedding[None]
        segments = Segments.behind(rows, self.width)
        pictures, scores = _pictures(segments, self.centre), self.score(rows)
        column = int(scores.probabilities.argmax()) if column is None else column
        if column in self.detectors:
            values = self.detectors[column].heat(pictures)
        elif self.oddness and (scores.novelty[0] > 1 or not self.detectors):
            values = self.oddness.novelty(self.oddness.values(pictures)) - 0.5
        else:
            values = np.max([each.heat(pictures) for each in self.detectors.values()], 0)
        heat = _filled(values[0, segments.members(0)].astype(np.float32))
        smooth: Array = heat + _SMOOTHED * (gaussian_filter(heat, 1) - heat)
        return smooth

    def _score(self, embeddings: Array) -> Scores:
        pictures = _pictures(Segments.behind(embeddings, self.width), self.centre)
        probabilities, novelty = self.whole.score(embeddings)
        if self.detectors:
            probabilities = self.mixed(pictures, probabilities)
        if self.oddness and self.background is not None:
            odd = self.oddness.novelty(self.oddness.scores(pictures))
            if not self.detectors:
                novelty = odd + _WHOLE_NOVELTY * (novelty - odd)
            else:  # something is there that no class claims
                is_empty = probabilities.argmax(1) == self.background
                novelty = np.where(is_empty, odd, novelty)
        return Scores(probabilities, novelty)

    def mixed(self, pictures: Pictures, whole: Array) -> Array:
        scores = {column: each.scores(pictures) for column, each in self.detectors.items()}
        return softmax(_mixed(self.mixture, _log_odds(self.detectors, scores, whole), whole))


def fit(
    task: Task, whole: Classifier, width: int, check: Check, mixture: Array | None = None
) -> CloseClassifier:
    """`whole` was fitted to the same task's views. After a quick refit, give the last `mixture`."""
    chosen = _chosen(task)
    segments = Segments.behind(
        np.concatenate([task.examples[chosen], task.folder[:_GUESSED]]), width
    )
    centre = segments.mean
    pictures, labels = _pictures(segments, centre), task.labels[chosen]
    examples, folder = pictures[: len(chosen)], pictures[len(chosen) :]
    groups = _groups(task, whole)[chosen]
    oddness = None
    if task.background is not None or task.class_count == 1:
        own = labels == (task.background or 0)
        masks = folds.folds(labels[own], groups[own], _FOLDS if own.sum() <= 12 else 2)
        oddness = Oddness.fit(examples[own], masks, folder[:_WHITENED])
    fitted = CloseClassifier(
        whole, width, centre, {}, task.background, oddness, _MIXTURES[0], whole.left_out
    )
    if task.class_count == 1:
        return fitted
    inverse = whitening(folder[:_WHITENED] if len(folder) >= _WHITENED else pictures[-_WHITENED:])
    trainings = dict(_trainings(task, chosen, segments, examples, inverse, check))
    tested = _left_out_scores(trainings, examples, labels, groups, check)
    detectors = {}
    for column, (members, training) in trainings.items():
        scores = tested[column][members]
        everything = np.ones(len(members), bool)
        detectors[column] = training.scaled(training.fit(everything), scores[~np.isnan(scores)])
    fitted = replace(fitted, detectors=detectors)
    if mixture is None:
        fitted = _with_mixture(fitted, task, chosen, tested)
    else:
        fitted = replace(fitted, mixture=mixture)
    if len(folder):
        shares = whole.score(task.folder[:_GUESSED]).probabilities
        for _ in range(_FOLDER_ROUNDS):
            beliefs, moved = fitted.mixed(folder, shares), {}
            for column, (_, training) in trainings.items():
                check()
                has = beliefs[:, column]
                lacks = 1 - has if task.background is None else beliefs[:, task.background]
                last = fitted.detectors[column]
                moved[column] = training.with_folder(detectors[column], last, folder, has, lacks)
            fitted = replace(fitted, detectors=moved)
    return fitted


Trainings = dict[int, tuple[Array, DetectorTraining]]  # by column: its examples, and its training


def _filled(heat: Array) -> Array:
    """A detector may answer to a subject's rim, and its map would then be a ring around it."""
    side = _WIDEST_GAP
    closed = grey_closing(np.pad(heat, side, constant_values=heat.min()), side)
    return np.maximum(heat, _GAP_SHARE * closed[side:-side, side:-side])


def _pictures(segments: Segments, centre: Array) -> Pictures:
    return Pictures(segments.points(centre), segments.sizes)


def _chosen(task: Task) -> Array:
    """The examples that teach: the marked ones, and then the newest."""
    each = max(3, min(_MOST_EXAMPLES, _MOST_IN_ALL // task.class_count))
    order = np.lexsort((-np.arange(len(task.labels)), ~task.is_marked))
    return np.concatenate(
        [
            order[task.labels[order] == c][: _MOST_BACKGROUND if c == task.background else each]
            for c in range(task.class_count)
        ]
    )


def _groups(task: Task, whole: Classifier) -> Array:
    """Examples that are left out together: the frames of a take, and exact copies."""
    views = task.examples[:, : len(whole.space.centre)]
    same = np.unique(views[:, :64], axis=0, return_inverse=True)[1].ravel()
    return np.where(task.bursts > 0, -task.bursts, same)


def _trainings(
    task: Task, chosen: Array, segments: Segments, examples: Pictures, inverse: Array, check: Check
) -> Iterator[tuple[int, tuple[Array, DetectorTraining]]]:
    labels, is_marked, sizes = task.labels[chosen], task.is_marked[chosen], examples.sizes.copy()
    for place in np.flatnonzero(is_marked).tolist():
        sizes[place] = segments.sizes_within(place, task.places[chosen[place]])
    for column in sorted(set(range(task.class_count)) - {task.background}):
        check()
        members = np.flatnonzero(labels == column)
        others = np.flatnonzero(
            labels != column if task.background is None else labels == task.background
        )
        others = others[:: 1 + (len(others) - 1) // _MOST_NEGATIVES]
        own = Pictures(examples.points[members], sizes[members])
        yield (
            column,
            (members, DetectorTraining(own, is_marked[members], examples[others], inverse)),
        )


def _left_out_scores(
    trainings: Trainings, examples: Pictures, labels: Array, groups: Array, check: Check
) -> dict[int, Array]:
    """By column, each example's score by a detector without it. NaN if it cannot be left out."""
    scores = {column: np.full(len(labels), np.nan) for column in trainings}
    for out in folds.folds(labels, groups, _FOLDS):
        tested = examples[out]
        for column, (members, training) in trainings.items():
            check()
            scores[column][out] = training.fit(~out[members]).scores(tested)
    return scores


def _log_odds(detectors: dict[int, Detector], scores: dict[int, Array], like: Array) -> Array:
    odds = np.zeros_like(like)
    for column, detector in detectors.items():
        odds[:, column] = detector.log_odds(scores[column])
    if len(detectors) < like.shape[1] and len(detectors) > 1:
        # Every detector fires on any subject. The surest says whether there is one, and the
        # scores, which share one scale, say which.
        raw = np.stack([scores[column] for column in detectors], 1)
        columns = list(detectors)
        odds[:, columns] = odds[:, columns].max(1, keepdims=True) + log_softmax(_RIVALRY * raw, 1)
    return odds


def _mixed(mixture: Array, odds: Array, whole: Array) -> Array:
    logits: Array = mixture[0] * odds + mixture[1] * np.log(whole + 1e-6)
    return logits.astype(np.float32)


def _with_mixture(
    fitted: CloseClassifier, task: Task, chosen: Array, tested: dict[int, Array]
) -> CloseClassifier:
    """The posterior mean of the mixtures, given how each does on the left-out examples."""
    # One example cannot say which of its odd places is the subject, unless it is marked.
    several = min(1, (np.bincount(task.labels)[list(fitted.detectors)].mean() - 1) / 2)
    smallness = 1 if task.places else several * (task.background is not None)
    beliefs = _USUAL_ODDS + smallness * (_SMALL_SUBJECT_ODDS - _USUAL_ODDS)
    left_out = fitted.whole.left_out
    assert left_out
    _, own, theirs = np.intersect1d(chosen, left_out.examples, return_indices=True)
    usable = ~np.isnan(next(iter(tested.values()))[own])
    own, theirs = own[usable], theirs[usable]
    whole, labels = left_out.probabilities[theirs], task.labels[chosen[own]]
    odds = _log_odds(fitted.detectors, {c: each[own] for c, each in tested.items()}, whole)
    fits = [
        log_softmax(_mixed(each, odds, whole), 1)[np.arange(len(own)), labels] for each in _MIXTURES
    ]
    mixture = softmax(beliefs + np.clip(fits, -6, _SURE).sum(1)) @ _MIXTURES
    shares = softmax(_mixed(mixture, odds, whole))
    return replace(
        fitted, mixture=mixture, left_out=LeftOut(chosen[own], shares, left_out.groups[theirs])
    )
