"""Black-box meta-learning (Santoro et al. 2016; Mishra et al. 2018) with a small transformer.

It reads a sequence of labelled examples and then a query, and outputs the label. No distance or
class mean is built in.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fsl_desktop.methods.catalogue import METHODS
from fsl_desktop.methods.neural.base import Learned, Method, Projection

_LABELS = METHODS["blackbox"].most_classes
_DEPTH = 2


class _Layer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.key, self.value = (nn.Linear(width, width, bias=False) for _ in range(2))
        last = nn.Linear(128, width)
        self.think = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 128), nn.GELU(), last)
        # From a random start, attention takes very long to find that alike tokens matter.
        is_label = torch.arange(width) >= width - _LABELS
        with torch.no_grad():
            self.key.weight.copy_(torch.diag(~is_label))
            self.value.weight.copy_(torch.diag(is_label))
            last.weight.zero_()
            last.bias.zero_()

    def forward(self, tokens: Tensor, examples: Tensor) -> Tensor:
        asked, offered = (functional.normalize(self.key(each)) for each in (tokens, examples))
        tokens = tokens + (20 * asked @ offered.T).softmax(1) @ self.value(examples)
        thought: Tensor = tokens + self.think(tokens)
        return thought


class BlackBox(Method):
    """A token is an embedding beside a one-hot label, which a query leaves blank."""

    def __init__(self, dimensions: int) -> None:
        super().__init__(dimensions)
        self.embed = Projection(dimensions, 320)
        width = self.embed.out_features + _LABELS
        self.layers = nn.ModuleList(_Layer(width) for _ in range(_DEPTH))
        self.answer = nn.Linear(_LABELS, _LABELS, bias=False)
        with torch.no_grad():
            self.answer.weight.copy_(2 * torch.eye(_LABELS))

    def learn(self, examples: Tensor, labels: Tensor) -> Learned:
        # A new place for each label in every episode, so that all the places are trained.
        order = torch.randperm(_LABELS) if self.training else torch.arange(_LABELS)
        places = order.to(labels.device)[: int(labels.max()) + 1]
        marks = functional.one_hot(places[labels], _LABELS)
        states = [torch.cat([self.embed(examples), marks], 1)]
        for layer in self.layers[:-1]:
            states.append(layer(states[-1], states[-1]))
        return places, *states

    def forward(self, learned: Learned, queries: Tensor) -> Tensor:
        places, *states = learned
        tokens = functional.pad(self.embed(queries), (0, _LABELS))
        for layer, examples in zip(self.layers, states, strict=True):
            tokens = layer(tokens, examples)
        logits: Tensor = self.answer(tokens[:, -_LABELS:])[:, places]
        return logits
