"""Fitting the close look's classifier: its detectors, and how much they count."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from fsl_desktop.methods import folds
from fsl_desktop.methods.base import Classifier, Learner, LeftOut, Task
from fsl_desktop.methods.close.classifier import (
    CloseClassifier,
    segments_of,
)
from fsl_desktop.methods.close.detector import (
    Detector,
    Detectors,
    DetectorTraining,
    Pictures,
    whitening,
)
from fsl_desktop.methods.close.oddness import Oddness
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.guessing import guess_weights
from fsl_desktop.methods.label_policy import LabelPolicy
from fsl_desktop.support.arrays import Array, ids, softmax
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
Sides = dict[int, tuple[Array, Array]]  # by column: its examples, and its negatives
Trainings = dict[int, tuple[Array, DetectorTraining]]  # by column: its examples, and its training


@dataclass(frozen=True)
class CloseLearner(Learner):
    whole: Learner  # of whole pictures
    policy: LabelPolicy

    def fit(self, task: Task, check: Check = lambda: None) -> CloseClassifier:
        return self._fit(task, self.whole.fit(task, check), check)

    def refit(self, task: Task, previous: Classifier | None) -> CloseClassifier:
        """It trains only the detectors of the classes whose examples have changed."""
        if not isinstance(last := previous, CloseClassifier):
            return self.fit(task)
        whole, chosen = self.whole.refit(task, last.whole), _chosen(task)
        checksums, check = _checksums(task, chosen), lambda: None
        is_alike = (len(checksums), task.background) == (len(last.checksums), last.background)
        if last.inverse is None or not is_alike or last.policy is not self.policy:
            return self._fit(task, whole, check, last.mixture)
        fitted = replace(last, whole=whole, space=whole.space, left_out=None, checksums=checksums)
        changed = np.flatnonzero(np.not_equal(checksums, last.checksums)).tolist()
        # Every detector learns against the background.
        columns = range(task.class_count) if task.background in changed else changed
        if not (sides := self._sides(task, chosen, columns)):
            return fitted
        chosen = chosen[np.unique(np.concatenate([np.r_[each] for each in sides.values()]))]
        lesson = _Lesson(task, chosen, last.centre)
        trainings = lesson.trainings(self._sides(task, chosen, [*sides]), last.inverse, check)
        trained = _detectors(trainings, lesson.left_out_scores(trainings, check))
        detectors = Detectors({**last.detectors.by_column, **trained}, task.class_count)
        return _with_folder(replace(fitted, detectors=detectors), trainings, lesson, check)

    def _fit(
        self, task: Task, whole: Classifier, check: Check, mixture: Array | None = None
    ) -> CloseClassifier:
        """Where `whole` is a quick refit, give the last `mixture`."""
        lesson = _Lesson(task, chosen := _chosen(task))
        fitted = CloseClassifier(
            whole,
            self.policy,
            lesson.centre,
            Detectors({}, task.class_count),
            task.background,
            lesson.oddness(),
            _MIXTURES[0] if mixture is None else mixture,
            space=whole.space,
            left_out=whole.left_out,
        )
        if not (sides := self._sides(task, chosen, range(task.class_count))):
            return fitted
        trainings = lesson.trainings(sides, inverse := lesson.whitening(), check)
        tested = lesson.left_out_scores(trainings, check)
        fitted = replace(
            fitted,
            detectors=Detectors(_detectors(trainings, tested), task.class_count),
            inverse=inverse,
            checksums=_checksums(task, chosen),
            left_out=None,
        )
        if mixture is None:
            fitted = _with_mixture(fitted, task, chosen, tested)
        return _with_folder(fitted, trainings, lesson, check)

    def _sides(self, task: Task, chosen: Array, columns: Iterable[int]) -> Sides:
        has, sides = task.has[chosen], {}
        for column in columns:
            rivals = np.flatnonzero(self.policy.rivals(has, column, task.background))
            if column != task.background and len(rivals):
                negatives = rivals[:: 1 + (len(rivals) - 1) // _MOST_NEGATIVES]
                sides[column] = np.flatnonzero(has[:, column])[:_MOST_EXAMPLES], negatives
        return sides


class _Lesson:
    """The patches of the examples that teach, and of some of the folder's images."""

    def __init__(self, task: Task, chosen: Array, centre: Array | None = None) -> None:
        self.task, self._chosen, self._groups = task, chosen, _groups(task)[chosen]
        both = Embeddings.joined([task.examples[chosen], task.folder[:_GUESSED]])
        self._segments = segments_of(both)
        self.centre = self._segments.means.mean(0, np.float32) if centre is None else centre
        self._all = Pictures.of(self._segments, self.centre)
        self._examples, self.folder = self._all[: len(chosen)], self._all[len(chosen) :]

    def whitening(self) -> Array:
        is_enough = len(self.folder) >= _WHITENED
        return whitening(self.folder[:_WHITENED] if is_enough else self._all[-_WHITENED:])

    def oddness(self) -> Oddness | None:
        task = self.task
        if task.background is None and task.class_count > 1:
            return None
        own = task.has[self._chosen, task.background or 0]
        count = _FOLDS if own.sum() <= 12 else 2
        masks = folds.folds(np.zeros(own.sum(), int), self._groups[own], count)
        background, folder = self._examples[own], self.folder[:_WHITENED]
        oddness = Oddness.fit(background, masks, folder)
        # With more classes, what the oddest pictures share has its detector already.
        return oddness.with_detector(background, folder) if task.class_count == 1 else oddness

    def trainings(self, sides: Sides, inverse: Array, check: Check) -> Trainings:
        task, chosen, examples = self.task, self._chosen, self._examples
        # Of an example with several labels, the box does not say which it shows.
        is_marked, sizes = (task.is_marked & (task.has.sum(1) == 1))[chosen], examples.sizes.copy()
        for place in np.flatnonzero(is_marked).tolist():
            sizes[place] = self._segments.sizes_within(place, task.places[chosen[place]])
        trainings = {}
        for column, (members, negatives) in sides.items():
            check()
            own = Pictures(examples.points[members], sizes[members])
            training = DetectorTraining(own, is_marked[members], examples[negatives], inverse)
            trainings[column] = members, training
        return trainings

    def left_out_scores(self, trainings: Trainings, check: Check) -> Array:
        """(examples, classes), by detectors without each example. NaN where there is none."""
        scores = np.full((len(self._chosen), self.task.class_count), np.nan, np.float32)
        for out in folds.folds(self.task.labels[self._chosen], self._groups, _FOLDS):
            tested = self._examples[out]
            for column, (members, training) in trainings.items():
                check()
                if not out[members].all():
                    scores[out, column] = training.fit(~out[members]).scores(tested)
        return scores


