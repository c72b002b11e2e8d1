"""A backbone, a method and a label policy together: whether they can work, and their learner."""

import math
from collections.abc import Set
from dataclasses import dataclass, replace

from fsl_desktop.abilities import Abilities, Feature
from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.tower import PLAIN_TOWER, joint_prior, trained_tower
from fsl_desktop.errors import FslError
from fsl_desktop.methods import catalogue
from fsl_desktop.methods.adaptive.classifier import AdaptiveLearner
from fsl_desktop.methods.base import Learner, Prior
from fsl_desktop.methods.cascade import SURE, CascadeLearner
from fsl_desktop.methods.close.fitting import CloseLearner
from fsl_desktop.methods.label_policy import ONE_LABEL, LabelPolicy
from fsl_desktop.methods.multi_label import MultiLabelLearner
from fsl_desktop.methods.words.classifier import WordsLearner


@dataclass(frozen=True)
class Combination:
    """Every refusal of one ability with another comes from `problems`."""

    backbone: Backbone
    method: str = catalogue.DEFAULT
    policy: LabelPolicy = ONE_LABEL
    examples: int = 0  # that it must learn from, where that is known
    classes: int = 0
    has_words: bool = False
    is_automatic: bool = False
    added: frozenset[Feature] = frozenset()  # by the automatic look, and so no cause to refuse

    @property
    def features(self) -> Set[Feature]:
        uses = {Feature.CLOSE_LOOK: self.backbone.is_close, Feature.WORDS: self.has_words}
        return {feature for feature, is_used in uses.items() if is_used} | self.policy.features

    @property
    def tower(self) -> Backbone | None:
        """The image tower that reads beside the backbone."""
        return trained_tower() if self.is_automatic else PLAIN_TOWER if self.has_words else None

    @property
    def needs_words(self) -> bool:
        """Whether a person asked for them, so that it must not go on without."""
        return self.has_words and Feature.WORDS not in self.added

    def alone(self) -> "Combination":
        """Without the image-text model."""
        return replace(self, has_words=False, is_automatic=False)

    def problems(self, work: Abilities | None = None) -> list[str]:
        """Why it cannot learn, or do this work. Each names a cause and a way out."""
        method = catalogue.entry(self.method)
        parts = (self.backbone.base.abilities, method.abilities)
        # What stands in the way of a feature that the work needs is the deeper cause.
        wanted = self.features | (work.needs if work else frozenset())
        found = [problem for part in parts for problem in part.problems(wanted)]
        if work:
            found += work.problems(self.features - (self.added - work.needs))
        if method.has_weights and not self.backbone.method_weights(method.name):
            found.append(
                f"This model has no trained weights for the method “{method.name}”. Choose "
                "another method, or train them as the manual describes."
            )
        return [*found, *method.limits_passed(self.examples, self.classes)]

    def why_not(self, work: Abilities | None = None) -> str:
        """Empty if it can."""
        return next(iter(self.problems(work)), "")

    def require(self, work: Abilities | None = None) -> None:
        if problem := self.why_not(work):
            raise FslError(problem)

    def learner(self) -> Learner:
        """Each feature wraps the learner that would serve without it."""
        learner, backbone = self.picture_learner(), self.backbone
        if self.has_words:
            return WordsLearner(backbone.prior, learner, self.policy, tops_up=not backbone.is_close)
        return learner

    def picture_learner(self) -> Learner:
        """Which knows nothing of the classes' names."""
        prior = self.backbone.prior
        learner = self._of_whole_pictures(prior)
        if tower := self.tower:
            joint = self._of_whole_pictures(joint_prior(self.backbone, tower))
            sure = math.inf if self.has_words else SURE
            learner = CascadeLearner(learner, prior.dimensions, joint, self.policy, sure)
        return CloseLearner(learner, self.policy) if self.backbone.is_close else learner

    def _of_whole_pictures(self, prior: Prior) -> Learner:
        if self.policy.allows_several:
            return MultiLabelLearner(prior)
        if (method := catalogue.entry(self.method)).module:
            from fsl_desktop.methods.neural.classifier import NeuralLearner  # which loads torch

            return NeuralLearner(method, prior, self.backbone.method_weights(method.name))
        return AdaptiveLearner(prior)
