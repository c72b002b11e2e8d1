"""Which frame of a clip answers for it."""

import numpy as np

from fsl_desktop.methods.base import Scores
from fsl_desktop.support.arrays import Array

_PEAK_SHARE = 0.5  # of the best frame, against the second best: one odd frame is often a flicker


def deciding_frame(scores: Scores, background: int | None) -> tuple[int, Array]:
    """The frame to show, and the clip's probabilities. `background` is a column.

    With a background, a subject in two frames decides. An empty clip shows its least empty frame.
    """
    probabilities = scores.probabilities
    if probabilities.shape[1] == 1:
        return int(
            scores.novelty.argmin() if background is None else scores.novelty.argmax()
        ), probabilities[0]
    if background is None:
        mean = probabilities.mean(0)
        return int(probabilities[:, mean.argmax()].argmax()), mean
    subject = 1 - probabilities[:, background]
    best = np.argsort(-subject, kind="stable")[:2]
    presence = _PEAK_SHARE * subject[best[0]] + (1 - _PEAK_SHARE) * subject[best[-1]]
    shares = subject**2 @ probabilities + 1e-9
    shares[background] = 0
    shares *= presence / shares.sum()
    shares[background] = 1 - presence
    return int(best[0]), shares
