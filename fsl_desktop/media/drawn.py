"""Leaves drawn by the program, for the sample project: no photograph has to be shipped."""

import colorsys
import math
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from fsl_desktop.support.arrays import Array

_CANVAS, _SIZE = 640, 256  # drawn large and reduced, for smooth edges
_ALONG = np.linspace(0, 1, 120)
_AROUND = np.linspace(-math.pi, math.pi, 361)
Shape = tuple[Array, list[tuple[float, float]]]  # an outline from the stalk up, and its veins' tips


def _blade(width: Array, vein_count: int) -> Shape:
    outline = np.concatenate([np.c_[width, _ALONG], np.c_[-width, _ALONG][::-1]])
    stops = np.linspace(25, 100, vein_count).astype(int)
    return outline, [
        (side * 0.85 * width.item(at), _ALONG.item(at)) for at in stops for side in (-1, 1)
    ]


def _oak(rng: np.random.Generator) -> Shape:
    lobes = 0.72 + 0.28 * np.sin(_ALONG * 2 * math.pi * rng.uniform(4, 5))
    return _blade(rng.uniform(0.3, 0.38) * np.sin(math.pi * _ALONG**1.3) ** 0.6 * lobes, 4)


def _birch(rng: np.random.Generator) -> Shape:
    teeth = 1 + 0.1 * (_ALONG * 17 % 1)
    return _blade(rng.uniform(0.32, 0.4) * np.sin(math.pi * _ALONG**0.55) * teeth, 5)


def _willow(rng: np.random.Generator) -> Shape:
    return _blade(rng.uniform(0.07, 0.11) * np.sin(math.pi * _ALONG**0.85), 7)


def _maple(rng: np.random.Generator) -> Shape:
    points = np.abs((_AROUND * 3 / math.pi) % 1 - 0.5) * 2
    reach = (
        (1 - rng.uniform(0.45, 0.55) * (1 - points)) * 0.68 * np.cos(_AROUND / 2).clip(0) ** 0.45
    )
    outline = np.c_[reach * np.sin(_AROUND), 0.22 + reach * np.cos(_AROUND)]
    return outline, [(0.9 * outline[at, 0], 0.9 * outline[at, 1]) for at in (60, 120, 240, 300)]


def _ginkgo(rng: np.random.Generator) -> Shape:
    angles = np.linspace(-1, 1, 81) * rng.uniform(0.75, 0.95)
    reach = 0.8 + 0.02 * np.cos(angles * 14) - 0.25 * np.exp(-((angles / 0.05) ** 2))
    edge = np.c_[reach * np.sin(angles), reach * np.cos(angles)]
    return np.concatenate([[[0, 0]], edge]), [(0.95 * x, 0.95 * y) for x, y in edge[4::8]]


KINDS: dict[str, Callable[[np.random.Generator], Shape]] = {
    "Oak": _oak,
    "Birch": _birch,
    "Willow": _willow,
    "Maple": _maple,
    "Ginkgo": _ginkgo,
}


def leaf(kind: str, rng: np.random.Generator) -> Image.Image:
    """Colour, turn, size and ground are random, so only the shape tells the kind."""
    outline, tips = KINDS[kind](rng)
    hue = rng.choice([0.27, 0.31, 0.22, 0.13, 0.07]) + rng.normal(0, 0.01)
    light = rng.uniform(0.3, 0.42)
    turn, scale = rng.uniform(-1.1, 1.1), rng.uniform(0.58, 0.72) * _CANVAS
    rotation = np.array([[math.cos(turn), math.sin(turn)], [math.sin(turn), -math.cos(turn)]])
    middle = _CANVAS * (0.5 + rng.normal(0, 0.025, 2))

    def placed(points: object) -> list[float]:
        flat: list[float] = (
            ((np.array(points) - (0, 0.4)) @ rotation * scale + middle).ravel().tolist()
        )
        return flat

    ground = _colour(rng.uniform(0.05, 0.6), rng.uniform(0.8, 0.93), 0.25)
    picture = Image.new("RGB", (_CANVAS, _CANVAS), ground)
    ImageDraw.Draw(picture).polygon(
        [v + 12 for v in placed(outline)], tuple(int(v * 0.8) for v in ground)
    )
    picture = picture.filter(ImageFilter.BoxBlur(8))
    pen, vein = ImageDraw.Draw(picture), _colour(hue, light - 0.13, 0.6)
    pen.polygon(placed(outline), _colour(hue, light, 0.6))
    fanned = kind in ("Maple", "Ginkgo")
    pen.line(placed([(0, -0.2), (0, 0.5 if kind == "Ginkgo" else 0.85)]), vein, 7)
    for x, y in tips:
        pen.line(placed([(0, 0.05 if fanned else max(0, y - 0.15)), (x, y)]), vein, 3)
    return picture.resize((_SIZE, _SIZE), Image.Resampling.BICUBIC)


def _colour(hue: float, light: float, saturation: float) -> tuple[int, ...]:
    return tuple(int(255 * part) for part in colorsys.hls_to_rgb(hue, light, saturation))
