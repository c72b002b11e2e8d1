"""Proto-MAML (Triantafillou et al. 2020): a linear head, started at the prototypes and adapted.

Meta-training goes through the inner steps, to their rates and to the scale of each feature.
"""

import torch
from torch import Tensor, nn

from fsl_desktop.methods.neural import base
from fsl_desktop.methods.neural.base import Learned, Method

_STEPS = 8
_PACE = 10.0  # these few parameters must move further than a layer's in the same training


class ProtoMaml(Method):
    def __init__(self, dimensions: int) -> None:
        super().__init__(dimensions)
        self.log_scales = nn.Parameter(torch.zeros(dimensions))
        self.log_rates = nn.Parameter(torch.zeros(_STEPS))

    def learn(self, examples: Tensor, labels: Tensor) -> Learned:
        centre, targets = examples.mean(0), base.members(labels)
        features = self._features(examples, centre)
        prototypes = base.class_means(features, labels)
        weights, biases = 2 * prototypes, -prototypes.square().sum(1)
        # Every class has the same say, and a step does not depend on the backbone's scale.
        sample_weights = targets @ (1 / targets.sum(0))[:, None]
        spread = features.square().sum(1).mean().clamp_min(1e-6)
        for rate in (_PACE * self.log_rates).exp():
            # The gradient of the cross-entropy, written out so that it works without autograd.
            errors = sample_weights * ((features @ weights.T + biases).softmax(1) - targets)
            weights = weights - rate * _PACE / spread * errors.T @ features
            biases = biases - rate * errors.sum(0)
        return centre, weights, biases

    def forward(self, learned: Learned, queries: Tensor) -> Tensor:
        centre, weights, biases = learned
        return self._features(queries, centre) @ weights.T + biases

    def _features(self, embeddings: Tensor, centre: Tensor) -> Tensor:
        return (embeddings - centre) * (_PACE * self.log_scales).exp()
