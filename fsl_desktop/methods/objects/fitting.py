"""Fitting a detector by ridge regression, from each patch with its neighbours.

Most of a folder's patches are no object's centre, so a sample of them all stands for the background
without anyone saying which is which. Rejected boxes and complete pictures give surer background.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fsl_desktop.methods.objects.boxes import centres, log_sizes, sides
from fsl_desktop.methods.objects.detector import Detector
from fsl_desktop.methods.objects.levels import CONTEXT, FEATURES, Level
from fsl_desktop.methods.objects.scales import MOST_SPAN, USUAL_SPAN
from fsl_desktop.support.arrays import Array, one_hot, unit

SAMPLED_PATCHES = 8000
_LEAST_SPAN = 2.2  # of a box that teaches what a centre is, unless no level is finer
_PART_SPAN = 1.3 * MOST_SPAN
_CENTRE_WIDTH = 0.25  # of the box
_CENTRE_SHARE, _INSIDE_SHARE = 1.2, 0.25  # of the target
_RIDGE, _BOX_RIDGE = 0.05, (0.025, 0.01)  # for few boxes, and for many
_FOLDER_WEIGHT, _MOST_BACKGROUND = (0.5, 0.1), 4.0  # against the objects' patches
_ALIKE, _ALIKE_WEIGHT = 0.15, 0.15
_REJECTED_WEIGHT = 2.0
_MOST_ROWS = 6000
_SIZE_SPREAD = 0.3  # of log sizes, until the boxes say otherwise


@dataclass(frozen=True, eq=False)
class Lesson:
    """What one picture teaches."""

    levels: Sequence[Level]
    unit: float
    boxes: Array
    labels: Array  # from 0
    is_complete: bool = False
    rejected: Array = field(default_factory=lambda: np.zeros((0, 4)))
    weight: float = 1.0  # less where the boxes are guesses


class _Rows(NamedTuple):
    """Patches of one level."""

    level: Level
    rows: Array
    columns: Array
    targets: Array  # as the detector's outputs
    weights: Array  # (n, 3): as an object's, as background, and in giving its box


def scatter_of(levels: Sequence[Level], lessons: Sequence[Lesson]) -> Array:
    """(CONTEXT, CONTEXT), of a sample of a folder's patches.

    Those like the boxes count for little, or objects that fill the picture would be background.
    """
    total, rng = sum(e.features[..., 0].size for e in levels), np.random.default_rng(0)
    chosen = (
        np.nonzero(rng.random(e.features.shape[:2]) < SAMPLED_PATCHES / total) for e in levels
    )
    sample = np.concatenate([level.contexts(*at) for level, at in zip(levels, chosen, strict=True)])
    own = np.concatenate([each.levels[1].pooled(each.boxes) for each in lessons])
    labels = np.concatenate([each.labels for each in lessons])
    prototypes = unit(one_hot(labels, labels.max() + 1).T @ own).astype(np.float32)
    is_alike = (sample[:, :FEATURES] @ prototypes.T).max(1) > _ALIKE
    sample[is_alike] *= np.sqrt(_ALIKE_WEIGHT)
    scatter: Array = sample.T @ sample / len(sample)
    return scatter


def fit_detector(
    lessons: Sequence[Lesson], scatter: Array, most_rows: int = _MOST_ROWS
) -> Detector:
    contexts, targets, weights = _sampled(
        [rows for each in lessons for rows in _rows_of(each)], most_rows
    )
    own, background, boxing = weights.T / weights[:, 0].sum()
    has_complete = any(each.is_complete for each in lessons)
    background *= min(1, _MOST_BACKGROUND / max(background.sum(), 1e-9))
    known = _FOLDER_WEIGHT[has_complete] * scatter
    central = _ridge(contexts, targets[:, :1], own + background, _RIDGE, known)
    contexts, targets, boxing = contexts[boxing > 0], targets[boxing > 0, 1:], boxing[boxing > 0]
    boxing /= boxing.sum()
    usual, middle = boxing @ targets * [0, 0, 1, 1], boxing @ contexts
    placing = _ridge(contexts - middle, targets - usual, boxing, _BOX_RIDGE[has_complete])
    placing[-1] += usual - middle @ placing
    return Detector(np.c_[central, placing].astype(np.float32), _usual_sizes(lessons))


def _ridge(
    contexts: Array, targets: Array, weights: Array, ridge: float, known: Array | int = 0
) -> Array:
    roots = np.sqrt(weights, dtype=np.float32)[:, None]
    weighted = contexts * roots
    scatter = weighted.T @ weighted + known + ridge * np.eye(CONTEXT, dtype=np.float32)
    return np.linalg.solve(scatter, weighted.T @ (targets * roots).astype(np.float32))


def _usual_sizes(lessons: Sequence[Lesson]) -> Array:
    given = [each for each in lessons if each.weight == 1]
    sizes = np.concatenate([log_sizes(each.boxes / each.unit) for each in given])
    labels = np.concatenate([each.labels for each in given])
    groups = [sizes[labels == label] for label in np.unique(labels)]
    scatter = sum(len(each) * each.var() for each in groups)
    spread = np.sqrt((scatter + 2 * _SIZE_SPREAD**2) / (len(sizes) - len(groups) + 2))
    return np.array([(each.mean(), spread) for each in groups])


def _sampled(parts: list[_Rows], most: int) -> tuple[Array, Array, Array]:
    """The contexts, targets and weights. A sample of many stands for them, with their weight."""
    is_object = [each.weights[:, [0, 2]].any(1) for each in parts]
    counts, rng = np.bincount(np.concatenate(is_object), minlength=2), np.random.default_rng(0)
    found = []
    for each, kinds in zip(parts, is_object, strict=True):
        shares = np.minimum(1, most / 2 / counts[kinds.astype(int)])
        at = rng.random(len(shares)) < shares
        contexts = each.level.contexts(each.rows[at], each.columns[at])
        found.append((contexts, each.targets[at], each.weights[at] / shares[at, None]))
    contexts, targets, weights = map(np.concatenate, zip(*found, strict=True))
    return contexts, targets, weights.astype(np.float32)


def _rows_of(lesson: Lesson) -> list[_Rows]:
    found = []
    for place, level in enumerate(lesson.levels):
        shape = level.features.shape[:2]
        targets, weights = np.zeros((*shape, 5), np.float32), np.zeros((*shape, 3), np.float32)
        weights[..., 1], nearest = lesson.is_complete, np.ones(shape)
        for box in lesson.rejected:
            at, _, distances = _patches_in(level, box)
            weights[..., 1][at] += _REJECTED_WEIGHT * (distances < 0.7)
        for box in lesson.boxes:
            at, offsets, distances = _patches_in(level, box)
            is_own, spans = distances < nearest[at], sides(box) / level.side
            span = np.sqrt(spans.prod())
            fits = (span >= _LEAST_SPAN or not place) and (
                span <= MOST_SPAN or place == len(lesson.levels) - 1
            )
            central = np.exp(
                -np.square(offsets / np.maximum(_CENTRE_WIDTH * spans, 0.5)).sum(2) / 2
            )
            weight = lesson.weight * min(USUAL_SPAN / span, 1.5) ** 2
            gives_box = (distances < 0.9) & (1.3 < span < 9 or fits)
            log_spans = np.broadcast_to(np.log(spans / USUAL_SPAN), offsets.shape)
            heights = fits * (_CENTRE_SHARE * central + _INSIDE_SHARE)
            # The parts of a large object must not pass for small ones.
            is_too_large = not fits and span > _PART_SPAN
            own_targets = np.dstack([heights, offsets, log_spans])
            roles = np.broadcast_arrays(fits, is_too_large, central * gives_box)
            own_weights = weight * np.dstack(roles)
            targets[at][is_own], weights[at][is_own] = own_targets[is_own], own_weights[is_own]
            nearest[at][is_own] = distances[is_own]
        rows, columns = np.nonzero(weights.any(2))
        found.append(_Rows(level, rows, columns, targets[rows, columns], weights[rows, columns]))
    return found


def _patches_in(level: Level, box: Array) -> tuple[tuple[slice, slice], Array, Array]:
    """Those about a box, their offsets to its centre in patches, and how far out: 1 is its edge."""
    left, top = np.maximum(0, box[:2] // level.pitch - 1).astype(int)
    right, bottom = np.minimum(box[2:] // level.pitch + 2, level.features.shape[1::-1]).astype(int)
    offsets = centres(box) - level.middles(*np.mgrid[top:bottom, left:right])
    distances = (np.abs(offsets) / np.maximum(sides(box) / 2, 0.6 * level.pitch)).max(2)
    return (slice(top, bottom), slice(left, right)), offsets / level.side, distances
