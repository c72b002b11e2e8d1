"""Finding what a class's examples share and the others lack, though nobody has said where it is.

That thing is the class's target. This is multiple-instance learning with a linear detector, whose
direction is the target's mean less the background's, whitened by the covariance of the folder's
patches (Hariharan et al. 2012).
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from array_api_compat import array_namespace

from fsl_desktop.methods.segments import Segments, best_mean, best_shares
from fsl_desktop.support.arrays import Array, constant

_RIDGE = 0.3  # of the mean variance
_FIRST_PATCHES, _TARGET_PATCHES, _SCORED_PATCHES = 10, 4, 3
_AGREEMENT = 0.7  # the worth of being like the other examples, against being unlike the negatives
_MARKED_WEIGHT = 3.0
_LEAST_SPREAD = 0.2  # of the gap between the target's scores and the negatives'
_LEAST_VARIANCE = 0.3
_FOLDER_WORTH = 0.5  # of a folder's image against an example, in setting the scale
_UNTESTED_SHARE = 0.6  # of a lone example's score, which other images of its class would get


@dataclass(frozen=True)
class Pictures:
    points: Array  # (n, segments, width)
    sizes: Array  # (n, segments)

    @classmethod
    def of(cls, segments: Segments, centre: Array) -> "Pictures":
        return cls(segments.points(centre), segments.sizes)

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, places: Array | slice) -> "Pictures":
        return Pictures(self.points[places], self.sizes[places])

    def joined(self, other: "Pictures") -> "Pictures":
        return Pictures(
            np.vstack([self.points, other.points]), np.vstack([self.sizes, other.sizes])
        )

    @property
    def flat(self) -> Array:
        return self.points.reshape(-1, self.points.shape[2])

    @property
    def mean(self) -> Array:
        mean: Array = self.sizes.ravel() @ self.flat / self.sizes.sum()
        return mean

    def pooled(self, values: Array, count: int) -> Array:
        """(n, width): the mean of each picture's best patches."""
        pooled: Array = np.einsum("ns,nsd->nd", best_shares(values, self.sizes, count), self.points)
        return pooled


def whitening(pictures: Pictures) -> Array:
    """The inverse covariance. Segments count by their size, or it would flatten what is rare."""
    shares = pictures.sizes.reshape(-1, 1) / pictures.sizes.sum()
    weighted = (pictures.flat - pictures.mean) * np.sqrt(shares)
    covariance = weighted.T @ weighted
    covariance[np.diag_indices_from(covariance)] += _RIDGE * covariance.diagonal().mean() + 1e-6
    return np.linalg.inv(covariance)


@dataclass(frozen=True)
class Detector:
    target: Array  # the mean of its patches
    usual: Array  # the mean of the negatives' patches
    direction: Array
    high: float = 1.0  # the usual score of a picture with the target, and of one without
    low: float = 0.0
    variance: float = 0.0

    @classmethod
    def towards(cls, target: Array, usual: Array, inverse: Array) -> "Detector":
        direction = inverse @ (target - usual)
        return cls(target, usual, direction / np.sqrt(direction @ (target - usual) + 1e-9))

    def values(self, pictures: Pictures) -> Array:
        direction = constant(self.direction, pictures.points)
        values: Array = pictures.points @ direction - float(self.usual @ self.direction)
        return values

    def scores(self, pictures: Pictures) -> Array:
        return best_mean(self.values(pictures), pictures.sizes, _SCORED_PATCHES)

    @property
    def slope(self) -> float:
        """Of the log odds. It is 0 where left-out examples score no higher than the negatives."""
        gap = max(self.high - self.low, 0)
        return gap / (self.variance + (_LEAST_SPREAD * gap) ** 2 + _LEAST_VARIANCE)


