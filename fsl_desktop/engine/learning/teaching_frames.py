"""The one frame from which a burst or a clip teaches. Safe on any thread.

A person labels the whole of it, but the subject may show in only a part. So with a background, the
frame that is least like the background's examples is taken, and otherwise the most typical.
"""

from collections import defaultdict

import numpy as np

from fsl_desktop.engine.learning.training_set import TrainingSet
from fsl_desktop.engine.vectors.vectors import Vectors
from fsl_desktop.methods.base import Prior
from fsl_desktop.support.arrays import Array, ids, is_among

_MOST_BACKGROUND = 200


def teaching_frames(
    training_set: TrainingSet, vectors: Vectors, prior: Prior
) -> tuple[TrainingSet, Vectors]:
    """The training set with one frame of each burst, and the vectors with each clip's chosen."""
    examples, labels = training_set.examples, training_set.labels
    clips = np.flatnonzero(is_among(examples, ids(vectors.clips)))
    if not (len(clips) or training_set.bursts.any()):
        return training_set, vectors
    # Centred on the examples, a clip's plain frames would lie opposite the background.
    space = prior.space(np.array(prior.centre or np.zeros(prior.dimensions), np.float32))
    plain = space.points(vectors[examples[labels == training_set.background][-_MOST_BACKGROUND:]])

    def chosen(frames: Array, label: int) -> int:
        points = space.points(frames)
        if len(plain) and label != training_set.background:
            return int((points @ plain.T).max(1).argmin())
        return int((points @ points.mean(0)).argmax())

    rows = ids(
        vectors.clips[item].rows[chosen(vectors.frames(item), label)]
        for item, label in zip(examples[clips].tolist(), labels[clips].tolist(), strict=True)
    )
    together = defaultdict(list)
    for place in np.flatnonzero(training_set.bursts).tolist():
        together[training_set.bursts[place], labels[place], training_set.others[place]].append(
            place
        )
    kept = training_set.bursts == 0
    for (_, label, _), places in together.items():
        places = [at for at in places if training_set.place_keys[at]] or places  # a marked one
        kept[places[chosen(vectors[examples[places]], label) if len(places) > 1 else 0]] = True
    return training_set.part(kept), vectors.with_rows(examples[clips], rows)
