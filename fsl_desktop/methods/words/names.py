"""What the classes' names say of a picture, and how far they can be trusted."""

from dataclasses import dataclass

import numpy as np

from fsl_desktop.methods.base import Task
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.label_policy import LabelPolicy
from fsl_desktop.methods.words.text_view import has_tower_views, text_logits
from fsl_desktop.support.arrays import Array, constant

_FOLDER_PULL, _CLASS_PULL = 0.5, 0.8  # of a name's usual logit, which is taken off
_HALF_TRUSTED = 10  # images
_FULL_WEIGHT = 1.3  # of names that agree with all else
_UNTESTED = 0.6  # the agreement that is assumed of a lone taught class's name
_HELPFUL = 0.25  # of a class's images that its name must find
MATCH = -8.0  # the logit under which a name does not fit a picture


@dataclass(frozen=True)
class Names:
    texts: Array  # (classes, width); zeros for a name that says nothing
    offsets: Array
    weights: Array
    helps: Array  # by class

    def logits(self, embeddings: Embeddings) -> Array:
        if not has_tower_views(embeddings):
            return np.tile(self.offsets.astype(np.float32), (len(embeddings), 1))
        return text_logits(embeddings, self.texts)

    def evidence(self, embeddings: Embeddings) -> Array:
        """(n, classes) log odds: 0 where a name says nothing either way."""
        logits = self.logits(embeddings)
        weighted: Array = (logits - constant(self.offsets, logits)) * constant(self.weights, logits)
        return weighted


def earned(task: Task, policy: LabelPolicy) -> Names:
    """As the examples bear them out. A class with no example has only its name, counted in full."""
    is_named, is_taught = np.count_nonzero(task.texts, 1) > 0, task.has.any(0)
    logits = np.concatenate([text_logits(e, task.texts) for e in (task.examples, task.folder)])
    own = slice(len(task.has))
    if is_taught.all():  # each class counts alike, or a common one's name would be held back
        usual = _CLASS_PULL * np.mean([logits[own][members].mean(0) for members in task.has.T], 0)
    else:
        usual = _FOLDER_PULL * logits.sum(0) / (len(logits) + _HALF_TRUSTED)
    offsets = usual - usual[is_named].mean() if is_named.any() else usual
    centred, tested = logits - offsets, is_named & is_taught
    helps, agreement = is_named.copy(), _UNTESTED
    if (rivals := is_named.sum()) > 1 and tested.any():
        agrees = np.where(is_named, centred[own], -np.inf).argmax(1) == task.labels
        agreement = max(0, (agrees[tested[task.labels]].mean() - 1 / rivals) / (1 - 1 / rivals))
        found = task.has[agrees].sum(0) >= _HELPFUL * task.has.sum(0)
        helps &= ~tested | (found & (agreement > _HELPFUL / 2))
    weights = is_named * np.where(is_taught, _FULL_WEIGHT * agreement, 1)
    return Names(task.texts, offsets + _neutral(centred[:, is_named]), weights, helps)


def _neutral(logits: Array) -> float:
    """Midway between a name that fits and one that does not. It matters where weights differ."""
    if logits.shape[1] < 2 or len(logits) < _HALF_TRUSTED:
        return MATCH
    return float(np.sort(logits, 1)[:, -2:].mean())
