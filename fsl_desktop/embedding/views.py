"""The views that make up an embedding: where each looks, and how many numbers it gets."""

from typing import Literal, NamedTuple

STAGES = 4  # evenly spaced depths of the network: blocks 3, 6, 9 and 12 of DINOv2
GRID_SIDE = 3


class View(NamedTuple):
    kind: Literal["token", "centre", "odd", "spread", "grid"]
    stage: int
    size: int
    weight: float  # its share of the distance, before training

    @property
    def name(self) -> str:
        return f"{self.kind} {self.stage}"


# token: the class token. centre: patches pooled about the middle. odd: what the patches unlike
# the rest add, wherever they lie. spread: texture. grid: what is where.
VIEWS = (
    View("token", 3, 320, 0.3),
    View("centre", 3, 320, 0.2),
    View("centre", 2, 240, 0.12),
    View("centre", 1, 112, 0.04),
    View("centre", 0, 64, 0.03),
    View("odd", 3, 128, 0.05),
    View("odd", 2, 96, 0.03),
    View("spread", 3, 96, 0.04),
    View("spread", 2, 96, 0.04),
    View("spread", 1, 80, 0.04),
    View("spread", 0, 64, 0.03),
    View("grid", 3, 216, 0.04),
    View("grid", 2, 216, 0.04),
)
# The full look keeps the class token whole, so that it knows all that plain DINOv2 does.
FULL_VIEWS = (
    View("token", 3, 384, 0.45),
    View("centre", 3, 256, 0.15),
    *(view._replace(weight=0.8 * view.weight) for view in VIEWS[2:]),
)


class TowerView(NamedTuple):
    """Of the image tower. These follow the view in which it meets words."""

    kind: Literal["token", "centre", "spread"]
    size: int

    @property
    def name(self) -> str:
        return f"tower {self.kind}"


TOWER_BLOCK = 8  # whose patches are pooled: later ones only repeat the token
TOWER_VIEWS = (TowerView("token", 384), TowerView("centre", 192), TowerView("spread", 128))
