"""A fitted classifier as a torch module, so that it can be exported. It mirrors `score`."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fsl_desktop.methods.adaptive import calibration
from fsl_desktop.methods.adaptive.classifier import AdaptiveClassifier
from fsl_desktop.methods.adaptive.metric import Prototypes
from fsl_desktop.methods.base import FEATURE_LENGTH, Classifier
from fsl_desktop.methods.multi_label import MultiLabelClassifier
from fsl_desktop.methods.neural.base import rows_by_class
from fsl_desktop.methods.neural.classifier import NeuralClassifier
from fsl_desktop.methods.space import Space


class _Points(nn.Module):
    def __init__(self, space: Space) -> None:
        super().__init__()
        self.centre = nn.Buffer(torch.tensor(space.centre, dtype=torch.float32))
        self.sizes, self.gains = list(space.sizes), (space.weights**0.5).tolist()

    def forward(self, embeddings: Tensor) -> Tensor:
        views = zip((embeddings - self.centre).split(self.sizes, 1), self.gains, strict=True)
        return torch.cat([functional.normalize(view, eps=1e-6) * gain for view, gain in views], 1)


class _Closeness(nn.Module):
    def __init__(self, prototypes: Prototypes) -> None:
        super().__init__()
        self.directions = nn.Buffer(torch.tensor(prototypes.directions, dtype=torch.float32))
        self.offsets = nn.Buffer(torch.tensor(prototypes.offsets))
        self.rows = nn.Buffer(rows_by_class(torch.tensor(prototypes.classes)))

    def forward(self, points: Tensor) -> Tensor:
        return (2 * points @ self.directions.T + self.offsets)[:, self.rows].amax(2)


class _Default(nn.Module):
    def __init__(self, fit: AdaptiveClassifier) -> None:
        super().__init__()
        self.fit = fit
        self.points, self.support = _Points(fit.space), _Closeness(fit.support.prototypes)
        self.with_folder = _Closeness(fit.with_folder) if fit.with_folder else None
        self.membership = nn.Buffer(torch.tensor(fit.support.membership, dtype=torch.float32))

    def forward(self, embedding: Tensor) -> tuple[Tensor, Tensor]:
        """(1, dimensions) to (classes,) probabilities and one novelty."""
        fit, points = self.fit, self.points(embedding)
        closeness, columns = self.support(points), points @ self.membership
        count = closeness.shape[1]
        along = (closeness / max(fit.support.prototypes.spread, 1e-6) + 1) / 2
        foreign = functional.pad(columns, (0, 1))[:, count:].amax(1)
        match = (along + columns[:, :count]).amax(1) / 2 - foreign
        if self.with_folder:
            closeness = closeness + fit.folder_share * (self.with_folder(points) - closeness)
        novelty = 1 + (fit.novelty_threshold - match) / calibration.MATCH_A_NOVELTY
        return (fit.sharpness * closeness).softmax(1)[0], novelty[0]


class _Neural(nn.Module):
    def __init__(self, fit: NeuralClassifier) -> None:
        super().__init__()
        support = fit.support
        self.default, self.method = _Default(fit.default), support.method
        self.learned, self.sharpness = support.learned, fit.sharpness
        self.points = None if support.prior.is_raw else _Points(support.prior.space(support.centre))

    def forward(self, embedding: Tensor) -> tuple[Tensor, Tensor]:
        features = FEATURE_LENGTH * self.points(embedding) if self.points else embedding
        logits = self.sharpness * self.method(self.learned, features)
        return logits.softmax(1)[0], self.default(embedding)[1]


class _MultiLabel(nn.Module):
    def __init__(self, fit: MultiLabelClassifier) -> None:
        super().__init__()
        self.points = _Points(fit.space)
        self.directions = nn.Buffer(torch.tensor(fit.directions))
        self.offsets = nn.Buffer(torch.tensor(fit.offsets))

    def forward(self, embedding: Tensor) -> tuple[Tensor, Tensor]:
        probabilities = (self.points(embedding) @ self.directions + self.offsets).sigmoid()
        return probabilities[0], 2 * (1 - probabilities.amax(1))[0]


def scoring_module(classifier: Classifier) -> nn.Module:
    if isinstance(classifier, MultiLabelClassifier):
        return _MultiLabel(classifier).eval()
    if isinstance(classifier, NeuralClassifier):
        return _Neural(classifier).eval()
    assert isinstance(classifier, AdaptiveClassifier)
    return _Default(classifier).eval()
