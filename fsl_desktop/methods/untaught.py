"""Lowering the probabilities of images that may be of a kind which nobody has taught.

Probabilities compare the classes with each other, so a shirt is a sure "dress" where the only other
class is "shoes".
"""

from dataclasses import dataclass

from array_api_compat import array_namespace

from fsl_desktop.methods.base import AskTower, Classifier, Scores
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.support.arrays import Array, sigmoid

NOVELTY_RANGE = (-1.0, 2.0)


@dataclass(frozen=True)
class Untaught:
    """The chance that an image is of no class, from its novelty."""

    offset: float  # which is the folder's
    slope: float
    weight: float = 1.0

    def chances(self, novelty: Array) -> Array:
        bounded = array_namespace(novelty).clip(novelty, *NOVELTY_RANGE)
        chances: Array = self.weight * sigmoid(self.offset + self.slope * bounded)
        return chances

    def tempered(self, scores: Scores) -> Scores:
        """That chance is spread evenly over the classes, so their order stays."""
        shares, chances = scores.probabilities, self.chances(scores.novelty)[:, None]
        return Scores(shares + chances * (1 / shares.shape[1] - shares), scores.novelty)


@dataclass(frozen=True)
class Tempered(Classifier):
    classifier: Classifier
    untaught: Untaught

    def score(self, embeddings: Embeddings) -> Scores:
        return self.untaught.tempered(self.classifier.score(embeddings))

    def score_asking(self, embeddings: Embeddings, ask: AskTower) -> Scores:
        return self.untaught.tempered(self.classifier.score_asking(embeddings, ask))

    def heat(self, embedding: Embeddings) -> Array:
        return self.classifier.heat(embedding)
