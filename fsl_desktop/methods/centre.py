"""Where a project's embeddings are centred."""

from dataclasses import replace

import numpy as np

from fsl_desktop.methods.base import Prior, Task
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.space import Space
from fsl_desktop.support.arrays import Array, unit

_FOLDER_PULL = 0.7  # which puts untaught classes further from the prototypes
_MOST_LEFT = 0.55  # of the spread, or pictures that are much alike would all become one
_SAMPLE = 128


def centre_of(task: Task, prior: Prior) -> Array:
    folder, count = task.folder.matrix, len(task.folder)
    means = np.stack([task.examples.matrix[own].mean(0, np.float32) for own in task.has.T])
    centre = means.mean(0)
    if count:
        pull = _FOLDER_PULL * count / (count + 5) * _variety(folder, means, prior)
        centre += pull * (folder.mean(0, np.float32) - centre)
    # A lone class centred on itself would leave nothing to tell it from other images by.
    pull = 1 / (task.class_count**2 + count / 4) * (0.8 if task.class_count == 1 else 0.5)
    moved: Array = centre + np.float32(pull) * (prior.usual_centre - centre)
    return moved


def _variety(folder: Array, means: Array, prior: Prior) -> float:
    """From 1 down to 0 as one class fills the folder: centred on itself, it would be all noise."""
    if len(means) == 1:
        return 1.0
    rough = prior.space(means.mean(0))
    nearest = (rough.points(folder) @ rough.points(means).T).argmax(1)
    others = (1 - np.bincount(nearest).max() / len(folder)) / (1 - 1 / len(means))
    return float(np.clip((others - 0.3) / 0.3, 0, 1))


def partly_centred(centre: Array, task: Task, prior: Prior) -> Array:
    """The centre, less a little. Wholly centred, the image nearest it, such as an empty frame,
    would be scaled up to pure noise."""
    centre = centre.copy()
    if prior.uncentred and task.class_count > 1:
        rows = np.vstack(
            [e.matrix[:_SAMPLE] for e in (task.examples, task.folder)], dtype=np.float32
        )
        for view in prior.space(centre).views:
            spread = np.sqrt(np.square(rows[:, view] - centre[view]).sum(1).mean())
            most = _MOST_LEFT * spread / max(np.linalg.norm(centre[view]), 1e-9)
            centre[view] *= 1 - min(prior.uncentred, most)
    return centre


def copy_space(task: Task, prior: Prior) -> Space:
    """For telling near copies. Where the class token rules, a whole class would pass for one."""
    sizes = np.array(prior.view_sizes)
    space = prior.space(centre_of(task, prior))
    return replace(space, weights=sizes / sizes.sum()) if prior.gate or prior.uncentred else space


def sameness(embeddings: Embeddings, prior: Prior) -> float:
    """The mean cosine between pictures' first views: near 1 for one scene or one kind of part."""
    if len(embeddings) < 2:
        return 0.0
    directions = unit(embeddings.matrix[:_SAMPLE, : prior.view_sizes[0]].astype(np.float32))
    count = len(directions)
    return float((np.square(directions.sum(0)).sum() - count) / (count * (count - 1)))
