"""How unlike the background a picture's worst place is, learned from the background alone.

A patch is rebuilt from the background's patches by ridge regression, and what is left over is its
oddness. The nearest patch alone (Damm et al. 2025) would also flag new mixtures of known things.
The folder helps twice: its usual patches join the background's, and a detector learns what its
oddest pictures share.
"""

from dataclasses import dataclass, replace

import numpy as np
from array_api_compat import array_namespace

from fsl_desktop.methods.close.detector import Detector, DetectorTraining, Pictures, whitening
from fsl_desktop.methods.novelty import novelty
from fsl_desktop.methods.segments import best_mean
from fsl_desktop.support.arrays import Array, constant

_RIDGE, _FOLDER_RIDGE = 0.05, 0.02  # for each picture's worth of segments
_MOST_AXES = 256
_SCORED_PATCHES = 2
_SHARED = 0.5  # of a picture's mean oddness, which is taken off: it comes of light or focus
_MARGIN, _DEVIATIONS = 1.15, 1.5  # over the left-out examples' mean
_FOLDER_MARGIN = 1.2
_UNTESTED_LIMIT = 0.45
_SURE = 1 / 3  # of the limit
_USUAL_SHARE = 0.75  # of the segments of a folder's picture that is under the limit
_LEAST_FOLDER, _MOST_SUSPECTS, _PLAINEST, _MOST_NEGATIVES = 24, 16, 8, 20
_ROUNDS = 2


@dataclass(frozen=True)
class Oddness:
    axes: Array  # (width, axes), each scaled by how fully the background covers it
    limit: float = _UNTESTED_LIMIT
    detector: Detector | None = None  # whose scores count from its `low`
    detector_weight: float = 0.0

    @classmethod
    def fit(cls, background: Pictures, folds: list[Array], folder: Pictures) -> "Oddness":
        """The limit is set by leaving out the masks in `folds`, or else by the folder."""
        first = cls._with_limit(background, folds, folder, background.flat[:0])
        if not folds or len(folder) < _LEAST_FOLDER:
            return first
        plain = folder[first.scores(folder) < first.limit]
        values = first.values(plain)
        usual = plain.points[values < np.quantile(values, _USUAL_SHARE, axis=1, keepdims=True)]
        return cls._with_limit(background, folds, folder, usual)

    @classmethod
    def _with_limit(
        cls, background: Pictures, folds: list[Array], folder: Pictures, usual: Array
    ) -> "Oddness":
        whole = cls(_axes(background, usual))
        if folds:
            tested = [cls(_axes(background[~e], usual)).scores(background[e]) for e in folds]
            scores = np.concatenate(tested)
            return cls(whole.axes, float(_MARGIN * scores.mean() + _DEVIATIONS * scores.std()))
        if len(folder):
            return cls(whole.axes, _FOLDER_MARGIN * float(np.quantile(whole.scores(folder), 0.25)))
        return whole

    def with_detector(self, background: Pictures, folder: Pictures) -> "Oddness":
        """It changes the order of the folder's pictures, but not how many are past the limit."""
        if len(folder) < _LEAST_FOLDER:
            return self
        scores = odd = self.scores(folder)
        suspects, inverse = np.ones(min(_MOST_SUSPECTS, len(folder) // 3), bool), whitening(folder)
        for _ in range(_ROUNDS):
            order = np.argsort(-scores, kind="stable")
            negatives = background[:_MOST_NEGATIVES].joined(folder[order[-_PLAINEST:]])
            oddest = folder[order[: len(suspects)]]
            detector = DetectorTraining(oddest, ~suspects, negatives, inverse).fit(suspects)
            detected = detector.scores(folder)
            weight = float(odd.std() / (detected.std() + 1e-6))
            scores = odd + weight * detected
        shift = np.interp(self.limit, np.sort(odd), np.sort(scores) - np.sort(odd))
        detector = replace(detector, low=float(shift) / max(weight, 1e-9))
        return replace(self, detector=detector, detector_weight=weight)

    def values(self, pictures: Pictures) -> Array:
        values = self._left_over(pictures)
        if self.detector:
            values += self.detector_weight * (self.detector.values(pictures) - self.detector.low)
        return values

    def scores(self, pictures: Pictures) -> Array:
        scores = best_mean(self._left_over(pictures), pictures.sizes, _SCORED_PATCHES)
        if self.detector:
            scores += self.detector_weight * (self.detector.scores(pictures) - self.detector.low)
        return scores

    def novelty(self, values: Array) -> Array:
        edge = max(self.limit, 1e-3)
        return novelty(values, _SURE * edge, edge)

    def _left_over(self, pictures: Pictures) -> Array:
        along = pictures.flat @ constant(self.axes, pictures.points)
        left = array_namespace(along).clip(1 - (along * along).sum(1), min=0.0)
        left = left.reshape(pictures.sizes.shape)
        values: Array = left - _SHARED * left.mean(1)[:, None]
        return values


def _axes(background: Pictures, usual: Array) -> Array:
    rows = np.concatenate([background.flat, usual])
    ridge = (_FOLDER_RIDGE if len(usual) else _RIDGE) * len(rows) / background.sizes.shape[1]
    is_few = len(rows) < rows.shape[1]
    energies, vectors = np.linalg.eigh(rows @ rows.T if is_few else rows.T @ rows)
    energies, vectors = np.maximum(energies[-_MOST_AXES:], 0), vectors[:, -_MOST_AXES:]
    axes: Array = (rows.T @ vectors if is_few else vectors * np.sqrt(energies)) / np.sqrt(
        energies + ridge
    )
    return axes
