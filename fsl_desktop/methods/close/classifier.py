"""The close look's classifier: a patch detector for each class, beside the whole picture's answer.

Left-out examples say how much each of the two counts, so that patches do no harm where the target
fills the picture.
"""

from dataclasses import dataclass

import numpy as np
from array_api_compat import array_namespace

from fsl_desktop.methods.base import Classifier, Scores
from fsl_desktop.methods.close.detector import Detectors, Pictures
from fsl_desktop.methods.close.oddness import Oddness
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.label_policy import LabelPolicy
from fsl_desktop.methods.segments import Segments
from fsl_desktop.support.arrays import Array, chunks, constant

_WHOLE_NOVELTY = 0.04  # its share, where the background is the only class


@dataclass(frozen=True)
class CloseClassifier(Classifier):
    whole: Classifier
    policy: LabelPolicy
    centre: Array
    detectors: Detectors
    background: int | None
    oddness: Oddness | None
    mixture: Array  # the weights of the patches and of the whole picture
    # For a quick refit: the whitening, and by column a checksum of the examples that taught.
    inverse: Array | None = None
    checksums: tuple[int, ...] = ()

    def score(self, embeddings: Embeddings) -> Scores:
        parts = [self._score(embeddings[part]) for part in chunks(max(1, len(embeddings)), 32)]
        return Scores(*map(array_namespace(embeddings.matrix).concat, zip(*parts, strict=True)))

    def needs_tower(self, embeddings: Embeddings) -> Array:
        return self.whole.needs_tower(embeddings)

    @property
    def has_heat_maps(self) -> bool:
        return bool(self.detectors.by_column or self.oddness)

    def heat(self, embedding: Embeddings) -> Array:
        """The background's shows what speaks against it: a class, or else an unknown thing."""
        picture = Pictures.of(segments_of(embedding), self.centre)
        xp, columns = array_namespace(picture.points), [*self.detectors.by_column]
        if self.oddness:
            against = self.oddness.novelty(self.oddness.values(picture)) - 0.5
        if not columns:
            return xp.tile(against, (self.detectors.class_count, 1))  # type: ignore[no-any-return]
        own = self.detectors.heat(picture)
        strongest = xp.max(own[columns], axis=0, keepdims=True)
        is_unknown = self._score(embedding).novelty > 1
        against = xp.where(is_unknown, against, strongest) if self.oddness else strongest
        has_own = constant(np.isin(np.arange(len(own)), columns), own)[:, None]
        heat: Array = own + (1 - has_own) * against
        return heat

    def _score(self, embeddings: Embeddings) -> Scores:
        pictures = Pictures.of(segments_of(embeddings), self.centre)
        probabilities, novelty = self.whole.score(embeddings)
        if self.detectors.by_column:
            logits = self.mixed(self.detectors.scores(pictures), probabilities)
            probabilities, novelty = self.policy.scores(logits, novelty)
        if self.oddness and self.background is not None:
            odd = self.oddness.novelty(self.oddness.scores(pictures))
            if not self.detectors.by_column:
                novelty = odd + _WHOLE_NOVELTY * (novelty - odd)
            else:  # something is there that no class claims
                is_empty = probabilities.argmax(1) == self.background
                novelty = array_namespace(odd).where(is_empty, odd, novelty)
        return Scores(probabilities, novelty)

    def mixed(self, detected: Array, whole: Array) -> Array:
        """Logits, from the detectors' scores and the whole picture's probabilities."""
        odds = self.policy.with_background(self.detectors.log_odds(detected), self.background)
        of_patches, of_whole = self.mixture.tolist()
        if self.background is not None:  # no label is likelier than that there is anything
            is_own = constant(np.arange(whole.shape[1]) == self.background, whole)
            whole = array_namespace(whole).minimum(whole, 1 + is_own - whole[:, [self.background]])
        logits: Array = of_patches * odds + of_whole * self.policy.logits(whole)
        return logits


def segments_of(embeddings: Embeddings) -> Segments:
    assert embeddings.segments, "they are not the close look's"
    return embeddings.segments
