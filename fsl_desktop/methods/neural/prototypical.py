"""Prototypical networks (Snell, Swersky and Zemel 2017): each class is its examples' mean."""

from torch import Tensor

from fsl_desktop.methods.neural import base
from fsl_desktop.methods.neural.base import Learned, Method


class Prototypical(Method):
    """Softmax over the negative squared Euclidean distance."""

    def learn(self, examples: Tensor, labels: Tensor) -> Learned:
        return (base.class_means(examples, labels),)

    def forward(self, learned: Learned, queries: Tensor) -> Tensor:
        return -base.squared_distances(queries, *learned)


class PrototypicalCosine(Prototypical):
    def forward(self, learned: Learned, queries: Tensor) -> Tensor:
        return base.COSINE_SHARPNESS * base.cosines(queries, *learned)
