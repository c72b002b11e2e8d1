"""The prototypical loss under the support set's own metric, differentiably.

This is the core of `methods.adaptive` in torch, so that training optimises what the product does.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from fsl_desktop.methods.base import Prior


class MetricPrototypes(nn.Module):
    """Holds a Prior. Its shrinkage and noise share learn here, and its weights with the gate."""

    def __init__(self, prior: Prior) -> None:
        super().__init__()
        self.view_sizes = prior.view_sizes
        self.view_logits = nn.Buffer(torch.tensor(prior.view_weights).log())
        self.log_shrinkage = nn.Parameter(torch.tensor(math.log(prior.shrinkage)))
        self.noise_share = nn.Parameter(torch.tensor(prior.noise_share))

    def points(self, embeddings: Tensor) -> Tensor:
        """An episode's images stand for the project's, and are centred on themselves."""
        views = (embeddings - embeddings.mean(0)).split(list(self.view_sizes), 1)
        weighted = zip(views, self.view_logits.softmax(0).sqrt(), strict=True)
        return torch.cat([functional.normalize(view) * weight for view, weight in weighted], 1)

    def forward(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        """The support set (labelled) then the queries, to the queries' (queries, ways) logits."""
        support, queries = self.points(embeddings).tensor_split([len(labels)])
        members = functional.one_hot(labels).float()
        counts = members.sum(0)
        prototypes = members.T @ support / counts[:, None]
        residuals = support - prototypes[labels]
        shrinkage = self.log_shrinkage.exp()
        ridge = shrinkage * torch.eye(len(labels), device=labels.device)
        inverse = torch.linalg.inv(residuals @ residuals.T + ridge)
        whitened = prototypes - prototypes @ residuals.T @ inverse @ residuals
        logits: Tensor = 2 * queries @ whitened.T - (whitened * prototypes).sum(1)
        shared = counts[labels] > 1
        if shared.any():
            spare = counts[labels][shared]
            leverage = (1 - shrinkage * inverse.diagonal()[shared]) * spare / (spare - 1)
            noise = (shrinkage * leverage / (1 - leverage).clamp_min(1e-4)).mean()
            logits = logits + self.noise_share * noise / counts
        return logits


def several_labels_loss(features: Tensor, has: Tensor, support: int) -> Tensor:
    """Each label has two prototypes: of the examples with it, and of those without.

    The first `support` rows are the examples, and the rest are the queries.
    """
    sides = torch.stack([has[:support].T, 1 - has[:support].T])
    counts = sides.sum(2, keepdim=True)
    prototypes = sides @ features[:support] / counts.clamp_min(1)
    distances = (features[support:, None, None] - prototypes).square().sum(3)
    are_taught = (counts > 0).all(0).T.to(features)
    return functional.binary_cross_entropy_with_logits(
        distances[:, 1] - distances[:, 0], has[support:], are_taught
    )
