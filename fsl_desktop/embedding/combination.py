"""A backbone, a method and a label policy together: whether they can work, and their learner."""

from collections.abc import Set
from dataclasses import dataclass

from fsl_desktop.abilities import Abilities, Feature
from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.errors import FslError
from fsl_desktop.methods import catalogue
from fsl_desktop.methods.label_policy import ONE_LABEL, LabelPolicy
from fsl_desktop.methods.learner import Learner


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
        backbone = self.backbone
        weights = backbone.method_weights(self.method)
        method = catalogue.entry(self.method)
        return Learner(backbone.prior, method, weights, backbone.patch_width, backbone.has_words)
