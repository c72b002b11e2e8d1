"""What the classes' names say of a picture, and how far they can be trusted."""

from dataclasses import dataclass

import numpy as np

from fsl_desktop.methods.base import Task
from fsl_desktop.methods.words.text_view import text_logits
from fsl_desktop.support.arrays import Array

_FOLDER_PULL, _CLASS_PULL = 0.5, 0.8  # of a name's usual logit, which is taken off
_HALF_TRUSTED = 10  # images
_FULL_WEIGHT = 1.3  # of names that agree with all else
_GUESSES_WORTH = 3.0  # examples, for each class
_UNTESTED = 0.6  # the agreement that is assumed of a lone taught class's name
_HELPFUL = 0.25  # of a class's images that its name must find
MATCH = -8.0  # the logit under which a name does not fit a picture


@dataclass(frozen=True)
class Names:
    texts: Array  # (classes, width); zeros for a name that says nothing
    dimensions: int
    offsets: Array
    weights: Array
    helps: Array  # by class

    def logits(self, embeddings: Array) -> Array:
        return text_logits(embeddings, self.texts, self.dimensions)

    def evidence(self, embeddings: Array) -> Array:
        """(n, classes) log odds: 0 where a name says nothing either way."""
        weighted: Array = (self.logits(embeddings) - self.offsets) * self.weights
        return weighted.astype(np.float32)


def earned(task: Task, dimensions: int, guesses: Array, sureness: Array) -> Names:
    """`guesses` are the examples' own answers for the folder, which the names are tested on too.

    A class with no example has only its name, which so counts in full.
    """
    assert task.texts is not None
    count, is_named = task.class_count, np.count_nonzero(task.texts, 1) > 0
    logits = text_logits(np.concatenate([task.examples, task.folder]), task.texts, dimensions)
    is_taught = np.bincount(task.labels, minlength=count) > 0
    labels = np.concatenate([task.labels, guesses])
    if is_taught.all():  # each class counts alike, or a common one's name would be held back
        usual = _CLASS_PULL * np.mean([logits[labels == c].mean(0) for c in range(count)], 0)
    else:
        usual = _FOLDER_PULL * logits.sum(0) / (len(logits) + _HALF_TRUSTED)
    offsets = usual - usual[is_named].mean() if is_named.any() else usual
    centred = logits - offsets

    totals = np.bincount(guesses, sureness, count)[guesses]
    worth = np.r_[
        np.ones(len(task.labels)), sureness * np.minimum(1, _GUESSES_WORTH / (totals + 1e-9))
    ]
    tested = is_named & is_taught
    worth = (
        worth
        * tested[labels]
        * np.r_[np.ones(len(task.labels)), np.full(len(guesses), is_taught.all())]
    )
    helps, agreement = is_named.copy(), _UNTESTED
    if (rivals := is_named.sum()) > 1 and tested.any():
        agrees = np.where(is_named, centred, -np.inf)[: len(labels)].argmax(1) == labels
        agreement = max(0, (worth @ agrees / worth.sum() - 1 / rivals) / (1 - 1 / rivals))
        found = np.bincount(labels, worth * agrees, count) >= _HELPFUL * np.bincount(
            labels, worth, count
        )
        helps &= ~tested | (found & (agreement > _HELPFUL / 2))
    weights = is_named * np.where(is_taught, _FULL_WEIGHT * agreement, 1)
    return Names(task.texts, dimensions, offsets + _neutral(centred[:, is_named]), weights, helps)


def _neutral(logits: Array) -> float:
    """Midway between a name that fits and one that does not. It matters where weights differ."""
    if logits.shape[1] < 2 or len(logits) < _HALF_TRUSTED:
        return MATCH
    return float(np.sort(logits, 1)[:, -2:].mean())
