"""What the classes' names say of a picture, and how far they can be trusted."""

from dataclasses import dataclass

import numpy as np
from array_api_compat import array_namespace

from fsl_desktop.methods.base import Task
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.label_policy import LabelPolicy
from fsl_desktop.methods.words.text_view import has_tower_views, text_logits
from fsl_desktop.support.arrays import Array, constant, softmax

_FOLDER_PULL, _CLASS_PULL = 0.5, 0.8  # of a name's usual logit, which is taken off
_HALF_TRUSTED = 10  # images
_FULL_WEIGHT = 1.5  # of names that agree with all else
_OWN_NAME_WORTH = 4  # examples, for the belief that a class's pictures fit its own name best
_UNTESTED = 0.6  # the agreement that is assumed of a lone taught class's name
_HELPFUL = 0.25  # of a class's images that its name must find
_TAG_WEIGHT, _TAG_VARIANCE = 0.6, 2.0  # with several labels; the least variance of a name's logits
_UNTESTED_TAG = 0.7
_MOST_TAG_EVIDENCE = 2.0  # less than that of clear examples
_LEAST_SHARE = 1e-7
MATCH = -8.0  # the logit under which a name does not fit a picture


@dataclass(frozen=True)
class Names:
    texts: Array  # (classes, width); zeros for a name that says nothing
    offsets: Array
    weights: Array
    confusion: Array  # (classes, names): how often each name fits that class's pictures best
    helps: Array  # by class
    limits: Array | float = np.inf  # of the evidence

    def logits(self, embeddings: Embeddings) -> Array:
        if not has_tower_views(embeddings):
            return np.tile(self.offsets.astype(np.float32), (len(embeddings), 1))
        return text_logits(embeddings, self.texts)

    def evidence(self, embeddings: Embeddings) -> Array:
        """(n, classes) log odds: 0 where a name says nothing either way.

        A name speaks for every class whose examples it fits, so it cannot overrule them.
        """
        logits = self.logits(embeddings)
        xp, centred = array_namespace(logits), logits - constant(self.offsets, logits)
        best = xp.max(centred, axis=1, keepdims=True)
        shares = xp.exp(centred - best) @ constant(self.confusion.T, logits)
        weighted = (best + xp.log(shares + _LEAST_SHARE)) * constant(self.weights, logits)
        limits = constant(np.broadcast_to(self.limits, len(self.texts)).copy(), logits)
        limited: Array = xp.minimum(xp.maximum(weighted, -limits), limits)
        return limited


def earned(task: Task, policy: LabelPolicy) -> Names:
    """As the examples bear them out. A class with no example has only its name."""
    is_named = np.count_nonzero(task.texts, 1) > 0
    logits = np.concatenate([text_logits(e, task.texts) for e in (task.examples, task.folder)])
    return (_each_alone if policy.allows_several else _as_rivals)(task, logits, is_named)


def _as_rivals(task: Task, logits: Array, is_named: Array) -> Names:
    is_taught, own = task.has.any(0), slice(len(task.has))
    if is_taught.all():  # each class counts alike, or a common one's name would be held back
        usual = _CLASS_PULL * np.mean([logits[own][members].mean(0) for members in task.has.T], 0)
    else:
        usual = _FOLDER_PULL * logits.sum(0) / (len(logits) + _HALF_TRUSTED)
    offsets = usual - usual[is_named].mean() if is_named.any() else usual
    centred, tested = logits - offsets, is_named & is_taught
    helps, agreement, confusion = is_named.copy(), _UNTESTED, np.eye(task.class_count)
    if (rivals := is_named.sum()) > 1 and tested.any():
        named = softmax(np.where(is_named, centred[own], -np.inf))
        confusion += task.has.T @ named / _OWN_NAME_WORTH
        agrees = named.argmax(1) == task.labels
        agreement = max(0, (agrees[tested[task.labels]].mean() - 1 / rivals) / (1 - 1 / rivals))
        found = task.has[agrees].sum(0) >= _HELPFUL * task.has.sum(0)
        helps &= ~tested | (found & (agreement > _HELPFUL / 2))
    return Names(
        task.texts,
        offsets + _neutral(centred[:, is_named]),
        is_named * np.where(is_taught, _FULL_WEIGHT * agreement, 1),
        confusion / confusion.sum(1, keepdims=True),
        helps,
    )


def _each_alone(task: Task, logits: Array, is_named: Array) -> Names:
    """A name counts as far as it parts the examples that have its label from those that do not."""
    offsets, weights = np.full(task.class_count, MATCH), np.full(task.class_count, _UNTESTED_TAG)
    for column, (has, all_logits) in enumerate(zip(task.has.T, logits.T, strict=True)):
        own = all_logits[: len(has)]
        if has.any() and not has.all():
            high, low = own[has].mean(), own[~has].mean()
            variance = np.square(own - np.where(has, high, low)).mean() + _TAG_VARIANCE
            # Of the pictures without the label, those that come nearest matter.
            offsets[column] = (high + np.quantile(own[~has], 0.9)) / 2
            weights[column] = _TAG_WEIGHT * min(max(high - low, 0) / variance, 2)
        elif has.any():
            weights[column] = 0
        elif len(all_logits) >= _HALF_TRUSTED:
            offsets[column] = max(MATCH, np.quantile(all_logits, (0.1, 0.98)).mean())
    weights *= is_named
    limits = np.where(task.has.any(0), _MOST_TAG_EVIDENCE, np.inf)
    return Names(task.texts, offsets, weights, np.eye(task.class_count), weights > 0, limits)


def _neutral(logits: Array) -> float:
    """Midway between a name that fits and one that does not. It matters where weights differ."""
    if logits.shape[1] < 2 or len(logits) < _HALF_TRUSTED:
        return MATCH
    return float(np.sort(logits, 1)[:, -2:].mean())
