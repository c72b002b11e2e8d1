"""Fitting the close look's classifier: its detectors, and how much they count."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_softmax

from fsl_desktop.methods import folds
from fsl_desktop.methods.base import Classifier, Learner, LeftOut, Task
from fsl_desktop.methods.close.classifier import (
    CloseClassifier,
    log_odds,
    mixed_logits,
    segments_of,
)
from fsl_desktop.methods.close.detector import Detector, DetectorTraining, Pictures, whitening
from fsl_desktop.methods.close.oddness import Oddness
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.guessing import guess_weights
from fsl_desktop.methods.segments import Segments
from fsl_desktop.support.arrays import Array, softmax
from fsl_desktop.support.progress import Check

_MOST_EXAMPLES, _MOST_NEGATIVES, _MOST_BACKGROUND = 24, 30, 100  # for one detector
_MOST_IN_ALL = 600
_WHITENED, _GUESSED = 80, 200  # of the folder's images
_FOLDS, _FOLDER_ROUNDS = 5, 2
# The weights of the patches and of the whole picture, and how likely each pair is beforehand.
_MIXTURES = np.array([(0.01, 1), (0.15, 0.9), (0.4, 0.65), (0.7, 0.4), (0.9, 0.25)])
_USUAL_ODDS = np.log([0.9, 0.04, 0.03, 0.02, 0.01])
_SMALL_TARGET_ODDS = np.log([0.02, 0.03, 0.1, 0.35, 0.5])
_SURE = np.log(0.8)  # no credit past this, or a mixture would win just by being sharper
Trainings = dict[int, tuple[Array, DetectorTraining]]  # by column: its examples, and its training


@dataclass(frozen=True)
class CloseLearner(Learner):
    whole: Learner  # of whole pictures

    def fit(self, task: Task, check: Check = lambda: None) -> CloseClassifier:
        return _fit(task, self.whole.fit(task, check), check)

    def refit(self, task: Task, previous: Classifier | None) -> CloseClassifier:
        if not isinstance(previous, CloseClassifier):
            return self.fit(task)
        return _refit(task, self.whole.refit(task, previous.whole), previous)


def _fit(
    task: Task, whole: Classifier, check: Check, mixture: Array | None = None
) -> CloseClassifier:
    """Where `whole` is a quick refit, give the last `mixture`."""
    chosen = _chosen(task)
    segments = _segments(task, chosen)
    centre = segments.means.mean(0, np.float32)
    pictures, labels = Pictures.of(segments, centre), task.labels[chosen]
    examples, folder = pictures[: len(chosen)], pictures[len(chosen) :]
    groups = _groups(task)[chosen]
    oddness = None
    if task.background is not None or task.class_count == 1:
        own = labels == (task.background or 0)
        masks = folds.folds(labels[own], groups[own], _FOLDS if own.sum() <= 12 else 2)
        oddness = Oddness.fit(examples[own], masks, folder[:_WHITENED])
    fitted = CloseClassifier(
        whole, centre, {}, task.background, oddness, _MIXTURES[0], space=whole.space
    )
    if task.class_count == 1:
        return replace(fitted, left_out=whole.left_out)
    inverse = whitening(folder[:_WHITENED] if len(folder) >= _WHITENED else pictures[-_WHITENED:])
    columns = [each for each in range(task.class_count) if each != task.background]
    trainings = dict(_trainings(task, chosen, columns, segments, examples, inverse, check))
    tested = _left_out_scores(trainings, examples, labels, groups, check)
    fitted = replace(
        fitted,
        detectors=_detectors(trainings, tested),
        inverse=inverse,
        checksums=_checksums(task, chosen),
    )
    if mixture is None:
        fitted = _with_mixture(fitted, task, chosen, tested)
    else:
        fitted = replace(fitted, mixture=mixture)
    return _with_folder(fitted, trainings, task, folder, check)


def _refit(task: Task, whole: Classifier, last: CloseClassifier) -> CloseClassifier:
    """It trains only the detectors of the classes whose examples have changed."""
    chosen, check = _chosen(task), lambda: None
    checksums = _checksums(task, chosen)
    has_same_classes = (len(checksums), task.background) == (len(last.checksums), last.background)
    if last.inverse is None or not has_same_classes:
        return _fit(task, whole, check, last.mixture)
    fitted = replace(last, whole=whole, space=whole.space, left_out=None, checksums=checksums)
    changed = np.flatnonzero(np.not_equal(checksums, last.checksums)).tolist()
    if not changed:
        return fitted
    # Every detector learns against the background.
    columns = list(last.detectors) if task.background in changed else changed
    labels = task.labels[chosen]
    is_needed = np.isin(labels, columns)
    for column in columns:
        is_needed[_negatives(labels, column, task.background)] = True
    chosen, labels = chosen[is_needed], labels[is_needed]
    segments = _segments(task, chosen)
    pictures = Pictures.of(segments, last.centre)
    examples, folder = pictures[: len(chosen)], pictures[len(chosen) :]
    trainings = dict(_trainings(task, chosen, columns, segments, examples, last.inverse, check))
    tested = _left_out_scores(trainings, examples, labels, _groups(task)[chosen], check)
    fitted = replace(fitted, detectors=last.detectors | _detectors(trainings, tested))
    return _with_folder(fitted, trainings, task, folder, check)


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


def _checksums(task: Task, chosen: Array) -> tuple[int, ...]:
    sums = [0] * task.class_count
    for example in chosen.tolist():
        label, box = task.labels[example], task.places.get(example, np.zeros(0))
        start = task.examples.matrix[example, :64]
        sums[label] = zlib.crc32(start.tobytes() + box.tobytes(), sums[label])
    return tuple(sums)


def _segments(task: Task, chosen: Array) -> Segments:
    """Of these examples, and then of some of the folder's images."""
    return segments_of(Embeddings.joined([task.examples[chosen], task.folder[:_GUESSED]]))


