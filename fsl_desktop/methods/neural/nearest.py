"""Nearest neighbour, by Euclidean distance."""

from torch import Tensor

from fsl_desktop.methods.neural import base
from fsl_desktop.methods.neural.base import Learned, Method


class Nearest(Method):
    def learn(self, examples: Tensor, labels: Tensor) -> Learned:
        return examples, base.rows_by_class(labels)

    def forward(self, learned: Learned, queries: Tensor) -> Tensor:
        examples, rows = learned
        return -base.squared_distances(queries, examples)[:, rows].amin(2)
