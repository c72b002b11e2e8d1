"""Taking a smooth change of light out of a picture, such as a lamp at one side or a vignette."""

import torch
from torch import Tensor
from torch.nn import functional

from fsl_desktop.media.framing import PATCH_SIDE

_CELLS, _STEP = 24, 8  # along each side; and between two cells that are compared
_DARK = 2.0  # levels, which keep black from counting as infinitely dark
_STEEPEST = 0.3  # rise of the log level, over a third of the picture
_LEAST_GENTLE = 0.25  # of the rises
_MOST = 0.5  # of the log gain


def evenly_lit(pixels: Tensor) -> Tensor:
    """(n, height, width, 3) to the same in float32. The picture's overall brightness stays."""
    levels = pixels.float()
    # Each patch's brightest spot, since its mean would follow any pattern, such as a circuit.
    spots = functional.avg_pool2d(levels.mean(3)[:, None], 2)
    patches = functional.max_pool2d(spots, PATCH_SIDE // 2)
    cells = functional.interpolate((patches + _DARK).log(), (_CELLS, _CELLS), mode="bilinear")
    light = _light_across(cells) + _light_across(cells.mT).mT
    gain = functional.interpolate(
        (-light.clamp(-_MOST, _MOST)).exp(), pixels.shape[1:3], mode="bilinear"
    )
    return levels * gain.permute(0, 2, 3, 1)


def _light_across(cells: Tensor) -> Tensor:
    """A parabola from left to right. Medians fit it, so that things in the picture do not."""
    places = (torch.arange(_CELLS, device=cells.device) - (_CELLS - 1) / 2) / _STEP
    bend = _median(_rises(_rises(cells))) / 2 * (places.square() - places.square().mean())
    return bend + _median(_rises(cells - bend)) * places


def _rises(cells: Tensor) -> Tensor:
    return cells[..., _STEP:] - cells[..., :-_STEP]


def _median(values: Tensor) -> Tensor:
    """Of those that light could cause. The others come of edges. With too few left, it is 0."""
    flat = values.flatten(1)
    is_gentle = flat.abs() < _STEEPEST
    count = is_gentle.sum(1, keepdim=True)
    falling = torch.where(is_gentle, flat, -_STEEPEST).topk(flat.shape[1] // 2 + 1).values
    median = falling.gather(1, count // 2) * (count > _LEAST_GENTLE * flat.shape[1])
    return median[..., None, None]
