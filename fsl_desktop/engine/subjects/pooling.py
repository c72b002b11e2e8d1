"""From the scores of a subject's parts to its own. Each kind of subject has a rule."""

import numpy as np
from scipy.special import expit, logit

from fsl_desktop.engine.library.item_table import Kind
from fsl_desktop.methods.base import Scores
from fsl_desktop.methods.label_policy import LabelPolicy, Pooled, PoolingRule
from fsl_desktop.methods.novelty import likeness
from fsl_desktop.support.arrays import Array, run_starts

_SURE = 0.6  # from which one frame's class overrules a burst's empty frames
_BASELINE_SHARE, _FLICKER = 0.6, 1.5


def pooled(
    kind: Kind, owners: Array, parts: Scores, policy: LabelPolicy, background: int | None
) -> Pooled:
    """`owners` says what each part is of (0, 0, 1, …). One with a single part keeps its scores."""
    sizes = np.bincount(owners)
    deciding = sizes.cumsum() - sizes
    scores = parts.at(deciding)
    if (chosen := sizes > 1).any():
        own = np.flatnonzero(chosen[owners])
        numbers = (chosen.cumsum() - 1)[owners[own]]
        places, found = policy.pooled(_RULES[kind], numbers, parts.at(own), background)
        deciding[chosen] = own[places]
        scores.probabilities[chosen], scores.novelty[chosen] = found
    return deciding, scores


def _bursts(bursts: Array, frames: Scores, background: int | None) -> Pooled:
    """The frames that surely show a class vote, and the surest voter decides.

    Where there is none, a single unknown frame overrules the background.
    """
    probabilities, novelty = frames
    guesses, sure = probabilities.argmax(1), probabilities.max(1)
    shows = (guesses != background) & (sure >= (0 if background is None else _SURE))
    ballots = np.unique((bursts << 32) + 2 * guesses + shows, return_inverse=True)[1]
    # Weighted by likeness and not cut at a limit, so that the strictness can change without this.
    votes = np.bincount(ballots, sure * likeness(novelty))[ballots]
    starts = run_starts(bursts)
    voters = np.lexsort((novelty, -sure, -votes, ~shows, bursts))[starts]
    strangest = np.lexsort((-novelty, bursts))[starts]
    least = np.minimum.reduceat(
        np.where(ballots == ballots[voters][bursts], novelty, np.inf), starts
    )
    novelty = np.where(shows[voters], least, novelty[strangest])
    deciding = np.where(~shows[voters] & (novelty > 1), strangest, voters)
    return deciding, Scores(probabilities[voters], novelty)


def _clips(clips: Array, frames: Scores, background: int | None) -> Pooled:
    each = np.split(np.arange(len(clips)), run_starts(clips)[1:])
    found = [_clip(frames.at(own), background) for own in each]
    deciding = np.array([own[frame] for own, (frame, _) in zip(each, found, strict=True)])
    return deciding, Scores(np.array([shares for _, shares in found]), frames.novelty[deciding])


def _clip(frames: Scores, background: int | None) -> tuple[int, Array]:
    """With a background, a class in two frames decides. An empty clip shows its least empty one."""
    probabilities = frames.probabilities
    if probabilities.shape[1] == 1:
        return int((frames.novelty * (-1 if background is None else 1)).argmax()), probabilities[0]
    if background is None:
        mean = probabilities.mean(0)
        return int(probabilities[:, mean.argmax()].argmax()), mean
    filled = (1 - probabilities[:, background].astype(float)).clip(1e-6, 1 - 1e-6)
    best = np.argsort(-filled, kind="stable")[:2]
    # The camera is fixed, so a rise over a clearly empty clip's own level counts for more. The best
    # of many doubtful frames counts for less.
    emptiness = _BASELINE_SHARE * np.clip(-logit(np.median(filled)), 0, 9)
    presence = expit(logit(filled[best]).mean() + emptiness - min(_FLICKER, 2 * emptiness))
    shares = filled**2 @ probabilities + 1e-9
    shares[background] = 0
    shares *= presence / shares.sum()
    shares[background] = 1 - presence
    return int(best[0]), shares


_RULES: dict[Kind, PoolingRule] = {Kind.BURST: _bursts, Kind.CLIP: _clips}
