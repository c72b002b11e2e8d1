"""What a few boxes say of any patch: prototypes, and a ridge regression.

Most of a folder's patches are no object's centre, so a sample of them all stands for the background
without anyone saying which is which. Rejected boxes and complete pictures give surer background.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fsl_desktop.methods.objects.boxes import centres, log_sizes, sides, size_variance
from fsl_desktop.methods.objects.levels import FEATURES, Level
from fsl_desktop.methods.objects.scales import USUAL_SPAN
from fsl_desktop.support.arrays import Array, one_hot, ridge_solve, sigmoid, unit

SAMPLED_PATCHES = 6000
_CLUSTERS, _CLUSTER_ROUNDS = 64, 6
_MOST_EXEMPLARS, _MOST_ROWS = 96, 5000
_CENTRE_WIDTH = 0.25  # of the box
_LEAST_SPAN = 1.5  # of a box that teaches in a coarser level too
_RIDGE, _BOX_RIDGE = 0.02, 0.02
_FOLDER_WEIGHT, _MOST_BACKGROUND = (1.5, 0.4), 4.0  # against the objects' patches
_ALIKE, _ALIKE_BLUR, _ALIKE_WEIGHT = 0.2, 0.05, 0.1
_REJECTED_WEIGHT = 2.0


@dataclass(frozen=True, eq=False)
class Lesson:
    """What one picture teaches. The boxes are in pixels."""

    levels: Sequence[Level]  # the finest first
    boxes: Array
    labels: Array  # from 0
    is_complete: bool = False
    rejected: Array = field(default_factory=lambda: np.zeros((0, 4)))


class FolderSample(NamedTuple):
    contexts: Array
    clusters: Array  # (clusters, FEATURES)

    @classmethod
    def of(cls, levels: Sequence[Level]) -> "FolderSample":
        rng, total = np.random.default_rng(0), sum(e.features[..., 0].size for e in levels)
        chosen = (rng.random(e.features.shape[:2]) < SAMPLED_PATCHES / total for e in levels)
        contexts = np.concatenate(
            [each.contexts(*np.nonzero(at)) for each, at in zip(levels, chosen, strict=True)]
        )
        patches = contexts[:, :FEATURES]
        clusters = patches[rng.integers(len(patches), size=_CLUSTERS)]
        for _ in range(_CLUSTER_ROUNDS):
            clusters = unit(_members(patches, clusters).T @ patches)
        return cls(contexts, clusters)


class Templates(NamedTuple):
    """What each patch is compared with. Sizes are logs, of patches over the usual span."""

    prototypes: Array  # (classes, FEATURES)
    sizes: Array  # of each class
    exemplars: Array  # (n, FEATURES), of single boxes
    background: Array  # (clusters, FEATURES), with zeros for those that are not
    weights: Array  # (CONTEXT, 6): inside, central, and the offset and the size in x and y
    task: Array  # a few numbers that say how far the rest can be trusted


def fit_templates(lessons: Sequence[Lesson], folder: FolderSample) -> Templates:
    keys, labels = np.unique(np.concatenate([each.labels for each in lessons]), return_inverse=True)
    members = one_hot(labels, len(keys)).T.astype(np.float32)
    pooled = np.concatenate([[e.pooled(each.boxes) for e in each.levels] for each in lessons], 1)
    in_patches = np.concatenate([each.levels[0].in_patches(each.boxes) for each in lessons])
    sizes, counts = log_sizes(in_patches / USUAL_SPAN), members.sum(1)
    spans = np.exp(log_sizes(in_patches)) / 2 ** np.arange(len(pooled))[:, None]
    is_seen, usual = spans >= _LEAST_SPAN * (spans < spans[0]), members @ sizes / counts
    own = unit(np.einsum("ln,lnf->nf", (spans / _LEAST_SPAN).clip(max=1) ** 2, pooled))
    prototypes = unit(sums := members @ own).astype(np.float32)
    likeness = (folder.contexts[:, :FEATURES] @ prototypes.T).max(1)
    unlike = 1 - (1 - _ALIKE_WEIGHT) * sigmoid((likeness - _ALIKE) / _ALIKE_BLUR)
    has_complete = any(each.is_complete for each in lessons)
    rows = _Rows.of(lessons, dict(zip(keys, counts**-0.5, strict=True)))
    weights = _weights(rows, folder.contexts, _FOLDER_WEIGHT[has_complete] * unlike / len(unlike))
    left_out = (unit(sums[labels] - own) * pooled[0]).sum(1)[counts[labels] > 1]
    task = [
        has_complete,
        min(np.log(len(labels)), 5) / 3,
        min(np.log(len(keys)), 2),
        2 * np.sqrt(size_variance(sizes - usual[labels], len(keys))),
        np.median(sizes),
        usual.min(),
        2 * (left_out.sum() + 0.5) / (len(left_out) + 1),
        *(2 * np.quantile(likeness, (0.5, 0.8, 0.97, 0.997))),
        *(3 * np.quantile(folder.contexts @ weights[:, 1], (0.97, 0.997))),
    ]
    compared = (
        _exemplars(pooled[is_seen], labels[is_seen.nonzero()[1]]),
        _background(folder, unlike, rows),
    )
    parts = prototypes, usual, *compared, weights, np.array(task)
    return Templates(*(each.astype(np.float32) for each in parts))


def _members(patches: Array, clusters: Array) -> Array:
    return one_hot((patches @ clusters.T).argmax(1), len(clusters)).astype(np.float32)


def _exemplars(points: Array, labels: Array) -> Array:
    """Of too many, each class keeps as many as it can."""
    keys = np.random.default_rng(0).random(len(labels)) * np.bincount(labels)[labels]
    chosen: Array = points[np.argsort(keys)[:_MOST_EXEMPLARS]]
    return chosen


def _background(folder: FolderSample, unlike: Array, rows: "_Rows") -> Array:
    """The clusters that are unlike the boxes, unless a person's work says otherwise."""
    members = _members(folder.contexts[:, :FEATURES], folder.clusters)
    guessed = unlike @ members / (members.sum(0) + 1e-6)
    taught = _members(rows.contexts[:, :FEATURES], folder.clusters).T
    inside, outside = taught @ rows.targets[:, 0], taught @ (rows.background > 0)
    is_background = (outside + 3 * guessed) / (outside + inside + 3) > 0.6
    kept: Array = folder.clusters * is_background[:, None]
    return kept


