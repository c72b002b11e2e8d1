"""Which images are not independent of each other, and so stay on one side of any split."""

import numpy as np

from fsl_desktop.engine.snapshot import Snapshot
from fsl_desktop.media.class_layout import split_of
from fsl_desktop.methods.folds import linked
from fsl_desktop.project.records import Status
from fsl_desktop.review.altered_copies import altered_copies
from fsl_desktop.review.duplicates import duplicate_groups
from fsl_desktop.support.arrays import Array, LazyRows, Rows, ids, run_starts
from fsl_desktop.support.progress import Check, checked


def copies_among(state: Snapshot, images: Array, check: Check) -> list[Array]:
    """The places of each set of exact, near and altered copies, the largest set first."""
    places, marks = fingerprints_of(state, images)
    read, vectors = images[places], state.vectors
    near = duplicate_groups(
        state.table.content_key[read], marks, LazyRows(vectors.matrix, read), check
    )
    repeats = np.concatenate([ids(), *(group[1:] for group in near)])
    distinct = np.delete(np.arange(len(read)), repeats)
    ones, others = altered_copies(LazyRows(vectors.signatures, read[distinct]), check)
    sets = linked([(distinct[ones], distinct[others]), *_pairs(near)], len(read))
    shared = np.flatnonzero(np.bincount(sets)[sets] > 1)
    shared = shared[np.argsort(sets[shared], kind="stable")]
    found = np.split(places[shared], run_starts(sets[shared])[1:]) if len(shared) else []
    return sorted(found, key=len, reverse=True)


def _pairs(groups: list[Array]) -> list[tuple[Array, Array]]:
    return [(group, np.full(len(group), group[0])) for group in groups]


def fingerprints_of(state: Snapshot, images: Array) -> tuple[Array, Rows]:
    """The places of the images that have one, and theirs."""
    places = np.flatnonzero(state.vectors.has_fingerprint[images])
    return places, LazyRows(state.vectors.fingerprints, images[places])


def split_groups(state: Snapshot, images: Array, check: Check) -> Array:
    """A number for each image, shared by copies, near copies and the frames of a burst or take."""
    pairs = _pairs(copies_among(state, images, check))
    table = state.table
    for marks in (table.take[images], table.subject[images], table.content_key[images]):
        _, firsts, kind = np.unique(marks, return_index=True, return_inverse=True)
        pairs.append((np.flatnonzero(marks), firsts[kind][marks != 0]))
    return linked(pairs, len(images))


def copies_across_splits(state: Snapshot, check: Check) -> list[Array]:
    """The sets of examples that are copies, and lie in folders such as `train` and `test`."""
    examples = np.flatnonzero(state.table.has(Status.CONFIRMED))
    paths = state.files.path[state.items.file[examples]]
    labels = (state.class_names.get(key, "") for key in state.table.label[examples].tolist())
    splits = np.array([*checked(map(split_of, paths, labels), check)], object)
    examples, splits = examples[splits != ""], splits[splits != ""]
    sets = copies_among(state, examples, check) if len({*splits}) > 1 else []
    return [examples[places] for places in sets if len({*splits[places]}) > 1]