def _chosen(task: Task) -> Array:
    """The examples that teach: the marked ones, and then the newest."""
    each = max(3, min(_MOST_EXAMPLES, _MOST_IN_ALL // task.class_count))
    order = np.lexsort((-np.arange(len(task.has)), ~task.is_marked))
    by_class = (
        order[own][: _MOST_BACKGROUND if column == task.background else each].tolist()
        for column, own in enumerate(task.has[order].T)
    )
    return ids(dict.fromkeys(chain.from_iterable(by_class)))


def _checksums(task: Task, chosen: Array) -> tuple[int, ...]:
    sums = [0] * task.class_count
    for place, column in np.argwhere(task.has[chosen]).tolist():
        start, box = task.examples.matrix[chosen[place], :64], task.places.get(chosen[place], ids())
        sums[column] = zlib.crc32(start.tobytes() + box.tobytes(), sums[column])
    return tuple(sums)


def _groups(task: Task) -> Array:
    """Examples that are left out together: the frames of a take, and exact copies."""
    same = np.unique(task.examples.matrix[:, :64], axis=0, return_inverse=True)[1].ravel()
    return np.where(task.takes > 0, -task.takes, same)


def _detectors(trainings: Trainings, tested: Array) -> dict[int, Detector]:
    detectors = {}
    for column, (members, training) in trainings.items():
        scores, everything = tested[members, column], np.ones(len(members), bool)
        detectors[column] = training.scaled(training.fit(everything), scores[~np.isnan(scores)])
    return detectors


def _with_folder(
    fitted: CloseClassifier, trainings: Trainings, lesson: _Lesson, check: Check
) -> CloseClassifier:
    """These trainings' detectors, moved by the folder's images that probably have the target."""
    if not len(folder := lesson.folder):
        return fitted
    start, policy = fitted.detectors.by_column, fitted.policy
    shares = fitted.whole.score(lesson.task.folder[:_GUESSED]).probabilities
    for _ in range(_FOLDER_ROUNDS):
        beliefs = policy.probabilities(fitted.mixed(fitted.detectors.scores(folder), shares))
        weights, moved = guess_weights(beliefs), dict(fitted.detectors.by_column)
        for column, (_, training) in trainings.items():
            check()
            chances = [beliefs[:, column], policy.rivals(beliefs, column, fitted.background)]
            moved[column] = training.with_folder(
                start[column], moved[column], folder, weights[:, column], np.stack(chances)
            )
        fitted = replace(fitted, detectors=replace(fitted.detectors, by_column=moved))
    return fitted


def _with_mixture(
    fitted: CloseClassifier, task: Task, chosen: Array, tested: Array
) -> CloseClassifier:
    """The posterior mean of the mixtures, given how each does on the left-out examples."""
    columns, policy = [*fitted.detectors.by_column], fitted.policy
    # One example cannot say which of its odd places is the target, unless it is marked.
    enough = min(1, (task.has.sum(0)[columns].mean() - 1) / 2)
    smallness = 1 if task.places else enough * (task.background is not None)
    beliefs = _USUAL_ODDS + smallness * (_SMALL_TARGET_ODDS - _USUAL_ODDS)
    left_out = fitted.whole.left_out
    assert left_out
    _, own, theirs = np.intersect1d(chosen, left_out.examples, return_indices=True)
    usable = ~np.isnan(tested[own][:, columns]).any(1)
    own, theirs = own[usable], theirs[usable]

    def shares(mixture: Array) -> Array:
        mixing = replace(fitted, mixture=mixture)
        whole = left_out.probabilities[theirs]
        return policy.probabilities(mixing.mixed(np.nan_to_num(tested[own]), whole))

    fits = [-policy.loss(shares(each), task.has[chosen[own]]) for each in _MIXTURES]
    mixture = softmax(beliefs + np.clip(fits, -6, _SURE).sum(1)) @ _MIXTURES
    found = LeftOut(chosen[own], shares(mixture), left_out.groups[theirs])
    return replace(fitted, mixture=mixture, left_out=found)
