"""Training a backbone's head by episodes, over many domains at once."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.networks.head import Head
from fsl_desktop.embedding.networks.network import Network, build
from fsl_desktop.support.arrays import Array, chunks
from fsl_desktop.support.paths import using_temporary_folder
from fsl_desktop.support.progress import Reporter
from fsl_desktop.training.loop import Validation, run_episodes
from fsl_desktop.training.loss import MetricPrototypes
from fsl_desktop.training.pretrain.corpus import Corpus, extract, plan
from fsl_desktop.training.pretrain.train_gate import train_gate
from fsl_desktop.training.pretrain.trees import Pool, pools
from fsl_desktop.training.sampling import Episode, sample

_SHOTS = (1, 1, 2, 3, 5, 8)
_SCENE_SHARE = 0.15
_POOLING_SHARE = 0.1  # of the episodes. After them the pooled views are kept, which is far quicker.
_GATE_SHARE = 0.02  # as many episodes again, for each pool
_CHECKS = 5
_VALIDATION_EPISODES = 40  # a domain, at each of one and five shots


@dataclass(frozen=True)
class Recipe:
    """Small steps and a pull towards the start, since the head must serve domains it never saw."""

    episodes: int = 1500
    seed: int = 0
    projection_rate: float = 3e-4
    pooling_rate: float = 0.02
    query_rate: float = 0.006
    metric_rate: float = 0.01
    whitening: float = 0.3
    token_gain: float = 3.0  # on its learned weight: the other views carry over less well


def train(
    trees: Sequence[Path],
    start: Backbone,
    weights: Path | None,
    recipe: Recipe,
    device: str,
    reporter: Reporter,
    validated: Callable[[Validation], None],
) -> Backbone:
    items = plan(trees, np.random.default_rng(recipe.seed))
    untrained = start.untrained
    network = build(untrained, weights)
    assert isinstance(network, Network)
    with (
        using_temporary_folder(),
        tempfile.TemporaryDirectory(prefix="fsl-train-", ignore_cleanup_errors=True) as scratch,
    ):
        corpus = extract(items, network.trunk, start, device, Path(scratch), reporter)
        (training := Training(corpus, untrained, recipe, device)).start()
        return training.run(reporter, validated)


class Training:
    def __init__(
        self,
        corpus: Corpus,
        untrained: Backbone,
        recipe: Recipe,
        device: str,
        without: Sequence[int] = (),
    ) -> None:
        """`without` names domains to leave out, for measuring how training carries over."""
        self._corpus, self._recipe, self._device = corpus, recipe, device
        self._rng = np.random.default_rng(recipe.seed)
        self._pools = pools(corpus.items, False, without)
        self._held_out = pools(corpus.items, True, without)
        self._untrained, self.prior = untrained, untrained.prior
        self.head = Head([stage.shape[2] for stage in corpus.stages], self.prior.view_sizes).to(
            device
        )
        self.metric = MetricPrototypes(self.prior).to(device)
        self._pooled: list[Tensor] = []
        # A temperature for each pool, or the hard domains would bend the metric to soften it.
        self._log_sharpness = torch.tensor(
            [[1.6, 0.7]] * len(self._pools), device=device, requires_grad=True
        )

    def start(self) -> Backbone:
        """Set the projections' starting points, and train the gate."""
        self._keep_pooled()
        self._start_projections()
        self._train_gate()
        return self._result()

    def run(self, reporter: Reporter, validated: Callable[[Validation], None]) -> Backbone:
        """After `start`."""
        recipe = self._recipe
        validated(Validation(0, self._validate()))
        self._pooled = []
        optimiser = self._optimiser()
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, max(1, recipe.episodes))
        checks = set(np.linspace(0, recipe.episodes, _CHECKS + 1).astype(int))
        for step in run_episodes(self._loss, schedule, recipe.episodes, recipe.seed, reporter):
            if not self._pooled and step.done >= _POOLING_SHARE * recipe.episodes:
                self._keep_pooled()
            if step.done in checks:
                validated(Validation(step.done, self._validate()))
        return self._result()

    @property
    def _is_token_kept(self) -> bool:
        """A class token that has room to stay whole is left as it is."""
        width, size = self.head.projections[0].shape[1:]
        return bool(size >= width)

    def _train_gate(self) -> None:
        """Before the head has seen the domains, since the gate must serve unseen ones."""
        embeddings = self.embed(np.arange(len(self._corpus.items))).cpu().numpy()
        episodes = max(2, round(_GATE_SHARE * self._recipe.episodes))
        self.prior = train_gate(embeddings, self._pools, self.prior, episodes, self._rng)
        self.metric = MetricPrototypes(self.prior).to(self._device)

    @torch.no_grad()
    def _keep_pooled(self) -> None:
        images = np.arange(len(self._corpus.items))
        parts = [self._views(images[part]) for part in chunks(len(images), 8)]
        self._pooled = [torch.cat(view) for view in zip(*parts, strict=True)]

    def _views(self, images: Array) -> list[Tensor]:
        if self._pooled:
            return [view[images] for view in self._pooled]
        return self.head.pool(self._corpus.tokens(images, self._device))

    def _optimiser(self) -> torch.optim.Optimizer:
        recipe, stages = self._recipe, list(self.head.stages)
        groups = [
            (list(self.head.projections)[self._is_token_kept :], recipe.projection_rate),
            ([p for s in stages for p in (s.log_pull, s.likeness)], recipe.pooling_rate),
            ([s.query for s in stages], recipe.query_rate),
            ([self.metric.log_shrinkage, self.metric.noise_share], recipe.metric_rate),
            ([self._log_sharpness], 0.02),
        ]
        return torch.optim.Adam([{"params": params, "lr": rate} for params, rate in groups])

    def _loss(self, rng: np.random.Generator) -> Tensor:
        scene = rng.random() < _SCENE_SHARE and any(pool.is_scene for pool in self._pools)
        index = rng.choice([i for i, pool in enumerate(self._pools) if pool.is_scene == scene])
        ways = int(rng.integers(4, 11))
        # Uneven episodes are what teach the share of prototype noise.
        shots = rng.choice(_SHOTS, ways if rng.random() < 0.3 else 1)
        episode = sample(self._pools[index].classes, ways, shots, 4, rng)
        logits = self._logits(self.head.project(self._views(episode.images)), episode)
        level, growth = self._log_sharpness[index]
        logits = logits * (level + growth * float(np.log(shots).mean())).exp()
        truth = torch.from_numpy(episode.query_labels).to(self._device)
        return functional.cross_entropy(logits, truth)

    def _logits(self, embeddings: Tensor, episode: Episode) -> Tensor:
        logits: Tensor = self.metric(
            embeddings, torch.from_numpy(episode.support_labels).to(self._device)
        )
        return logits

    @torch.no_grad()
    def embed(self, images: Array) -> Tensor:
        parts = (self._views(images[part]) for part in chunks(len(images), 64))
        return torch.cat([self.head.project(views) for views in parts])

    @torch.no_grad()
    def _validate(self) -> float:
        rng = np.random.default_rng(0)  # the same episodes every time
        right = []
        for pool in self._held_out:
            images = np.sort(np.concatenate(pool.classes))
            embeddings = self.embed(images)
            for shots in (1, 5) * _VALIDATION_EPISODES:
                episode = sample(pool.classes, 10, shots, 5, rng)
                rows = torch.from_numpy(np.searchsorted(images, episode.images))
                guesses = self._logits(embeddings[rows], episode).argmax(1).cpu().numpy()
                right.append(np.mean(guesses == episode.query_labels))
        return 100 * float(np.mean(right))

    def _some_images(self, pool: Pool) -> Array:
        return self._rng.permutation(np.concatenate(pool.classes))[:256]

    @torch.no_grad()
    def _start_projections(self) -> None:
        """Damp the directions in which images of one domain vary most, and drop the emptiest."""
        spreads: list[list[Tensor]] = []
        for pool in self._pools:
            views = self._views(self._some_images(pool))
            rows = [functional.normalize(v - v.mean(0), dim=2).flatten(0, 1) for v in views]
            spreads.append([(r.T @ r / len(r)).cpu() for r in rows])
        pairs = zip(self.head.projections, zip(*spreads, strict=True), strict=True)
        for projection, parts in list(pairs)[self._is_token_kept :]:
            variances, axes = torch.linalg.eigh(torch.stack(parts).mean(0))
            gains = (variances / variances[-16:].mean()).clamp_min(0.02) ** -self._recipe.whitening
            width, size = projection.shape[1:]
            if len(projection) == 1 and size <= width:
                projection.copy_((axes * gains)[:, -size:])
            else:  # a grid's cells get few numbers each, so each keeps its own random mixture
                projection.copy_((axes * gains @ axes.T).to(self._device) @ projection)

    @torch.no_grad()
    def _result(self) -> Backbone:
        plain = [pool for pool in self._pools if not pool.is_scene]
        centre = torch.stack([self.embed(self._some_images(pool)).mean(0) for pool in plain]).mean(
            0
        )
        weights = np.array(self.prior.view_weights)
        weights[0] *= self._recipe.token_gain if self._is_token_kept else 1
        prior = replace(
            self.prior,
            view_weights=tuple((weights / weights.sum()).tolist()),
            shrinkage=self.metric.log_shrinkage.exp().item(),
            noise_share=self.metric.noise_share.item(),
            centre=tuple(round(value, 3) for value in centre.tolist()),
        )
        tensors = {
            f"head.{name}": v.cpu().half().numpy() for name, v in self.head.state_dict().items()
        }
        return backbones.with_weights(self._untrained, tensors, prior)
