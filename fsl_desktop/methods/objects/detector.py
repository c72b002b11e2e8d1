"""Where a picture's objects are, whatever their class: the peaks of a linear map of its patches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fsl_desktop.methods.objects.boxes import log_sizes, sides, without_repeats
from fsl_desktop.methods.objects.levels import Level
from fsl_desktop.methods.objects.scales import USUAL_SPAN
from fsl_desktop.support.arrays import Array

FAINTEST = 0.05
_SMOOTHING, _VOTING = 0.4, 0.7  # patches
_COARSER = 0.9  # the weight of a peak that is not in the finest level
_ODD_SIZE = 0.05


class Proposals(NamedTuple):
    boxes: Array
    strengths: Array  # falling

    def over(self, least: float) -> "Proposals":
        return Proposals(*(each[self.strengths > least] for each in self))


@dataclass(frozen=True, eq=False)
class Detector:
    # (CONTEXT, 5): how central a patch is, and its object's offset and log size, each in x and y.
    weights: Array
    usual_sizes: Array  # (classes, 2): the mean and the spread of their log sizes

    def proposals(self, levels: Sequence[Level], unit: float, least: float = FAINTEST) -> Proposals:
        """`unit` is the picture's: see `Scales`."""
        peaks = [self._peaks(level, least) for level in levels]
        boxes = np.concatenate([each.boxes for each in peaks])
        strengths = np.concatenate(
            [e.strengths * (_COARSER if n else 1) for n, e in enumerate(peaks)]
        )
        means, spreads = self.usual_sizes.T
        oddness = np.square((log_sizes(boxes / unit)[:, None] - means) / spreads).min(1)
        strengths *= np.exp(-_ODD_SIZE * oddness)
        order = np.argsort(-strengths, kind="stable")[: np.count_nonzero(strengths > least)]
        order = order[without_repeats(boxes[order])]
        return Proposals(boxes[order], strengths[order])

    def _peaks(self, level: Level, least: float) -> Proposals:
        """Each one's box is the mean of those that the patches around it give."""
        from scipy.ndimage import gaussian_filter, maximum_filter  # slow to load

        maps = level.maps(self.weights)
        strengths = gaussian_filter(maps[..., 0], _SMOOTHING, mode="nearest")
        is_peak = (strengths >= maximum_filter(strengths, 3)) & (strengths > least)
        middles = (
            level.middles(*np.indices(is_peak.shape)) + maps[..., 1:3].clip(-2, 2) * level.side
        )
        votes = np.dstack([middles, maps[..., 3:].clip(-1.5, 1.5), np.ones(is_peak.shape)])
        votes = gaussian_filter(votes * maps[..., :1].clip(1e-3) ** 2, _VOTING, axes=(0, 1))[
            is_peak
        ]
        middles, halves = np.split(votes[:, :4] / votes[:, 4:], 2, 1)
        halves = np.exp(halves) * USUAL_SPAN * level.side / 2
        boxes = np.c_[middles - halves, middles + halves].clip(0, level.size * 2)
        has_area = sides(boxes).min(1) >= 1
        return Proposals(boxes[has_area], strengths[is_peak][has_area])
