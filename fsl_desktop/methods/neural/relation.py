"""Relation networks (Sung et al. 2018): a learned distance from a query to each prototype."""

import torch
from torch import Tensor, nn

from fsl_desktop.methods.neural import base
from fsl_desktop.methods.neural.base import Learned, Method, Projection

_GAIN = 10.0
_HIDDEN = 64


class Relation(Method):
    """A small network over each pair. It corrects the squared distance, where training starts."""

    def __init__(self, dimensions: int) -> None:
        super().__init__(dimensions)
        self.embed = Projection(dimensions, 512)
        width = self.embed.out_features
        last = nn.Linear(_HIDDEN, 1, bias=False)
        nn.init.zeros_(last.weight)
        self.relate = nn.Sequential(nn.Linear(2 * width, _HIDDEN), nn.ReLU(), last)

    def learn(self, examples: Tensor, labels: Tensor) -> Learned:
        return (base.class_means(self.embed(examples), labels),)

    def forward(self, learned: Learned, queries: Tensor) -> Tensor:
        [prototypes], embedded = learned, self.embed(queries)[:, None]
        apart = (embedded - prototypes).square()
        correction = self.relate(torch.cat([apart, embedded * prototypes], 2))[..., 0]
        logits: Tensor = correction - _GAIN * apart.mean(2)
        return logits
