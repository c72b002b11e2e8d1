"""What every few-shot method is given, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import numpy as np

from fsl_desktop.methods.space import Space
from fsl_desktop.support.arrays import Array

FOLDER_SAMPLE = 1000  # how many unlabelled images a fit looks at
FEATURE_LENGTH = 3  # at which squared distances make about the right logits


@dataclass(frozen=True)
class Prior:
    """What episodic training has learned about a backbone's embeddings."""

    view_sizes: tuple[int, ...]
    view_weights: tuple[float, ...]
    shrinkage: float  # added to the within-class scatter
    noise_share: float  # of a prototype's expected noise, taken off its distance
    centre: tuple[float, ...] = ()  # the mean training embedding, for projects of few images
    gate: tuple[float, ...] = ()  # see `view_gate`: a coefficient for each of its signs
    gate_usual: tuple[float, ...] = ()  # each view's mean gate in training
    uncentred: float = 0.0  # the share of the centre that is left in
    view_pull: float = 0.2  # of a project's view weights towards the learned ones
    lasting_folder_share: float = 0.0  # of the scores, from five examples a class on
    log_sharpness: float = 0.0  # these three shift the default calibration
    novelty_shift: float = 0.0
    overlap_shift: float = 0.0

    @property
    def dimensions(self) -> int:
        return sum(self.view_sizes)

    @property
    def is_raw(self) -> bool:
        return len(self.view_sizes) == 1

    def space(self, centre: Array) -> Space:
        return Space(centre[: self.dimensions], self.view_sizes, np.array(self.view_weights))

    def features(self, embeddings: Array, centre: Array) -> Array:
        """What the neural methods compare: a lone view as it is, and several as a point."""
        if self.is_raw:
            return embeddings.astype(np.float32)
        return FEATURE_LENGTH * self.space(centre).points(embeddings)


@dataclass(frozen=True)
class Task:
    """Embeddings are raw rows of a backbone's views."""

    examples: Array  # (n, dimensions)
    labels: Array  # (n,), from 0 up with none missed out
    unbiased: Array  # (n,) True where the model neither chose the example nor trained on it
    bursts: Array  # (n,) equal and above 0 for frames of one take
    folder: Array  # (at most FOLDER_SAMPLE, dimensions), unlabelled
    negatives: Array  # (k, dimensions), which a person said are of no class
    background: int | None = None  # the label of the class with nothing in it
    # By example, the box around its subject: left, top, right and bottom, from 0 to 1.
    places: Mapping[int, Array] = field(default_factory=dict)

    # With words, a text embedding for each class, and zeros for one whose name says nothing.
    # Only then may a class lack examples.
    texts: Array | None = None
    # With several labels an image, (n, classes): which each example has. `labels` has the first.
    memberships: Array | None = None

    @classmethod
    def of(cls, examples: Array, labels: Array, folder: Array | None = None) -> "Task":
        """Of independent examples that a person picked."""
        unbiased, bursts, none = (
            np.ones(len(labels), bool),
            np.zeros(len(labels), int),
            examples[:0],
        )
        return cls(examples, labels, unbiased, bursts, none if folder is None else folder, none)

    def views(self, dimensions: int) -> "Task":
        """Without what an encoder keeps behind its views."""
        parts = ("examples", "folder", "negatives")
        return replace(self, **{name: getattr(self, name)[:, :dimensions] for name in parts})

    @property
    def is_marked(self) -> Array:
        return np.isin(np.arange(len(self.labels)), list(self.places))

    def part(self, kept: Array) -> "Task":
        """Of the whole pictures."""
        return replace(
            self,
            places={},
            examples=self.examples[kept],
            labels=self.labels[kept],
            unbiased=self.unbiased[kept],
            bursts=self.bursts[kept],
        )

    @property
    def class_count(self) -> int:
        return int(self.labels.max()) + 1 if self.texts is None else len(self.texts)


class Scores(NamedTuple):
    probabilities: Array  # (n, classes)
    novelty: Array  # (n,) rises as an image fits no class; about 1 at the edge of the known


class LeftOut(NamedTuple):
    """How examples are classified when they and their near copies are left out."""

    examples: Array  # (m,) indices into the task's examples
    probabilities: Array  # (m, classes)
    groups: Array  # (m,) equal for those that were left out together


class Classifier(Protocol):
    @property
    def space(self) -> Space: ...

    @property
    def prototypes(self) -> list[tuple[int, Array]]:
        """Each prototype's class, and the indices of the examples behind it."""

    def score(self, embeddings: Array) -> Scores:
        """Each row's scores depend on that row alone."""

    @property
    def left_out(self) -> LeftOut | None:
        """None after a quick refit."""


DEFAULT_STRICTNESS = 0.5


def novelty_limit(strictness: float) -> float:
    """The novelty past which an image is unknown. At 0 none is; at 1 a great many are."""
    return float("inf") if strictness <= 0 else 2 - 2 * strictness


def strictness_for(limit: float) -> float:
    return round(min(max(1 - limit / 2, 0), 1), 3)
