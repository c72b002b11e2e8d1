"""Matching networks (Vinyals et al. 2016): attention over every example, summed by class."""

from torch import Tensor

from fsl_desktop.methods.neural import base
from fsl_desktop.methods.neural.base import Learned, Method


class Matching(Method):
    def learn(self, examples: Tensor, labels: Tensor) -> Learned:
        return examples, base.members(labels)

    def forward(self, learned: Learned, queries: Tensor) -> Tensor:
        examples, members = learned
        attention = (base.COSINE_SHARPNESS * base.cosines(queries, examples)).softmax(1)
        return (attention @ members).clamp_min(1e-30).log()
