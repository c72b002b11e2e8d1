"""A fit, and scoring items with it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fsl_desktop.engine.learning.training_set import TrainingSet
from fsl_desktop.engine.vectors.vectors import Vectors
from fsl_desktop.methods.adaptive.calibration import likeness
from fsl_desktop.methods.base import Classifier, LeftOut
from fsl_desktop.review import accuracy
from fsl_desktop.support.arrays import Array, chunks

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

    def left_out_shares(self, image: int) -> Array | None:
        """An example's probabilities by the other examples alone, if it was left out."""
        if not self.left_out:
            return None
        rows = self.left_out.probabilities[
            self.training_set.examples[self.left_out.examples] == image
        ]
        return rows[0] if len(rows) else None

    def columns(self, vectors: Vectors, items: Array, check: Callable[[], None]) -> dict[str, Any]:
        """The items' scores, as the item table's columns."""
        parts = []
        for part in chunks(len(items), _CHUNK):
            check()
            parts.append(self.classifier.score(vectors[items[part]]))
        probabilities, novelty = map(np.concatenate, zip(*parts, strict=True))
        rows, columns = np.arange(len(items)), probabilities.argmax(1)
        best = probabilities[rows, columns]
        probabilities[rows, columns] = 0  # a lone class has a runner-up of 0
        if len(self.classes) == 1:  # its probability is always 1, which would read as certainty
            best = likeness(novelty)
        return {
            "scored_by": self.number,
            "guess": self.classes[columns],
            "probability": best,
            "margin": best - probabilities.max(1),
            "novelty": novelty,
        }
