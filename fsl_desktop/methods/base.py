"""What every few-shot method is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fsl_desktop.errors import FslError
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.space import Space
from fsl_desktop.support.arrays import Array, as_float32, ids, one_hot
from fsl_desktop.support.progress import Check

FOLDER_SAMPLE = 1000  # how many unlabelled images a fit looks at
NO_HEAT = "A heat map needs examples, or a folder in which to find some."
_FEATURE_LENGTH = 3  # at which squared distances make about the right logits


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
    stretch: float = 0.0  # of the folder's main axes
    first_folder_share: float = 0.75  # of the scores, at one example a class
    lasting_folder_share: float = 0.0  # from five to ten; none from twenty
    least_reach: float = 0.0  # see `guessing.reach`: under this the folder gets no share
    guess_rounds: int = 2  # in which the folder's images are guessed, and then teach
    guess_pull: float = 0.5  # of one round's prototypes on the next round's guesses
    guess_sharpness: float = 8.0
    guess_shrinkage: float = 8.0  # a factor: guessed labels say less about the scatter
    neighbour_trust: float = 0.8  # against an image's own scores
    one_sided_link: float = 0.1  # the weight of one that only one of two neighbours would make
    log_sharpness: float = 0.0  # these three shift the default calibration
    novelty_shift: float = 0.0
    overlap_shift: float = 0.0

    @property
    def dimensions(self) -> int:
        return sum(self.view_sizes)

    @property
    def usual_centre(self) -> Array:
        return np.array(self.centre or np.zeros(self.dimensions), np.float32)

    def space(self, centre: Array) -> Space:
        return Space(centre, self.view_sizes, np.array(self.view_weights))

    def features(self, matrix: Array, centre: Array) -> Array:
        """What the neural methods compare: a lone view as it is, and more as a point."""
        if len(self.view_sizes) == 1:
            return as_float32(matrix)
        return _FEATURE_LENGTH * self.space(centre).points(matrix)


@dataclass(frozen=True, eq=False)
class Task:
    examples: Embeddings
    has: Array  # (n, classes): each example's labels. Only a class with a text may lack examples.
    unbiased: Array  # (n,) True where the model neither chose the example nor trained on it
    takes: Array  # (n,) equal and above 0 for the frames of one recording
    folder: Embeddings  # at most FOLDER_SAMPLE, unlabelled
    negatives: Embeddings  # which a person said are of no class
    background: int | None = None  # the column of the class with nothing in it
    # By example, the box around what it shows: left, top, right and bottom, from 0 to 1.
    places: Mapping[int, Array] = field(default_factory=dict)
    texts: Array = field(default_factory=lambda: np.zeros(0))  # by class; zeros say nothing
    grouped_share: float = 0.0  # of the examples, that were picked from groups of similar images

    @classmethod
    def of(cls, examples: Embeddings, labels: Array, folder: Embeddings | None = None) -> "Task":
        """Of independent examples that a person picked. Labels count from 0."""
        unbiased, takes, none = np.ones(len(labels), bool), np.zeros(len(labels), int), examples[:0]
        return cls(
            examples, one_hot(labels, labels.max() + 1), unbiased, takes, folder or none, none
        )

    @cached_property
    def labels(self) -> Array:
        """Each example's first."""
        labels: Array = self.has.argmax(1)
        return labels

    @property
    def class_count(self) -> int:
        return int(self.has.shape[1])

    @property
    def is_marked(self) -> Array:
        return np.isin(np.arange(len(self.has)), list(self.places))

    def part(self, kept: Array) -> "Task":
        """Of the whole pictures."""
        names = ("examples", "has", "unbiased", "takes")
        return replace(self, places={}, **{name: getattr(self, name)[kept] for name in names})

    def narrowed(self, dimensions: int) -> "Task":
        names = ("examples", "folder", "negatives")
        return replace(self, **{name: getattr(self, name).narrowed(dimensions) for name in names})


class Scores(NamedTuple):
    probabilities: Array  # (n, classes)
    novelty: Array  # (n,)

    def at(self, places: Array) -> "Scores":
        return Scores(self.probabilities[places], self.novelty[places])

    def replaced(self, places: Array | slice, others: "Scores") -> "Scores":
        """In place."""
        self.probabilities[places], self.novelty[places] = others
        return self


# From a mask of the images that need the tower, to those that it has read, and all their views.
AskTower = Callable[[Array], tuple[Array, Embeddings | None]]


class LeftOut(NamedTuple):
    """How examples are classified when they and their near copies are left out."""

    examples: Array  # (m,) indices into the task's examples
    probabilities: Array  # (m, classes)
    groups: Array  # (m,) equal for those that were left out together


@dataclass(frozen=True, kw_only=True)
class Classifier(ABC):
    """A fitted classifier: data, and one forward pass over it."""

    space: Space
    left_out: LeftOut | None = None  # None after a quick refit

    @abstractmethod
    def score(self, embeddings: Embeddings) -> Scores:
        """Each row's scores depend on that row alone.

        The ONNX export traces this with torch tensors, so it keeps to what both kinds of array do.
        """

    def needs_tower(self, embeddings: Embeddings) -> Array:
        """Which of these would get a better answer with the image tower's views beside them."""
        return np.zeros(len(embeddings), bool)

    def score_asking(self, embeddings: Embeddings, ask: AskTower) -> Scores:
        """With the tower's views where they are needed and at hand."""
        gets, both = ask(self.needs_tower(embeddings))
        if both is None or gets.all():
            return self.score(both or embeddings)
        others = np.maximum((~gets).cumsum() - 1, 0)
        return self.score(embeddings[~gets]).at(others).replaced(gets, self.score(both))

    @property
    def has_heat_maps(self) -> bool:
        return False

    def heat(self, embedding: Embeddings) -> Array:
        """(classes, SEGMENTS): how much each of one picture's segments speaks for each class.

        It is about 0 on the background, and 1 on a usual target. It is traced as `score` is.
        """
        raise FslError(NO_HEAT)

    @property
    def unhelpful_names(self) -> Array:
        """The columns of the classes whose names the examples contradict."""
        return ids()


class Learner(ABC):
    """A way to fit a classifier. One may wrap another, as words wrap the close look."""

    @abstractmethod
    def fit(self, task: Task, check: Check = lambda: None) -> Classifier: ...

    def refit(self, task: Task, previous: Classifier | None) -> Classifier:
        """A quick fit, which takes what is slow to find from a fit to nearly the same task."""
        return self.fit(task)

    def guess(self, task: Task, queries: Embeddings) -> Array:
        """Each query's best class."""
        best: Array = self.fit(task).score(queries).probabilities.argmax(1)
        return best
