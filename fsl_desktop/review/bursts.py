"""Bursts: pictures that a camera took in quick succession, and the frame that answers for each."""

import numpy as np

from fsl_desktop.support.arrays import Array

USUAL_GAP = 60.0  # seconds
_SURE = 0.6  # from which one frame's subject overrules the burst's empty frames


def grouped(places: Array, times: Array, gap: float) -> Array:
    """Each picture's burst, as the position of its first frame. `places` number the subfolders."""
    order = np.lexsort((times, places))
    starts = np.ones(len(order), bool)
    starts[1:] = (np.diff(places[order]) != 0) | (np.diff(times[order]).astype(np.int64) > gap)
    firsts = np.empty(len(order), np.int64)
    firsts[order] = order[starts][starts.cumsum() - 1]
    return firsts


def deciding_frames(
    bursts: Array, guesses: Array, probabilities: Array, is_novel: Array, background: int | None
) -> Array:
    """For each frame, the position of the one whose answer its burst gets.

    A frame that surely shows a subject comes first, then one that shows something unknown, since
    either overrules the background. Among equals the frames vote, and the surest voter decides.
    """
    ranks = np.where(is_novel, 0, 1)
    if background:
        has_subject = (guesses != background) & (probabilities >= _SURE)
        ranks = np.where(is_novel, 2, 1 + 2 * has_subject)
    ballot = np.unique((bursts.astype(np.int64) << 32) + 4 * guesses + ranks, return_inverse=True)[
        1
    ]
    votes = np.bincount(ballot, probabilities)[ballot]
    order = np.lexsort((-probabilities, -votes, -ranks, bursts))
    kinds, firsts = np.unique(bursts[order], return_index=True)
    deciding: Array = order[firsts][np.searchsorted(kinds, bursts)]
    return deciding
