"""The episodically trained part: pooling that learns where to look, and a projection a view."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from fsl_desktop.embedding.views import GRID_SIDE, VIEWS, View

# How each kind of view starts: its pull towards its place, and its liking for the usual patch.
_STARTS = {"centre": (4.0, 0.0), "odd": (0.2, -8.0), "spread": (1.5, 0.0), "grid": (14.0, 0.0)}
_GRID_REACH = 0.45


class StagePooling(nn.Module):
    """The views of one stage, before projection.

    A view is one attention pool over the patches, or a grid of them. A patch's weight follows its
    place, its own features, and its likeness to the class token and to the mean patch.
    """

    def __init__(self, views: Sequence[View], width: int) -> None:
        super().__init__()
        self.kinds = [view.kind for view in views]
        pooled = [kind for kind in self.kinds if kind != "token"]
        cells = torch.linspace(-_GRID_REACH, _GRID_REACH, GRID_SIDE)
        places = [
            torch.cartesian_prod(cells, cells) if k == "grid" else torch.zeros(1, 2) for k in pooled
        ]
        owners = [i for i, each in enumerate(places) for _ in each]
        self.counts = [len(each) for each in places]
        self.places = nn.Buffer(torch.cat(places), persistent=False)
        self.owners = nn.Buffer(torch.eye(len(pooled))[owners], persistent=False)
        self.log_pull = nn.Parameter(torch.tensor([math.log(_STARTS[k][0]) for k in pooled]))
        self.likeness = nn.Parameter(torch.tensor([[0.0, _STARTS[k][1] / 4] for k in pooled]))
        self.query = nn.Parameter(torch.zeros(len(pooled), width))

    def forward(self, tokens: Tensor, grid: Sequence[int] = ()) -> list[Tensor]:
        """(n, 1 + patches, width) to one (n, pools, width) a view. No `grid` means a square."""
        token, patches = tokens[:, :1], tokens[:, 1:]
        mean = patches.mean(1, keepdim=True)
        guides = torch.cat([token, mean], 1)
        guides = guides / guides.square().sum(2, keepdim=True).clamp_min(1e-6)
        queries = 4 * self.likeness @ guides + self.query / math.sqrt(patches.shape[2])
        logits = self.owners @ (queries @ patches.transpose(1, 2)) + self._nearness(patches, grid)
        weights = logits.softmax(2)
        pools = iter(
            zip(
                weights.split(self.counts, 1),
                (weights @ patches).split(self.counts, 1),
                strict=True,
            )
        )
        views = []
        for kind in self.kinds:
            if kind == "token":
                views.append(token)
                continue
            weight, pooled = next(pools)
            if kind == "spread":
                pooled = (weight @ patches.square() - pooled.square()).clamp_min(1e-4).sqrt()
            views.append(pooled - mean if kind in ("odd", "grid") else pooled)
        return views

    def _nearness(self, patches: Tensor, grid: Sequence[int]) -> Tensor:
        sides = grid or [math.isqrt(patches.shape[1])] * 2
        steps = [(torch.arange(side, device=patches.device) + 0.5) * 2 / side - 1 for side in sides]
        down, across = ((steps[axis] - self.places[:, axis, None]).square() for axis in (0, 1))
        distances = (down[:, :, None] + across[:, None]).flatten(1)
        return -(self.owners @ self.log_pull.exp())[:, None] * distances


class Head(nn.Module):
    """Untrained, its projections are random rotations, the same on every computer."""

    def __init__(self, widths: Sequence[int], sizes: Sequence[int]) -> None:
        super().__init__()
        self.stages = nn.ModuleList(
            StagePooling([view for view in VIEWS if view.stage == stage], width)
            for stage, width in enumerate(widths)
        )
        generator = torch.Generator().manual_seed(0)
        self.projections = nn.ParameterList()
        for view, size in zip(VIEWS, sizes, strict=True):
            pools = GRID_SIDE**2 if view.kind == "grid" else 1
            rotation = torch.empty(widths[view.stage], size)
            nn.init.orthogonal_(rotation, generator=generator)
            self.projections.append(torch.stack(rotation.chunk(pools, 1)))

    def pool(self, stages: Sequence[Tensor], grid: Sequence[int] = ()) -> list[Tensor]:
        pooled = [
            iter(pooling(t.float(), grid)) for pooling, t in zip(self.stages, stages, strict=True)
        ]
        return [next(pooled[view.stage]) for view in VIEWS]

    def forward(self, stages: Sequence[Tensor]) -> Tensor:
        """Each stage's tokens to (n, dimensions): the views side by side, not yet centred."""
        return self.project(self.pool(stages))

    def project(self, pooled: Sequence[Tensor]) -> Tensor:
        views = zip(pooled, self.projections, strict=True)
        return torch.cat([(v.transpose(0, 1) @ p).transpose(0, 1).flatten(1) for v, p in views], 1)
