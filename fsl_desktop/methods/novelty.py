"""The one scale on which every classifier says how badly an image fits its classes."""

from fsl_desktop.support.arrays import Array, sigmoid

DEFAULT_STRICTNESS = 0.5


def novelty(values: Array, sure: float, edge: float) -> Array:
    """0 at the value of a sure member of a class, and 1 at the edge of the known."""
    return (values - sure) / (edge - sure)


def likeness(novelty: Array) -> Array:
    """From 0 to 1, and a half at the edge of the known. It is no probability."""
    alike: Array = sigmoid(1.5 * (1 - novelty))
    return alike


def novelty_limit(strictness: float) -> float:
    """The novelty past which an image is unknown. At 0 none is; at 1 a great many are."""
    return float("inf") if strictness <= 0 else 2 - 2 * strictness


def strictness_for(limit: float) -> float:
    return round(min(max(1 - limit / 2, 0), 1), 3)
