"""A fit, and scoring items with it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fsl_desktop.engine.learning.training_set import TrainingSet
from fsl_desktop.engine.library import label_sets
from fsl_desktop.engine.vectors.vectors import Vectors
from fsl_desktop.errors import FslError
from fsl_desktop.media.framing import Region
from fsl_desktop.media.heat_map import HeatMap
from fsl_desktop.methods.adaptive.calibration import likeness
from fsl_desktop.methods.base import Classifier, LeftOut, Scores
from fsl_desktop.methods.close.classifier import CloseClassifier
from fsl_desktop.methods.words.classifier import WordsClassifier
from fsl_desktop.review import accuracy
from fsl_desktop.review.clips import deciding_frame
from fsl_desktop.support.arrays import Array, chunks, ids, is_among

_MUCH_ALIKE, _CONFUSED, _ENOUGH_TESTED = 0.5, 0.8, 6
_CHUNK = 1024  # fewer, and the threads would spend their time passing the GIL


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted classifier, and what it was fitted to. It never changes: any thread may use it."""

    number: int  # rises with each fit of a session
    classifier: Classifier
    classes: Array  # the class id of each column of the scores
    training_set: TrainingSet
    unbiased: Array  # of the examples
    left_out: LeftOut | None  # only from a thorough fit, as are the estimates
    estimates: dict[int, accuracy.ClassEstimate]
    sameness: float  # of the folder's pictures
    agreement: float  # of the labels of those that look alike

    @property
    def _close(self) -> tuple[CloseClassifier, Array] | None:
        """The part that looks at patches, and its class ids."""
        classifier, classes = self.classifier, self.classes
        if isinstance(classifier, WordsClassifier) and classifier.visuals:
            classifier, columns = classifier.visuals[0]
            classes = classes[columns]
        return (classifier, classes) if isinstance(classifier, CloseClassifier) else None

    @property
    def has_heat_maps(self) -> bool:
        return self._close is not None

    @cached_property
    def named_only(self) -> set[int]:
        """The classes that have no example, so that their confidence is rough."""
        return set(np.setdiff1d(self.classes, self.training_set.taught).tolist())

    @cached_property
    def unhelpful_names(self) -> set[int]:
        if not isinstance(self.classifier, WordsClassifier):
            return set()
        return set(self.classes[~self.classifier.names.helps].tolist())

    @property
    def knows_only_background(self) -> bool:
        return bool(self.classes.tolist() == [self.training_set.background])

    @property
    def needs_closer_look(self) -> bool:
        """Whether the pictures are much alike, and whole ones do not tell the classes apart."""
        if self.has_heat_maps or self.sameness < _MUCH_ALIKE:
            return False
        if self.knows_only_background:
            return True
        if not (self.left_out and len(self.left_out.examples) >= _ENOUGH_TESTED):
            return False
        truths = np.searchsorted(self.classes, self.training_set.labels[self.left_out.examples])
        return bool(self.left_out.probabilities[np.arange(len(truths)), truths].mean() < _CONFUSED)

    def heat_map(self, embedding: Array, region: Region, label: int | None = None) -> HeatMap:
        """For a class id; by default for the best class."""
        if not self._close:
            raise FslError("A heat map needs examples, or a folder in which to find some.")
        classifier, classes = self._close
        column = classes.tolist().index(label) if label in classes else None
        return HeatMap(classifier.heat(embedding, column), region)

    def left_out_shares(self, image: int) -> Array | None:
        """An example's probabilities by the other examples alone, if it was left out."""
        if not self.left_out:
            return None
        rows = self.left_out.probabilities[
            self.training_set.examples[self.left_out.examples] == image
        ]
        return rows[0] if len(rows) else None

    def of_clip(self, frames: Array) -> tuple[int, Scores]:
        """From its frames' embeddings, the deciding frame, and the clip's scores as one row."""
        scores, background = self.classifier.score(frames), self.training_set.background
        if self.training_set.has_several:
            frame, shares = int(scores.novelty.argmin()), scores.probabilities.max(0)
        else:
            column = self.classes.tolist().index(background) if background in self.classes else None
            frame, shares = deciding_frame(scores, column)
        return frame, Scores(shares[None], scores.novelty[[frame]])

    def columns(self, vectors: Vectors, items: Array, check: Callable[[], None]) -> dict[str, Any]:
        """The items' scores, as the item table's columns."""
        parts = []
        for part in chunks(len(items), _CHUNK):
            check()
            parts.append(self.classifier.score(vectors[items[part]]))
        probabilities, novelty = map(np.concatenate, zip(*parts, strict=True))
        moment = np.full(len(items), np.nan)
        for place in np.flatnonzero(is_among(items, ids(vectors.clips))).tolist():
            check()
            frame, scores = self.of_clip(vectors.frames(item := int(items[place])))
            moment[place] = vectors.clips[item].times[frame]
            probabilities[place], novelty[place] = scores.probabilities[0], scores.novelty[0]
        columns = probabilities.argmax(1)
        sureness = self._several if self.training_set.has_several else self._one
        return {
            "scored_by": self.number,
            "guess": self.classes[columns],
            "novelty": novelty,
            "moment": moment,
            **sureness(probabilities, columns, novelty),
        }

    def _one(self, probabilities: Array, columns: Array, novelty: Array) -> dict[str, Array]:
        rows = np.arange(len(columns))
        best = probabilities[rows, columns]
        probabilities[rows, columns] = 0  # a lone class has a runner-up of 0
        if len(self.classes) == 1:  # its probability is always 1, which would read as certainty
            best = likeness(novelty)
        margin = best - probabilities.max(1)
        return {"probability": best, "margin": margin, "guess_others": np.zeros(len(rows), int)}

    def _several(self, probabilities: Array, columns: Array, _novelty: Array) -> dict[str, Array]:
        """The probability is that of the whole set of labels."""
        sure, applies = np.maximum(probabilities, 1 - probabilities), probabilities >= 0.5
        applies[np.arange(len(columns)), columns] = False
        others = label_sets.codes_of(applies, self.classes)
        return {"probability": sure.prod(1), "margin": 2 * sure.min(1) - 1, "guess_others": others}
