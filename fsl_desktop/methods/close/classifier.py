"""The close look's classifier: a patch detector for each class, beside the whole picture's answer.

Left-out examples say how much each of the two counts, so that patches do no harm where the target
fills the picture.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter, grey_closing

from fsl_desktop.methods.base import Classifier, Scores
from fsl_desktop.methods.close.detector import Detector, Pictures, scores_of
from fsl_desktop.methods.close.oddness import Oddness
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.segments import Segments
from fsl_desktop.support.arrays import Array, chunks, softmax

_WHOLE_NOVELTY = 0.04  # its share, where the background is the only class
_SMOOTHED = 0.1  # just enough to put the peak in the middle of a segment
_WIDEST_GAP, _GAP_SHARE = 5, 0.98  # in patches; and of the heat around the gap


@dataclass(frozen=True)
class CloseClassifier(Classifier):
    whole: Classifier
    centre: Array
    detectors: dict[int, Detector]  # by column; the background has none
    background: int | None
    oddness: Oddness | None
    mixture: Array  # the weights of the patches and of the whole picture
    # For a quick refit: the whitening, and by column a checksum of the examples that taught.
    inverse: Array | None = None
    checksums: tuple[int, ...] = ()

    def score(self, embeddings: Embeddings) -> Scores:
        parts = [self._score(embeddings[part]) for part in chunks(max(1, len(embeddings)), 32)]
        return Scores(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def has_heat_maps(self) -> bool:
        return True

    def heat(self, embedding: Embeddings, column: int | None = None) -> Array:
        """(rows, columns): how much each patch speaks for a class, by default the best one.

        It is about 0 on the background and 1 on a usual target. The background's own map shows
        what speaks against it, and so does that of an unknown thing on the background.
        """
        segments = segments_of(embedding)
        pictures, scores = Pictures.of(segments, self.centre), self.score(embedding)
        column = int(scores.probabilities.argmax()) if column is None else column
        if column in self.detectors:
            values = self.detectors[column].heat(pictures)
        elif self.oddness and (scores.novelty[0] > 1 or not self.detectors):
            values = self.oddness.novelty(self.oddness.values(pictures)) - 0.5
        else:
            values = np.max([each.heat(pictures) for each in self.detectors.values()], 0)
        heat = _filled(values[0, segments.members(0)].astype(np.float32))
        smooth: Array = heat + _SMOOTHED * (gaussian_filter(heat, 1) - heat)
        return smooth

    def _score(self, embeddings: Embeddings) -> Scores:
        pictures = Pictures.of(segments_of(embeddings), self.centre)
        probabilities, novelty = self.whole.score(embeddings)
        if self.detectors:
            probabilities = self.mixed(pictures, probabilities)
        if self.oddness and self.background is not None:
            odd = self.oddness.novelty(self.oddness.scores(pictures))
            if not self.detectors:
                novelty = odd + _WHOLE_NOVELTY * (novelty - odd)
            else:  # something is there that no class claims
                is_empty = probabilities.argmax(1) == self.background
                novelty = np.where(is_empty, odd, novelty)
        return Scores(probabilities, novelty)

    def mixed(self, pictures: Pictures, whole: Array) -> Array:
        odds = log_odds(self.detectors, scores_of(self.detectors, pictures), whole)
        return softmax(mixed_logits(self.mixture, odds, whole))


def segments_of(embeddings: Embeddings) -> Segments:
    assert embeddings.segments, "they are not the close look's"
    return embeddings.segments


def _filled(heat: Array) -> Array:
    """A detector may answer to a target's rim, and its map would then be a ring around it."""
    side = _WIDEST_GAP
    closed = grey_closing(np.pad(heat, side, constant_values=heat.min()), side)
    filled: Array = np.maximum(heat, _GAP_SHARE * closed[side:-side, side:-side])
    return filled


def log_odds(detectors: dict[int, Detector], scores: dict[int, Array], like: Array) -> Array:
    odds = np.zeros_like(like)
    for column, detector in detectors.items():
        odds[:, column] = detector.log_odds(scores[column])
    return odds


def mixed_logits(mixture: Array, odds: Array, whole: Array) -> Array:
    logits: Array = mixture[0] * odds + mixture[1] * np.log(whole + 1e-6)
    return logits.astype(np.float32)
