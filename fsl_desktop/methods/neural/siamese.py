"""Siamese networks (Koch, Zemel and Salakhutdinov 2015): a same-or-different verifier."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fsl_desktop.methods.neural import base
from fsl_desktop.methods.neural.base import Learned, Method, Projection

_GAIN = 20.0  # lets parameters of about 1 reach confident verdicts


class Siamese(Method):
    def __init__(self, dimensions: int) -> None:
        super().__init__(dimensions)
        self.embed = Projection(dimensions, 512)
        self.weights = nn.Parameter(torch.ones(self.embed.out_features))
        self.threshold = nn.Parameter(torch.tensor(0.9))

    def same(self, queries: Tensor, embedded: Tensor) -> Tensor:
        """(m, n) logits that a pair is of one class: a weighted L1 distance, before the sigmoid."""
        differences = (self.embed(queries)[:, None] - embedded).abs()
        verdicts: Tensor = self.threshold - differences @ self.weights / len(self.weights)
        return _GAIN * verdicts

    def learn(self, examples: Tensor, labels: Tensor) -> Learned:
        return self.embed(examples), base.rows_by_class(labels)

    def forward(self, learned: Learned, queries: Tensor) -> Tensor:
        embedded, rows = learned
        return self.same(queries, embedded)[:, rows].amax(2)

    def loss(self, examples: Tensor, labels: Tensor, queries: Tensor, truth: Tensor) -> Tensor:
        """Over every pair of a query and an example. Same and different pairs count alike."""
        logits, same = self.same(queries, self.embed(examples)), truth[:, None] == labels
        return (
            functional.softplus(-logits[same]).mean() + functional.softplus(logits[~same]).mean()
        ) / 2