def _weights(rows: "_Rows", folder: Array, folder_weights: Array) -> Array:
    own, background = rows.own / rows.own.sum(), rows.background / rows.own.sum()
    background *= min(1, _MOST_BACKGROUND / max(background.sum(), 1e-9))
    contexts, weights = np.r_[rows.contexts, folder], np.r_[own + background, folder_weights]
    targets = np.pad(rows.targets[:, :2], ((0, len(folder)), (0, 0)))
    finding = _ridge(contexts, targets, weights, _RIDGE)
    boxing = own * rows.targets[:, 0]
    contexts, targets, boxing = (
        e[boxing > 0] for e in (rows.contexts, rows.targets[:, 2:], boxing)
    )
    boxing /= boxing.sum()
    usual, middle = boxing @ targets * [0, 0, 1, 1], boxing @ contexts
    placing = _ridge(contexts - middle, targets - usual, boxing, _BOX_RIDGE)
    placing[-1] += usual - middle @ placing
    both: Array = np.c_[finding, placing]
    return both


def _ridge(contexts: Array, targets: Array, weights: Array, ridge: float) -> Array:
    roots = np.sqrt(weights, dtype=np.float32)[:, None]
    weighted = contexts * roots
    products = weighted.T @ (targets * roots).astype(np.float32)
    return ridge_solve(weighted.T @ weighted, ridge, products)


class _Rows(NamedTuple):
    """The patches that a person's work says something of."""

    contexts: Array
    targets: Array  # as the outputs of `Templates.weights`
    own: Array  # its weight as an object's
    background: Array

    @classmethod
    def of(cls, lessons: Sequence[Lesson], class_weights: dict[int, float]) -> "_Rows":
        """A sample of many stands for them, with their weight."""
        levels = [level for each in lessons for level in each.levels]
        marks = [
            _marks(each, at, class_weights) for each in lessons for at in range(len(each.levels))
        ]
        counts = sum((each[..., -2:] > 0).sum((0, 1)) for each in marks)
        shares = np.minimum(1, _MOST_ROWS / 2 / np.maximum(1, counts))
        rng, contexts, kept = np.random.default_rng(0), [], []
        for level, each in zip(levels, marks, strict=True):
            share = np.where(each[..., -2] > 0, shares[0], shares[1] * (each[..., -1] > 0))
            at = np.nonzero(rng.random(share.shape) < share)
            contexts.append(level.contexts(*at))
            kept.append(np.c_[each[at][:, :-2], each[at][:, -2:] / share[at][:, None]])
        table = np.concatenate(kept)
        return cls(np.concatenate(contexts), table[:, :-2], table[:, -2], table[:, -1])


def _marks(lesson: Lesson, place: int, class_weights: dict[int, float]) -> Array:
    """(down, across, 8): each patch's targets, and its weights as an object's and as background."""
    level = lesson.levels[place]
    shape, boxes = level.features.shape[:2], level.in_patches(lesson.boxes)
    marks, nearest = np.zeros((*shape, 8), np.float32), np.ones(shape)
    usual = np.mean([*class_weights.values()])
    marks[..., -1] = usual * lesson.is_complete
    for box in level.in_patches(lesson.rejected):
        at, _, distances = patches_in(shape, box)
        marks[..., -1][at] += usual * _REJECTED_WEIGHT * (distances < 0.7)
    for box, label in zip(boxes, lesson.labels, strict=True):
        (at, offsets, distances), spans = patches_in(shape, box), sides(box)
        is_own, span = distances < nearest[at], np.sqrt(spans.prod())
        inside = (1.6 - np.hypot(*(offsets / np.maximum(spans / 2, 0.6)).T).T * 1.2).clip(0, 1)
        weight = class_weights[label] * min(USUAL_SPAN / span, 1.5) ** 2
        weight *= not place or span >= _LEAST_SPAN
        rest = np.broadcast_to([*np.log(spans / USUAL_SPAN), weight, 0], (*inside.shape, 4))
        own = np.dstack([inside, centrality(offsets, spans), offsets / span, rest])
        marks[at][is_own], nearest[at][is_own] = own[is_own], distances[is_own]
    return marks


def centrality(offsets: Array, spans: Array, width: float = _CENTRE_WIDTH) -> Array:
    found: Array = np.exp(-np.square(offsets / np.maximum(width * spans, 0.5)).sum(2) / 2)
    return found


def patches_in(shape: Sequence[int], box: Array) -> tuple[tuple[slice, slice], Array, Array]:
    """Those about a box that is in patches, their offsets to its centre, and how far out they are.

    Its edge is 1 out.
    """
    left, top = np.maximum(0, box[:2] - 1).astype(int)
    right, bottom = np.minimum(box[2:] + 2, shape[::-1]).astype(int)
    offsets = centres(box) - np.mgrid[left:right, top:bottom].T - 0.5
    distances = (np.abs(offsets) / np.maximum(sides(box) / 2, 0.6)).max(2)
    return (slice(top, bottom), slice(left, right)), offsets, distances