@dataclass(frozen=True)
class Detectors:
    """Those of all the classes, run in one pass. The background, for one, has none."""

    by_column: Mapping[int, Detector]
    class_count: int

    def values(self, pictures: Pictures) -> Array:
        """(classes, n, segments)."""
        flat = pictures.flat
        offsets = constant(self._each(lambda e: e.usual @ e.direction), flat)[:, None]
        values: Array = constant(self._directions, flat) @ flat.T - offsets
        return values.reshape(self.class_count, *pictures.sizes.shape)

    def scores(self, pictures: Pictures) -> Array:
        """(n, classes)."""
        sizes = array_namespace(pictures.sizes).tile(pictures.sizes, (self.class_count, 1))
        means = best_mean(self.values(pictures).reshape(sizes.shape), sizes, _SCORED_PATCHES)
        return means.reshape(self.class_count, -1).T

    def log_odds(self, scores: Array) -> Array:
        middles, slopes = self._each(lambda e: (e.high + e.low) / 2), self._each(lambda e: e.slope)
        odds: Array = (scores - constant(middles, scores)) * constant(slopes, scores)
        return odds

    def heat(self, picture: Pictures) -> Array:
        """(classes, segments): 0 at the negatives' best places, and 1 at a usual target."""
        values = self.values(picture)[:, 0].T
        lows, gains = self._each(lambda e: e.low), self._each(lambda e: 1 / max(e.high - e.low, 1))
        heat: Array = ((values - constant(lows, values)) * constant(gains, values)).T
        return heat

    @cached_property
    def _directions(self) -> Array:
        return self._each(lambda each: each.direction)

    def _each(self, value: Callable[[Detector], Array | float]) -> Array:
        """By column, and zeros where there is no detector."""
        own = np.array([*map(value, self.by_column.values())], np.float32)
        found = np.zeros((self.class_count, *own.shape[1:]), np.float32)
        found[[*self.by_column]] = own
        return found


class DetectorTraining:
    """One class's examples against its negatives. A marked example has only its box's sizes."""

    def __init__(
        self, examples: Pictures, is_marked: Array, negatives: Pictures, inverse: Array
    ) -> None:
        self._examples, self._is_marked = examples, is_marked
        self._negatives, self._inverse, self._usual = negatives, inverse, negatives.mean
        self._weights = np.where(is_marked, _MARKED_WEIGHT, 1).astype(np.float32)
        shape, flat = examples.sizes.shape, examples.flat
        self._oddness = -(flat @ negatives.flat.T).max(1).reshape(shape)
        self._likeness = (flat @ flat.T).reshape(*shape, *shape).max(3)  # to each other example
        self._likeness[np.arange(shape[0]), :, np.arange(shape[0])] = 0

    def fit(self, kept: Array) -> Detector:
        """On the examples of a mask. Its scale is not set."""
        examples, weights = self._examples[kept], self._weights[kept]
        shared = self._likeness[kept][:, :, kept].sum(2) / max(1, len(examples) - 1)
        is_marked = self._is_marked[kept]
        first = examples.pooled(self._oddness[kept] + _AGREEMENT * shared, _FIRST_PATCHES)
        rough = self._towards(first[is_marked].mean(0) if is_marked.any() else first.mean(0))
        targets = examples.pooled(rough.values(examples), _TARGET_PATCHES)
        return self._towards(weights @ targets / weights.sum())

    def scaled(self, detector: Detector, left_out: Array) -> Detector:
        """`left_out` are scores of its examples by detectors that had not seen them."""
        lows = detector.scores(self._negatives)
        if not len(left_out):
            gaps = detector.scores(self._examples) - lows.mean()
            left_out = lows.mean() + _UNTESTED_SHARE * gaps
        variance = float(left_out.var() + lows.var()) / 2
        return replace(
            detector, high=float(left_out.mean()), low=float(lows.mean()), variance=variance
        )

    def with_folder(
        self, start: Detector, last: Detector, folder: Pictures, sure: Array, chances: Array
    ) -> Detector:
        """`start`, moved by the folder's images, whose weights as examples are `sure`.

        `chances` has two rows: that each has the class, and that it is a negative.
        """
        found = folder.pooled(last.values(folder), _TARGET_PATCHES)
        taught = self._weights.sum()
        moved = self._towards((taught * start.target + sure @ found) / (taught + sure.sum()))
        scores, lows = moved.scores(folder), moved.scores(self._negatives)

        def blend(known: float, count: float, shares: Array) -> float:
            shares = _FOLDER_WORTH * shares
            return float((count * known + shares @ scores) / (count + shares.sum()))

        return replace(
            moved,
            high=blend(start.high, len(self._examples), chances[0]),
            low=blend(lows.mean(), len(lows), chances[1]),
            variance=start.variance,
        )

    def _towards(self, target: Array) -> Detector:
        return Detector.towards(target.astype(np.float32), self._usual, self._inverse)
