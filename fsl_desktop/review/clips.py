"""Which frame of a clip answers for it."""

import numpy as np
from scipy.special import expit, logit

from fsl_desktop.methods.base import Scores
from fsl_desktop.support.arrays import Array

_BASELINE_SHARE, _FLICKER = 0.6, 1.5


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
    subject = (1 - probabilities[:, background].astype(float)).clip(1e-6, 1 - 1e-6)
    best = np.argsort(-subject, kind="stable")[:2]
    # The camera is fixed, so a rise over a clearly empty clip's own level counts for more. The best
    # of many doubtful frames counts for less.
    emptiness = _BASELINE_SHARE * np.clip(-logit(np.median(subject)), 0, 9)
    presence = expit(logit(subject[best]).mean() + emptiness - min(_FLICKER, 2 * emptiness))
    shares = subject**2 @ probabilities + 1e-9
    shares[background] = 0
    shares *= presence / shares.sum()
    shares[background] = 1 - presence
    return int(best[0]), shares
