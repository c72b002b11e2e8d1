"""Matching networks with full context embeddings (Vinyals et al. 2016, appendix A).

The LSTMs run at a reduced width, and what they give is widened again before it is added.
"""

import torch
from torch import Tensor, nn

from fsl_desktop.methods.neural import base
from fsl_desktop.methods.neural.base import Learned, Projection
from fsl_desktop.methods.neural.matching import Matching

_READS = 3


class MatchingFce(Matching):
    def __init__(self, dimensions: int) -> None:
        super().__init__(dimensions)
        self.narrow = Projection(dimensions, 128)
        width = self.narrow.out_features
        self.context = nn.LSTM(width, width, bidirectional=True)
        self.reader = nn.LSTMCell(2 * width, width)
        self.widen = nn.Linear(width, dimensions, bias=False)
        nn.init.zeros_(self.widen.weight)  # so that training starts from plain matching

    def learn(self, examples: Tensor, labels: Tensor) -> Learned:
        narrow = self.narrow(examples)
        onward, backward = self.context(narrow)[0].chunk(2, 1)
        context = onward + backward
        return *super().learn(examples + self.widen(context), labels), narrow + context

    def forward(self, learned: Learned, queries: Tensor) -> Tensor:
        *examples, memory = learned
        narrow = self.narrow(queries)
        hidden = cell = torch.zeros_like(narrow)
        for _ in range(_READS):
            attention = (base.COSINE_SHARPNESS * base.cosines(narrow + hidden, memory)).softmax(1)
            hidden, cell = self.reader(torch.cat([narrow, attention @ memory], 1), (hidden, cell))
        return super().forward(tuple(examples), queries + self.widen(hidden))
