"""What a fine-tuning is given, and what it reports. Known without importing torch."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from fsl_desktop.errors import FslError
from fsl_desktop.media.framing import Region
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.project.sources import PictureSources
from fsl_desktop.support.arrays import Array
from fsl_desktop.training.holdout import LEAST_INDEPENDENT, Paired

FOLDS = 3
MOST_LABELS = 2000
MOST_AN_EPISODE = 200  # images
_USUAL_EPISODE = 30


@dataclass(frozen=True)
class TuningRecipe:
    episodes: int = 36  # on all the labels; a fold gets its share of them
    ways: int = 10  # or as many classes as there are
    shots: int | None = None  # None fills an episode of the usual size
    queries: int | None = None
    rate: float = 2e-4
    flips: bool = False
    seed: int = 0

    def shape(self, classes: int) -> tuple[int, int, int]:
        """Ways, shots and queries."""
        ways = min(self.ways, classes)
        each = max(2, _USUAL_EPISODE // ways)
        queries = self.queries or max(1, each // 3)
        shots = self.shots or max(1, each - queries)
        if ways * (shots + queries) > MOST_AN_EPISODE:
            raise FslError(
                f"An episode can have at most {MOST_AN_EPISODE} images. "
                "Lower the ways, the shots or the queries."
            )
        return ways, shots, queries

    @property
    def fold_episodes(self) -> int:
        return max(1, self.episodes * (FOLDS - 1) // FOLDS)


class Labelled(NamedTuple):
    pictures: list[tuple[PictureSources, Region]]
    labels: Array  # from 0; of several, the rarest
    has: Array  # (n, classes)
    background: int | None  # its column
    groups: Array  # equal for near copies and the frames of one take
    points: Array  # in the space of the model in use
    by_tower: Embeddings | None = None  # which is never fine-tuned


class Goal(Enum):
    WIN = auto()  # train on all the labels only after a win
    FORCE = auto()  # compare, and then train whatever the result
    OVERRULE = auto()  # only train


class Point(NamedTuple):
    """A step of a live curve."""

    stage: int  # a fold's number from 0, or FOLDS for all the labels
    episode: int  # counted over all stages
    loss: float | None = None
    recall: float | None = None  # per cent, on the fold's held-out labels


@dataclass(frozen=True)
class Verdict:
    paired: Paired | None = None  # None where there are too few labels to tell
    has_room: bool = True  # whether a win was possible at all
    measure: str = "Mean recall"

    @property
    def wins(self) -> bool:
        return bool(self.paired and self.paired.wins)

    def __str__(self) -> str:
        if (paired := self.paired) is None:
            return (
                f"Too few labels to tell. It takes {LEAST_INDEPENDENT} different examples over two "
                "or more classes, where near copies and the frames of one take count as one."
            )
        tested = f"{self.measure} on {paired.tested} held-out labels"
        if not self.has_room:
            return (
                f"No win is possible. {tested} is {paired.before:.1f}% already, "
                "and so few errors cannot show that another model is better."
            )
        return (
            f"{'Fine-tuning wins' if paired.wins else 'No win'}. {tested}: {paired.before:.1f}% "
            f"before, {paired.after:.1f}% after ({paired.gain:+.1f} points; "
            f"a win takes more than {paired.margin:+.1f})."
        )
