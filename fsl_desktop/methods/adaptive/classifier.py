"""The default classifier: prototypes under the examples' own metric, adapted to the project.

A prototypical network (Snell et al. 2017) with a Mahalanobis distance. Scores are linear in an
image's point, so a folder is relabelled by one matrix product.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fsl_desktop.methods import folds
from fsl_desktop.methods.adaptive import subclusters
from fsl_desktop.methods.adaptive.calibration import (
    Calibration,
    calibrate,
    class_overlap,
    default_sharpness,
    default_threshold,
    fit_membership,
    novelty,
    raised_threshold,
)
from fsl_desktop.methods.adaptive.label_propagation import neighbour_links, propagate_labels
from fsl_desktop.methods.adaptive.metric import Prototypes, fit_prototypes
from fsl_desktop.methods.adaptive.view_gate import gated_weights
from fsl_desktop.methods.adaptive.view_weights import adapted_weights
from fsl_desktop.methods.base import Classifier, LeftOut, Prior, Scores, Task
from fsl_desktop.methods.centre import centre_of, copy_space, partly_centred
from fsl_desktop.methods.space import Space
from fsl_desktop.support.arrays import Array, softmax

_FOLDER_SHARE = 0.75  # of the scores at one example a class
_FOLDER_FADE = (1, 5, 10, 20)  # examples a class: it falls to the lasting share, and then to none
_CLEAR_GAIN = 0.03  # in left-out loss, for several prototypes a class
_PSEUDO_LABEL_SHRINKAGE = 8  # guessed labels say less about the scatter than real ones


@dataclass(frozen=True)
class SupportFit:
    """What the examples alone give."""

    prototypes: Prototypes
    members: Array  # each example's prototype
    membership: Array  # a column a class, and one more if there are negatives

    @classmethod
    def fit(
        cls,
        points: Array,
        labels: Array,
        several: Array,
        prior: Prior,
        negatives: Array | None = None,
    ) -> "SupportFit":
        """`several` says which classes may have more than one prototype."""
        members, classes = np.zeros(len(labels), int), list[int]()
        for label, may_split in enumerate(several):
            own = labels == label
            members[own] = len(classes) + (subclusters.split(points[own]) if may_split else 0)
            classes += [label] * (members[own].max() + 1 - len(classes))
        prototypes = fit_prototypes(points, members, np.array(classes), prior)
        if negatives is not None and len(negatives):
            points = np.concatenate([points, negatives])
            labels = np.concatenate([labels, np.full(len(negatives), len(several))])
        return cls(prototypes, members, fit_membership(points, labels))

    @cached_property
    def matrix(self) -> Array:
        return np.hstack([self.prototypes.directions.T, self.membership])

    def compare(self, points: Array) -> tuple[Array, Array]:
        return self.from_products(points @ self.matrix)

    def from_products(self, products: Array) -> tuple[Array, Array]:
        """Closeness to each class, and the best match: about 0 for a negative, 1 at a prototype."""
        start = len(self.prototypes.classes)
        closeness = self.prototypes.closeness(products[:, :start])
        end = start + closeness.shape[1]
        along = (closeness / max(self.prototypes.spread, 1e-6) + 1) / 2
        foreign = products[:, end:].max(1, initial=0)
        return closeness, (along + products[:, start:end]).max(1) / 2 - foreign


@dataclass(frozen=True)
class AdaptiveClassifier:
    space: Space
    prototypes: list[tuple[int, Array]]
    left_out: LeftOut | None
    support: SupportFit
    with_folder: Prototypes | None
    folder_share: float
    several: Array
    calibration: Calibration
    sharpness: float
    novelty_threshold: float

    @cached_property
    def _matrix(self) -> Array:
        borrowed = [self.with_folder.directions.T] if self.with_folder else []
        return np.ascontiguousarray(np.hstack([self.support.matrix, *borrowed]), np.float32)

    def score(self, embeddings: Array) -> Scores:
        products, own = self.space.project(embeddings, self._matrix), self.support.matrix.shape[1]
        # Novelty ignores the folder, whose untaught classes would vouch for themselves.
        closeness, match = self.support.from_products(products[:, :own])
        if self.with_folder:
            closeness += self.folder_share * (
                self.with_folder.closeness(products[:, own:]) - closeness
            )
        return Scores(softmax(self.sharpness * closeness), novelty(match, self.novelty_threshold))


def fit(task: Task, prior: Prior, check: Callable[[], None] = lambda: None) -> AdaptiveClassifier:
    """Adapt the view weights, the number of prototypes and the calibration to this task."""
    space, kept = _space(task, prior, np.array(prior.view_weights))
    labels = task.labels[kept]
    groups = folds.groups(
        copy_space(task.part(kept), prior).points(task.examples[kept]), labels, task.bursts[kept]
    )
    examples = task.examples[kept]
    space = replace(space, weights=gated_weights(space, examples, labels, task.folder, prior))
    space = replace(space, weights=adapted_weights(space, examples, labels, prior.view_pull, check))
    points = space.points(examples)
    masks = folds.folds(labels, groups, 10 if len(kept) <= 200 else 5)
    tested = np.concatenate([np.zeros(0, int), *map(np.flatnonzero, masks)])
    counts = _effective_counts(labels, task.bursts[kept])

    def leave_out(several: Array) -> tuple[Array, Array]:
        parts = [(np.zeros((0, len(counts))), np.zeros(0))]
        for out in masks:
            check()
            parts.append(
                SupportFit.fit(points[~out], labels[~out], several, prior).compare(points[out])
            )
        return np.concatenate([c for c, _ in parts]), np.concatenate([m for _, m in parts])

    several = np.zeros(len(counts), bool)
    closeness, match = leave_out(several)
    could = np.array([subclusters.split(points[labels == c]).any() for c in range(len(counts))])
    if could.any() and len(tested) and len(counts) > 1:
        trial = leave_out(could)
        losses = [_loss(prior, each, labels[tested], counts) for each in (closeness, trial[0])]
        if losses[1] < losses[0] - _CLEAR_GAIN:
            several, (closeness, match) = could, trial
    unbiased = task.unbiased[kept][tested]
    calibration = calibrate(
        prior,
        counts,
        class_overlap(points, labels),
        closeness[unbiased],
        match[unbiased],
        labels[tested][unbiased],
        groups[tested][unbiased],
    )
    fitted = _assemble(task, prior, space, kept, several, calibration)
    return replace(
        fitted,
        left_out=LeftOut(kept[tested], softmax(fitted.sharpness * closeness), groups[tested]),
    )


def refit(task: Task, prior: Prior, previous: Classifier | None) -> AdaptiveClassifier:
    """A quick fit, which takes what is slow to find from a fit to nearly the same task."""
    weights, calibration = np.array(prior.view_weights), Calibration()
    several = np.zeros(task.class_count, bool)
    if isinstance(previous, AdaptiveClassifier):
        weights, calibration = previous.space.weights, previous.calibration
        several = previous.several if len(previous.several) == len(several) else several
    space, kept = _space(task, prior, weights)
    return _assemble(task, prior, space, kept, several, calibration)


def _assemble(
    task: Task,
    prior: Prior,
    space: Space,
    kept: Array,
    several: Array,
    calibration: Calibration,
) -> AdaptiveClassifier:
    points, labels = space.points(task.examples[kept]), task.labels[kept]
    counts = _effective_counts(labels, task.bursts[kept])
    support = SupportFit.fit(points, labels, several, prior)
    novelty_threshold = (
        default_threshold(prior, counts, class_overlap(points, labels))
        + calibration.novelty_threshold
    )
    if len(task.negatives):
        negatives = space.points(task.negatives)
        novelty_threshold = raised_threshold(novelty_threshold, support.compare(negatives)[1])
        support = SupportFit.fit(points, labels, several, prior, negatives)
    lasting = prior.lasting_folder_share
    share = np.interp(counts.mean(), _FOLDER_FADE, (_FOLDER_SHARE, lasting, lasting, 0))
    helps = share > 0 and len(counts) > 1 and len(task.folder) >= len(counts)
    return AdaptiveClassifier(
        space=space,
        prototypes=[
            (int(c), kept[support.members == p]) for p, c in enumerate(support.prototypes.classes)
        ],
        left_out=None,
        support=support,
        with_folder=_with_folder(points, support, space.points(task.folder), prior)
        if helps
        else None,
        folder_share=float(share),
        several=several,
        calibration=calibration,
        sharpness=default_sharpness(prior, counts) * float(np.exp(calibration.log_sharpness)),
        novelty_threshold=novelty_threshold,
    )


def _with_folder(points: Array, support: SupportFit, folder: Array, prior: Prior) -> Prototypes:
    prior = replace(prior, shrinkage=prior.shrinkage * _PSEUDO_LABEL_SHRINKAGE)
    everything = np.concatenate([points, folder])
    links = neighbour_links(everything)[len(points) :]
    own = scores = support.prototypes.each_closeness(folder)
    for _ in range(2):
        guesses, weights = propagate_labels(links, support.members, scores)
        members = np.concatenate([support.members, guesses])
        weights = np.concatenate([np.ones(len(points)), weights])
        joint = fit_prototypes(everything, members, support.prototypes.classes, prior, weights)
        scores = (own + joint.each_closeness(folder)) / 2
    return joint


def _space(task: Task, prior: Prior, weights: Array) -> tuple[Space, Array]:
    """The space, and which examples are distinct: duplicates do not even move its centre."""
    copies = copy_space(task, prior)
    kept = folds.distinct(copies.points(task.examples), task.labels)
    centre = copies.centre if len(kept) == len(task.labels) else centre_of(task.part(kept), prior)
    return Space(partly_centred(centre, task.part(kept), prior), prior.view_sizes, weights), kept


def _effective_counts(labels: Array, bursts: Array) -> Array:
    """Each class's number of examples. A burst's n frames, being much alike, count as root n."""
    _, burst, sizes = np.unique(bursts, return_inverse=True, return_counts=True)
    return np.bincount(labels, np.where(bursts > 0, sizes[burst] ** -0.5, 1))


def _loss(prior: Prior, closeness: Array, labels: Array, counts: Array) -> float:
    """The Brier score, with every class counting alike."""
    errors = softmax(default_sharpness(prior, counts) * closeness) - np.eye(len(counts))[labels]
    return float((errors**2).sum(1) @ (1 / counts[labels]))
