"""The interface that every neural method has, and the parts that several share."""

import torch
from torch import Tensor, nn
from torch.nn import functional

COSINE_SHARPNESS = 20.0  # a softmax over bare cosines, which lie within ±1, is nearly flat
Learned = tuple[Tensor, ...]


class Method(nn.Module):
    """Labels count from 0, with none missed out."""

    def __init__(self, dimensions: int) -> None:
        super().__init__()

    def learn(self, examples: Tensor, labels: Tensor) -> Learned:
        """What is kept of the (n, dimensions) examples."""
        raise NotImplementedError

    def forward(self, learned: Learned, queries: Tensor) -> Tensor:
        """(m, classes) logits. Each row depends on its own query alone."""
        raise NotImplementedError

    def loss(self, examples: Tensor, labels: Tensor, queries: Tensor, truth: Tensor) -> Tensor:
        return functional.cross_entropy(self(self.learn(examples, labels), queries), truth)


class Projection(nn.Linear):
    """A method's own last layer of the embedding."""

    def __init__(self, dimensions: int, widest: int) -> None:
        super().__init__(dimensions, min(widest, 4 * dimensions), bias=False)
        nn.init.orthogonal_(self.weight)
        self.centre = nn.Buffer(torch.zeros(dimensions))
        self.gain = nn.Buffer(torch.ones(()))

    @torch.no_grad()
    def standardise(self, sample: Tensor) -> None:
        """Before training: backbones differ widely in scale, and the outputs should not."""
        self.centre.copy_(sample.mean(0))
        self.gain.div_(self(sample).std())

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input - self.centre) * self.gain


def members(labels: Tensor) -> Tensor:
    """(n, classes), 1 where an example is of the class."""
    return functional.one_hot(labels).float()


def class_means(examples: Tensor, labels: Tensor) -> Tensor:
    belongs = members(labels)
    return (belongs / belongs.sum(0)).T @ examples


def squared_distances(queries: Tensor, others: Tensor) -> Tensor:
    return queries.square().sum(1, keepdim=True) - 2 * queries @ others.T + others.square().sum(1)


def cosines(queries: Tensor, others: Tensor) -> Tensor:
    return functional.normalize(queries) @ functional.normalize(others).T


def rows_by_class(labels: Tensor) -> Tensor:
    """(classes, most examples of one): each class's rows, its first repeated to fill the line."""
    rows = [torch.nonzero(labels == label)[:, 0] for label in range(int(labels.max()) + 1)]
    most = max(map(len, rows))
    return torch.stack([torch.cat([own, own[:1].expand(most - len(own))]) for own in rows])
