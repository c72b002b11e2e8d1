"""A backbone, a method and a label policy together: whether they can work, and their learner."""

from collections.abc import Set
from dataclasses import dataclass

from fsl_desktop.abilities import Abilities, Feature
from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.errors import FslError
from fsl_desktop.methods import catalogue
from fsl_desktop.methods.adaptive.classifier import AdaptiveLearner
from fsl_desktop.methods.base import Learner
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

    @property
    def features(self) -> Set[Feature]:
        return self.backbone.features | self.policy.features

    def problems(self, work: Abilities | None = None) -> list[str]:
        """Why it cannot learn, or do this work. Each names a cause and a way out."""
        method = catalogue.entry(self.method)
        parts = (self.backbone.base.abilities, self.policy.abilities, method.abilities)
        # What stands in the way of a feature that the work needs is the deeper cause.
        wanted = self.features | (work.needs if work else frozenset())
        found = [problem for part in parts for problem in part.problems(wanted)]
        if work:
            found += work.problems(self.features)
        if method.has_weights and not self.backbone.method_weights(method.name):
            found.append(
                f"This backbone has no trained weights for the method “{method.name}”. Choose "
                f"another method, or train them with `fsl-desktop train --method {method.name}`."
            )
        return [*found, *method.limits_passed(self.examples, self.classes)]

    def why_not(self, work: Abilities | None = None) -> str:
        """Empty if it can."""
        return next(iter(self.problems(work)), "")

    def require(self, work: Abilities | None = None) -> None:
        if problem := self.why_not(work):
            raise FslError(problem)

    def learner(self) -> Learner:
        """Each feature wraps, or replaces, the learner that would serve without it."""
        prior, method = self.backbone.prior, catalogue.entry(self.method)
        learner: Learner = AdaptiveLearner(prior)
        if method.module:
            from fsl_desktop.methods.neural.classifier import NeuralLearner  # which loads torch

            learner = NeuralLearner(method, prior, self.backbone.method_weights(method.name))
        if Feature.SEVERAL_LABELS in self.features:
            learner = MultiLabelLearner(prior)
        if is_close := Feature.CLOSE_LOOK in self.features:
            learner = CloseLearner(learner)
        if Feature.WORDS in self.features:
            learner = WordsLearner(prior, learner, tops_up=not is_close)
        return learner