def _groups(task: Task) -> Array:
    """Examples that are left out together: the frames of a take, and exact copies."""
    same = np.unique(task.examples.matrix[:, :64], axis=0, return_inverse=True)[1].ravel()
    return np.where(task.takes > 0, -task.takes, same)


def _negatives(labels: Array, column: int, background: int | None) -> Array:
    others = np.flatnonzero(labels != column if background is None else labels == background)
    return others[:: 1 + (len(others) - 1) // _MOST_NEGATIVES]


def _trainings(
    task: Task,
    chosen: Array,
    columns: Sequence[int],
    segments: Segments,
    examples: Pictures,
    inverse: Array,
    check: Check,
) -> Iterator[tuple[int, tuple[Array, DetectorTraining]]]:
    labels, is_marked, sizes = task.labels[chosen], task.is_marked[chosen], examples.sizes.copy()
    for place in np.flatnonzero(is_marked).tolist():
        sizes[place] = segments.sizes_within(place, task.places[chosen[place]])
    for column in columns:
        check()
        members = np.flatnonzero(labels == column)
        own = Pictures(examples.points[members], sizes[members])
        others = examples[_negatives(labels, column, task.background)]
        yield column, (members, DetectorTraining(own, is_marked[members], others, inverse))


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


def _detectors(trainings: Trainings, tested: dict[int, Array]) -> dict[int, Detector]:
    detectors = {}
    for column, (members, training) in trainings.items():
        scores, everything = tested[column][members], np.ones(len(members), bool)
        detectors[column] = training.scaled(training.fit(everything), scores[~np.isnan(scores)])
    return detectors


def _with_folder(
    fitted: CloseClassifier, trainings: Trainings, task: Task, folder: Pictures, check: Check
) -> CloseClassifier:
    """These trainings' detectors, moved by the folder's images that probably have the target."""
    if not len(folder):
        return fitted
    start, shares = fitted.detectors, fitted.whole.score(task.folder[:_GUESSED]).probabilities
    for _ in range(_FOLDER_ROUNDS):
        beliefs, moved = fitted.mixed(folder, shares), dict(fitted.detectors)
        weights = guess_weights(beliefs)
        for column, (_, training) in trainings.items():
            check()
            has = beliefs[:, column]
            lacks = 1 - has if task.background is None else beliefs[:, task.background]
            moved[column] = training.with_folder(
                start[column], moved[column], folder, weights[:, column], np.stack([has, lacks])
            )
        fitted = replace(fitted, detectors=moved)
    return fitted


def _with_mixture(
    fitted: CloseClassifier, task: Task, chosen: Array, tested: dict[int, Array]
) -> CloseClassifier:
    """The posterior mean of the mixtures, given how each does on the left-out examples."""
    # One example cannot say which of its odd places is the target, unless it is marked.
    enough = min(1, (np.bincount(task.labels)[list(fitted.detectors)].mean() - 1) / 2)
    smallness = 1 if task.places else enough * (task.background is not None)
    beliefs = _USUAL_ODDS + smallness * (_SMALL_TARGET_ODDS - _USUAL_ODDS)
    left_out = fitted.whole.left_out
    assert left_out
    _, own, theirs = np.intersect1d(chosen, left_out.examples, return_indices=True)
    usable = ~np.isnan(next(iter(tested.values()))[own])
    own, theirs = own[usable], theirs[usable]
    whole, labels = left_out.probabilities[theirs], task.labels[chosen[own]]
    odds = log_odds(fitted.detectors, {c: each[own] for c, each in tested.items()}, whole)
    fits = [
        log_softmax(mixed_logits(each, odds, whole), 1)[np.arange(len(own)), labels]
        for each in _MIXTURES
    ]
    mixture = softmax(beliefs + np.clip(fits, -6, _SURE).sum(1)) @ _MIXTURES
    shares = softmax(mixed_logits(mixture, odds, whole))
    return replace(
        fitted, mixture=mixture, left_out=LeftOut(chosen[own], shares, left_out.groups[theirs])
    )
