"""The default classifier: prototypes under the examples' own metric, adapted to the project.

A prototypical network (Snell et al. 2017) with a Mahalanobis distance. Scores are linear in an
image's point, so a folder is relabelled by one matrix product.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from array_api_compat import array_namespace

from fsl_desktop.methods import folds
from fsl_desktop.methods.adaptive.calibration import (
    SURE_MATCH,
    Calibration,
    calibrate,
    class_overlap,
    default_sharpness,
    default_threshold,
    fit_membership,
    raised_threshold,
)
from fsl_desktop.methods.adaptive.metric import Prototypes, fit_prototypes
from fsl_desktop.methods.adaptive.view_gate import gated_weights
from fsl_desktop.methods.adaptive.view_weights import adapted_weights
from fsl_desktop.methods.base import Classifier, Learner, LeftOut, Prior, Scores, Task
from fsl_desktop.methods.centre import centre_of, copy_space, partly_centred
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.guessing import Neighbours, guess_weights, reach
from fsl_desktop.methods.novelty import novelty
from fsl_desktop.methods.space import Space
from fsl_desktop.methods.stretch import Stretch, stretching
from fsl_desktop.support.arrays import Array, ids, one_hot, softmax
from fsl_desktop.support.progress import Check

# Examples a class: the folder's share falls from the first to the lasting one, and then to none.
_FOLDER_FADE = (1, 5, 10, 20)
_FULL_REACH = 0.2  # above the least, from where the folder has its whole share
_STRETCHED = 200  # of the examples, and of the folder's images
_MOST_DRIFT = 0.04  # of the numbers of classes, examples and folder images, for a basis to be kept
_MOST_FOR_QUICK_GUESSES = 1000  # examples; with more, guessing takes seconds
_AXES_A_CLASS, _HALF_STRETCHED = 1.5, 10  # and with this many images in the folder


@dataclass(frozen=True)
class SupportFit:
    """What the examples alone give."""

    prototypes: Prototypes
    membership: Array  # a column a class, and a last one for the negatives

    @classmethod
    def fit(cls, points: Array, labels: Array, prior: Prior, negatives: Array) -> "SupportFit":
        count = labels.max() + 1
        has = one_hot(np.pad(labels, (0, len(negatives)), constant_values=count), count + 1)
        membership = fit_membership(np.concatenate([points, negatives]), has)
        return cls(fit_prototypes(points, labels, prior), membership)

    @cached_property
    def directions(self) -> Array:
        return np.hstack([self.prototypes.directions.T, self.membership])

    def compare(self, products: Array) -> tuple[Array, Array]:
        """Closeness to each class, and the best match: about 0 for a negative, 1 at a prototype."""
        xp, count = array_namespace(products), len(self.prototypes.offsets)
        closeness = self.prototypes.closeness(products[:, :count])
        along = (closeness / max(self.prototypes.spread, 1e-6) + 1) / 2
        foreign = xp.clip(products[:, 2 * count], min=0.0)
        return closeness, xp.max(along + products[:, count : 2 * count], axis=1) / 2 - foreign


class Basis(NamedTuple):
    """The maps from embeddings to points, which a few more labels hardly change."""

    prior: Prior
    copies: Space  # in which duplicates are told
    stretch: Stretch
    sizes: Array  # of the task that it was made for
    known: dict[int, Array]  # its examples' points, by a hash of their views

    def points(self, space: Space, matrix: Array) -> Array:
        """In its own space. Stretching them all again would take a third of a quick refit."""
        keys = [hash(row.tobytes()) for row in matrix]
        new = [place for place, key in enumerate(keys) if key not in self.known]
        found = self.stretch(space.points(matrix[new]))
        self.known.update(zip((keys[place] for place in new), found, strict=True))
        return np.stack([self.known[key] for key in keys])

    def suits(self, task: Task, prior: Prior) -> bool:
        is_near = np.abs(_sizes(task) - self.sizes) <= _MOST_DRIFT * self.sizes
        return prior is self.prior and bool(is_near.all())


@dataclass(frozen=True)
class AdaptiveClassifier(Classifier):
    basis: Basis
    support: SupportFit
    with_folder: Prototypes | None
    folder_share: float
    calibration: Calibration
    sharpness: float
    threshold: float  # the match under which an image is unknown
    directions: Array  # all of theirs, as they apply to a point before it is stretched

    def score(self, embeddings: Embeddings) -> Scores:
        products = self.space.project(embeddings.matrix, self.directions)
        # Novelty ignores the folder, whose untaught classes would vouch for themselves.
        closeness, match = self.support.compare(products)
        if self.with_folder:
            borrowed = self.with_folder.closeness(products[:, -closeness.shape[1] :])
            closeness = closeness + self.folder_share * (borrowed - closeness)
        sure = self.threshold + SURE_MATCH
        return Scores(softmax(self.sharpness * closeness), novelty(match, sure, self.threshold))


@dataclass(frozen=True)
class AdaptiveLearner(Learner):
    prior: Prior

    def fit(self, task: Task, check: Check = lambda: None) -> AdaptiveClassifier:
        """Adapts the view weights and the calibration to this task."""
        prior = self.prior
        copies, sizes = copy_space(task, prior), _sizes(task)
        space, kept = self._space(task, copies, np.array(prior.view_weights))
        task = task.part(kept)
        examples, labels, folder = task.examples.matrix, task.labels, task.folder.matrix
        groups = folds.groups(copy_space(task, prior).points(examples), labels, task.takes)
        space = replace(space, weights=gated_weights(space, examples, labels, folder, prior))
        weights = adapted_weights(space, examples, labels, prior.view_pull, check)
        space = replace(space, weights=weights)
        stretch = self._stretch(task, space)
        points = stretch(space.points(examples))
        parts = [(ids(), np.zeros((0, task.class_count)), np.zeros(0))]
        for out in folds.folds(labels, groups, 10 if len(kept) <= 200 else 5):
            check()
            rest = SupportFit.fit(points[~out], labels[~out], prior, points[:0])
            parts.append((np.flatnonzero(out), *rest.compare(points[out] @ rest.directions)))
        tested, closeness, match = map(np.concatenate, zip(*parts, strict=True))
        left_out = closeness, match, task.has[tested], groups[tested]
        calibration = calibrate(
            prior,
            _effective_counts(task),
            class_overlap(points, labels),
            *(each[task.unbiased[tested]] for each in left_out),
        )
        basis = Basis(prior, copies, stretch, sizes, {})
        fitted = self._assemble(task, space, basis, calibration, check)
        shares = softmax(fitted.sharpness * closeness)
        return replace(fitted, left_out=LeftOut(kept[tested], shares, groups[tested]))

    def refit(self, task: Task, previous: Classifier | None) -> AdaptiveClassifier:
        prior, last = self.prior, previous if isinstance(previous, AdaptiveClassifier) else None
        if last and last.basis.suits(task, prior):
            space, basis = last.space, last.basis
            task = task.part(folds.distinct(basis.copies.points(task.examples.matrix), task.labels))
        else:
            copies, sizes = copy_space(task, prior), _sizes(task)
            weights = last.space.weights if last else np.array(prior.view_weights)
            space, kept = self._space(task, copies, weights)
            task = task.part(kept)
            basis = Basis(prior, copies, self._stretch(task, space), sizes, {})
        if len(task.examples) > _MOST_FOR_QUICK_GUESSES:
            task = replace(task, folder=task.folder[:0])
        return self._assemble(task, space, basis, last.calibration if last else Calibration())

    def _stretch(self, task: Task, space: Space) -> Stretch:
        examples = task.examples.matrix[folds.balanced(task.labels, _STRETCHED)]
        rows, count = np.vstack([examples, task.folder.matrix[:_STRETCHED]]), len(task.folder)
        gain = self.prior.stretch * count / (count + _HALF_STRETCHED) * (task.class_count > 1)
        return stretching(space.points(rows), round(_AXES_A_CLASS * task.class_count), gain)

    def _space(self, task: Task, copies: Space, weights: Array) -> tuple[Space, Array]:
        """The space, and which examples are distinct: duplicates do not even move its centre."""
        prior = self.prior
        kept = folds.distinct(copies.points(task.examples.matrix), task.labels)
        distinct = task.part(kept)
        centre = copies.centre if len(kept) == len(task.has) else centre_of(distinct, prior)
        return Space(partly_centred(centre, distinct, prior), prior.view_sizes, weights), kept

    def _assemble(
        self,
        task: Task,
        space: Space,
        basis: Basis,
        calibration: Calibration,
        check: Check = lambda: None,
    ) -> AdaptiveClassifier:
        stretch = basis.stretch
        points = basis.points(space, task.examples.matrix)
        negatives = stretch(space.points(task.negatives.matrix))
        prior, labels, counts = self.prior, task.labels, _effective_counts(task)
        support = SupportFit.fit(points, labels, prior, points[:0])
        threshold = default_threshold(prior, counts, class_overlap(points, labels))
        threshold += calibration.novelty_threshold
        if len(negatives):
            matches = support.compare(negatives @ support.directions)[1]
            threshold = raised_threshold(threshold, matches)
            support = SupportFit.fit(points, labels, prior, negatives)
        first, lasting = prior.first_folder_share, prior.lasting_folder_share
        share = np.interp(counts.mean(), _FOLDER_FADE, (first, lasting, lasting, 0))
        with_folder, directions = None, support.directions
        if share > 0 and len(counts) > 1 and len(task.folder) >= len(counts):
            folder = space.points(task.folder.matrix)
            if prior.least_reach:
                own = reach(space.points(task.examples.matrix), task.has, folder)
                share *= np.clip((own - prior.least_reach) / _FULL_REACH, 0, 1)
            with_folder = self._with_folder(task, points, stretch(folder), support, check)
            directions = np.hstack([directions, with_folder.directions.T])
        return AdaptiveClassifier(
            space=space,
            basis=basis,
            support=support,
            with_folder=with_folder,
            folder_share=float(share),
            calibration=calibration,
            sharpness=default_sharpness(prior, counts) * float(np.exp(calibration.log_sharpness)),
            threshold=threshold,
            directions=np.ascontiguousarray(stretch(directions.T).T, np.float32),
        )

    def _with_folder(
        self, task: Task, points: Array, folder: Array, support: SupportFit, check: Check
    ) -> Prototypes:
        prior = replace(self.prior, shrinkage=self.prior.shrinkage * self.prior.guess_shrinkage)
        everything = np.vstack([points, folder])
        neighbours = Neighbours(points, task.has, folder, prior)
        own = closeness = support.prototypes.closeness_of(folder)
        for _ in range(prior.guess_rounds):
            check()
            guessed = guess_weights(neighbours.beliefs(softmax(prior.guess_sharpness * closeness)))
            weights = np.concatenate([task.has, guessed])
            joint = fit_prototypes(everything, weights.argmax(1), prior, weights.max(1))
            closeness = own + prior.guess_pull * (joint.closeness_of(folder) - own)
        return joint


def _sizes(task: Task) -> Array:
    return np.array([task.class_count, len(task.examples), len(task.folder)])


def _effective_counts(task: Task) -> Array:
    """Each class's number of examples. A take's n frames, being much alike, count as root n."""
    _, take, sizes = np.unique(task.takes, return_inverse=True, return_counts=True)
    return np.bincount(task.labels, np.where(task.takes > 0, sizes[take] ** -0.5, 1))
