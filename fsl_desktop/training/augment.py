"""Small random changes to training pictures, which leave their class as it is."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional


class Jitter(NamedTuple):
    """The most of each change."""

    turn: float  # radians
    zoom: float  # as a logarithm
    warp: float  # stretch and shear
    shift: float  # of half the side


_PHOTO_JITTER = Jitter(turn=0.25, zoom=0.18, warp=0.08, shift=0.14)
_LIGHT = 0.2


def jittered(pictures: Tensor, most: Jitter, rng: np.random.Generator) -> Tensor:
    """(n, channels, size, size) floats, each under an affine map of its own."""
    count = len(pictures)
    turn, zoom = rng.uniform(-1, 1, (2, count)) * [[most.turn], [most.zoom]]
    linear = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * np.exp(zoom)
    linear += rng.uniform(-most.warp, most.warp, linear.shape)
    shifts = rng.uniform(-most.shift, most.shift, (2, 1, count))
    maps = np.concatenate([linear, shifts], 1, dtype=np.float32).transpose(2, 0, 1)
    grid = functional.affine_grid(
        torch.tensor(maps, device=pictures.device), list(pictures.shape), False
    )
    return functional.grid_sample(pictures, grid.clamp(-1, 1), align_corners=True)


def varied(pixels: Tensor, flipped: bool, rng: np.random.Generator) -> Tensor:
    """(n, size, size, 3) photographs, moved a little and in another light."""
    pictures = jittered(pixels.permute(0, 3, 1, 2).float(), _PHOTO_JITTER, rng)
    draws = torch.tensor(rng.uniform(-1, 1, (2, len(pixels), 1, 1, 1)), dtype=torch.float32)
    light, contrast = draws.to(pixels.device)
    mean = pictures.mean((1, 2, 3), keepdim=True)
    lit: Tensor = (mean + (pictures - mean) * (1 + _LIGHT * contrast)) * (1 + _LIGHT * light)
    return (lit.flip(3) if flipped else lit).clamp(0, 255).round().byte().permute(0, 2, 3, 1)
