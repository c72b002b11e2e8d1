"""Which images are not independent of each other, and so stay on one side of any split."""

import numpy as np

from fsl_desktop.engine.snapshot import Snapshot
from fsl_desktop.methods.folds import linked
from fsl_desktop.review.duplicates import duplicate_groups
from fsl_desktop.support.arrays import Array, LazyRows, Rows
from fsl_desktop.support.progress import Check


def copies_among(state: Snapshot, images: Array, check: Check) -> list[Array]:
    """The places of each set of exact and near copies."""
    places, marks = fingerprints_of(state, images)
    read = images[places]
    found = duplicate_groups(
        state.table.content_key[read], marks, LazyRows(state.vectors.matrix, read), check
    )
    return [places[group] for group in found]


def fingerprints_of(state: Snapshot, images: Array) -> tuple[Array, Rows]:
    """The places of the images that have one, and theirs."""
    places = np.flatnonzero(state.vectors.has_fingerprint[images])
    return places, LazyRows(state.vectors.fingerprints, images[places])


def split_groups(state: Snapshot, images: Array, check: Check) -> Array:
    """A number for each image, shared by copies, near copies and the frames of a burst or take."""
    pairs = [(group, np.full(len(group), group[0])) for group in copies_among(state, images, check)]
    table = state.table
    for marks in (table.take[images], table.subject[images], table.content_key[images]):
        _, firsts, kind = np.unique(marks, return_index=True, return_inverse=True)
        pairs.append((np.flatnonzero(marks), firsts[kind][marks != 0]))
    return linked(pairs, len(images))
