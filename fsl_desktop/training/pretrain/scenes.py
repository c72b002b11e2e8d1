"""Training pictures in which the subject is small or off centre, made from ordinary ones."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

_SCENE = (288, 216)


def amid_clutter(subject: Image.Image, other: Image.Image, rng: np.random.Generator) -> Image.Image:
    """As a webcam sees it: near the middle, before a background that says nothing of the class."""
    background = other.resize(_SCENE).filter(ImageFilter.GaussianBlur(rng.uniform(1.5, 5)))
    return _pasted(subject, background, rng.uniform(0.65, 0.9), rng.uniform(0.35, 0.65, 2))


def anywhere(subject: Image.Image, other: Image.Image, rng: np.random.Generator) -> Image.Image:
    """As an inspector sees it: small, at any place on a plain surface."""
    surface = other.resize((3, 3)).resize(_SCENE, Image.Resampling.BICUBIC)
    background = Image.blend(surface, subject.resize((1, 1)).resize(_SCENE), 0.6)
    return _pasted(subject, background, rng.uniform(0.35, 0.55), rng.uniform(0, 1, 2))


def _pasted(
    subject: Image.Image, background: Image.Image, share: float, place: np.ndarray
) -> Image.Image:
    side = round(share * background.height)
    mask = Image.new("L", (side, side))
    ImageDraw.Draw(mask).rounded_rectangle((5, 5, side - 5, side - 5), side // 5, 255)
    left, top = (place * (np.array(background.size) - side)).astype(int)
    background.paste(
        subject.resize((side, side)), (left, top), mask.filter(ImageFilter.GaussianBlur(3))
    )
    return background
