"""Training pictures in which much says nothing of the class, made from ordinary ones."""

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

_SCENE = (288, 216)


def amid_clutter(target: Image.Image, other: Image.Image, rng: np.random.Generator) -> Image.Image:
    """As a phone or a webcam sees it: near the middle, in any colour, before any background."""
    part = other.crop((0, 0, other.width // 2 + 1, other.height // 3 + 1))
    background = _recoloured(part.resize(_SCENE), rng).filter(
        ImageFilter.GaussianBlur(rng.uniform(0, 3))
    )
    return _pasted(
        _recoloured(target, rng), background, rng.uniform(0.65, 0.9), rng.uniform(0.3, 0.7, 2)
    )


def anywhere(target: Image.Image, other: Image.Image, rng: np.random.Generator) -> Image.Image:
    """As an inspector sees it: small, at any place on a plain surface."""
    surface = other.resize((3, 3)).resize(_SCENE, Image.Resampling.BICUBIC)
    background = Image.blend(surface, target.resize((1, 1)).resize(_SCENE), 0.6)
    return _pasted(target, background, rng.uniform(0.35, 0.55), rng.uniform(0, 1, 2))


def by_day_or_night(
    target: Image.Image, scene: Image.Image, rng: np.random.Generator
) -> Image.Image:
    """As a camera trap sees it: anywhere in one scene, and half the time dim and grey."""
    picture = _pasted(target, scene.resize(_SCENE), rng.uniform(0.4, 0.65), rng.uniform(0, 1, 2))
    if rng.random() < 0.5:
        picture = ImageEnhance.Brightness(picture.convert("L").convert("RGB")).enhance(
            rng.uniform(0.35, 0.6)
        )
    return ImageEnhance.Contrast(picture).enhance(rng.uniform(0.7, 1.2))


def _recoloured(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    hue, *rest = image.convert("HSV").split()
    turn = int(rng.integers(256))
    turned = Image.merge("HSV", [hue.point(lambda level: (level + turn) % 256), *rest])
    return ImageEnhance.Brightness(turned.convert("RGB")).enhance(rng.uniform(0.6, 1.2))


def _pasted(
    target: Image.Image, background: Image.Image, share: float, place: np.ndarray
) -> Image.Image:
    side = round(share * background.height)
    mask = Image.new("L", (side, side))
    ImageDraw.Draw(mask).rounded_rectangle((5, 5, side - 5, side - 5), side // 3, 255)
    left, top = (place * (np.array(background.size) - side)).astype(int)
    background.paste(
        target.resize((side, side)), (left, top), mask.filter(ImageFilter.GaussianBlur(3))
    )
    return background
