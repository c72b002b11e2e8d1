"""From the heat of a picture's segments to a map. The ONNX export traces this."""

from collections.abc import Callable

import numpy as np
from array_api_compat import array_namespace

from fsl_desktop.support.arrays import Array, constant

_SMOOTHED = 0.1  # just enough to put the peak in the middle of a segment
_WIDEST_GAP, _GAP_SHARE = 4, 0.98  # in patches; and of the heat around the gap
_BLUR = np.array([0.06, 0.24, 0.4, 0.24, 0.06])


def heat_map(heat: Array, members: Array) -> Array:
    """(rows, columns), as are the `members`."""
    filled = _filled(heat[members])
    xp, blurred = array_namespace(heat), filled
    for _ in range(2):
        first, last = blurred[:1], blurred[-1:]
        rows = _shifted(xp.concat([first, first, blurred, last, last]), len(_BLUR))
        blurred = (xp.stack(rows, axis=2) @ constant(_BLUR, heat)).T
    smooth: Array = filled + _SMOOTHED * (blurred - filled)
    return smooth


def _filled(heat: Array) -> Array:
    """A detector may answer to a target's rim, and its map would then be a ring around it."""
    xp, padded = array_namespace(heat), heat
    for _ in range(2):
        margin = [xp.zeros_like(padded[:1]) + heat.min()] * _WIDEST_GAP
        padded = xp.concat([*margin, padded, *margin]).T
    filled: Array = xp.maximum(heat, _GAP_SHARE * _filtered(_filtered(padded, xp.max), xp.min))
    return filled


def _filtered(values: Array, extreme: Callable[..., Array]) -> Array:
    """The extreme of each square that is just wider than a gap."""
    for _ in range(2):
        values = extreme(array_namespace(values).stack(_shifted(values, _WIDEST_GAP + 1)), axis=0).T
    return values


def _shifted(rows: Array, count: int) -> list[Array]:
    return [rows[start : start + 1 - count or None] for start in range(count)]
