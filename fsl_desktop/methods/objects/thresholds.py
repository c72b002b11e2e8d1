"""How high a peak must be to count as an object."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fsl_desktop.methods.objects.boxes import are_same_object, centres
from fsl_desktop.methods.objects.detector import Proposals
from fsl_desktop.methods.objects.fitting import Lesson, fit_detector
from fsl_desktop.methods.objects.levels import Level
from fsl_desktop.support.arrays import Array, sigmoid, softmax

_USUAL = 0.36
_RANGE = (0.2, 0.75)  # times the examples' own peaks
_MOST_COMPARED = 100  # boxes of a picture
_TRIED = np.arange(0.16, 0.9, 0.02)
_FOLDS, _ENOUGH_OBJECTS = 3, 4  # at which left-out pictures have half the say
_LEAST_BOXES, _ENOUGH_BOXES = 6, 10  # at which left-out boxes have any say, and half
_KEPT = 0.8  # of the highest left-out peak of a class that can be found at all
_BLUR, _ALIKE_MERIT = 0.06, 0.1
_ALIKE = 0.03  # F1s that differ by less are about as good


def from_folder(
    folder: Sequence[Proposals], own: Sequence[Proposals], boxes: Sequence[Array]
) -> float:
    """`own` are the boxed pictures' proposals.

    The folder's peaks alone would mislead where it has hardly any objects, or nothing else.
    """
    peaks = [peak for pair in zip(own, boxes, strict=True) for peak in _peaks_of(*pair) if peak]
    usual = float(np.median(peaks)) if len(peaks) else 1.0
    strengths = np.concatenate([each.strengths for each in folder or own])
    threshold = (_between_groups(strengths) + _USUAL) / 2 if len(strengths) > 1 else _USUAL
    return float(np.clip(threshold, *np.multiply(_RANGE, usual)))


def from_left_out(
    lessons: Sequence[Lesson], levels: Sequence[Sequence[Level]], scatter: Array, usual: float
) -> float:
    """The best on complete pictures, each searched by a detector that has not learned from it.

    `levels` are those in which each lesson's picture is searched. With too few, it stays `usual`.
    """
    complete = [place for place, each in enumerate(lessons) if each.is_complete]
    right, found, true = np.zeros(len(_TRIED)), np.zeros(len(_TRIED)), 0
    for fold in (complete[start::_FOLDS] for start in range(_FOLDS) if len(complete) > 1):
        rest = [each for place, each in enumerate(lessons) if place not in fold]
        if fold and any(len(each.boxes) for each in rest):
            detector = fit_detector(rest, scatter)
            for place in fold:
                boxes, strengths = detector.proposals(levels[place], lessons[place].unit, _TRIED[0])
                is_over = strengths[:, None] > _TRIED
                right += is_over[_are_right(boxes, lessons[place].boxes)].sum(0)
                found, true = found + is_over.sum(0), true + len(lessons[place].boxes)
    best = softmax(2 * right[None] / np.maximum(found + true, 1) / _ALIKE)[0] @ _TRIED
    return float(usual + (best - usual) * right[0] / (right[0] + _ENOUGH_OBJECTS))


def from_left_out_boxes(
    lessons: Sequence[Lesson],
    guesses: Sequence[Lesson],
    levels: Sequence[Sequence[Level]],
    scatter: Array,
    folder: Sequence[Proposals],
    usual: float,
) -> float:
    """For pictures that are not complete, where only the recall can be measured.

    Its square over the number of finds rises and falls with the F1 (Lee and Liu, 2003).
    """
    starts, peaks = np.cumsum([0, *(len(each.boxes) for each in lessons)]), []
    labels: list[int] = []
    if starts[-1] < _LEAST_BOXES:
        return usual
    for fold in range(_FOLDS):
        out = [
            (start + np.arange(len(e.boxes))) % _FOLDS == fold
            for start, e in zip(starts, lessons, strict=False)
        ]
        rest = [
            replace(e, boxes=e.boxes[~m], labels=e.labels[~m])
            for e, m in zip(lessons, out, strict=True)
        ]
        detector = fit_detector([*rest, *guesses], scatter)
        for each, mask, own in zip(lessons, out, levels, strict=False):
            if mask.any():
                peaks += _peaks_of(detector.proposals(own, each.unit), each.boxes[mask])
                labels += each.labels[mask][:_MOST_COMPARED].tolist()
    recalls = sigmoid((np.array(peaks)[:, None] - _TRIED) / _BLUR).mean(0)
    finds = (np.concatenate([each.strengths for each in folder])[:, None] > _TRIED).sum(0)
    merits = recalls**2 / (finds + _ENOUGH_OBJECTS)
    best = softmax(merits[None] / merits.max() / _ALIKE_MERIT)[0] @ _TRIED
    best = usual + (best - usual) * len(peaks) / (len(peaks) + _ENOUGH_BOXES)
    # Each class has as many boxes, so giving up the commonest one would look like a gain.
    highest = (np.compress(np.equal(labels, label), peaks).max() for label in set(labels))
    return float(min([best, *(_KEPT * each for each in highest if each > usual)]))


def _peaks_of(found: Proposals, boxes: Array) -> list[float]:
    """Each box's highest, since those of its parts are many and low."""
    own = (found.strengths[are_same_object(box, found.boxes)] for box in boxes[:_MOST_COMPARED])
    return [each.max(initial=0) for each in own]


def _are_right(found: Array, true: Array) -> Array:
    """Each true box goes to the first whose centre it holds."""
    right, is_free = np.zeros(len(found), bool), np.ones(len(true), bool)
    for place, middle in enumerate(centres(found)):
        holding = is_free & ((true[:, :2] <= middle) & (middle <= true[:, 2:])).all(1)
        if holding.any():
            right[place], is_free[holding.argmax()] = True, False
    return right


def _between_groups(strengths: Array) -> float:
    """Midway between the two into which they fall best, as Otsu chose a grey level."""
    ordered, below = np.sort(strengths), np.arange(1, len(strengths))
    lows = ordered.cumsum()[:-1] / below
    highs = (ordered.sum() - ordered.cumsum()[:-1]) / below[::-1]
    best = (below * below[::-1] * np.square(highs - lows)).argmax()
    return float(lows[best] + highs[best]) / 2
