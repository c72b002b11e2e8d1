"""Training a neural method by episodes, and the network under it where that can learn."""

import pickle
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.errors import FslError
from fsl_desktop.methods import catalogue
from fsl_desktop.methods.neural.base import Projection
from fsl_desktop.methods.neural.loading import load
from fsl_desktop.support.paths import atomic_file
from fsl_desktop.support.progress import Reporter
from fsl_desktop.training.loop import Validation, run_episodes
from fsl_desktop.training.pretrain import trees
from fsl_desktop.training.pretrain.features import Features
from fsl_desktop.training.sampling import Episode, sample

_HALVING = 2000  # episodes between halvings of the rate, as in Snell et al.
_CHECK_EVERY = 250
_VALIDATION_EPISODES = 100
_SHOTS = (1, 1, 2, 3, 5, 8)


@dataclass(frozen=True)
class MethodRecipe:
    method: str
    episodes: int = 1500
    ways: int = 10
    shots: int | None = None  # None varies them from one episode to the next
    queries: int = 5
    rate: float = 1e-3
    seed: int = 0


class MethodTraining:
    def __init__(
        self, features: Features, start: Backbone, recipe: MethodRecipe, device: str
    ) -> None:
        self._features, self._recipe, self._device = features, recipe, device
        self._pools, self._held_out = (trees.pools(features.items, out) for out in (False, True))
        self._entry = catalogue.entry(recipe.method)
        examples = recipe.ways * (recipe.shots or max(_SHOTS))
        if problems := self._entry.limits_passed(examples, recipe.ways):
            raise FslError(problems[0])
        torch.manual_seed(recipe.seed)
        self._method = load(self._entry, start.prior.dimensions, {})
        self._model = nn.ModuleList([features, self._method]).to(device)
        self._standardise()
        optimiser = torch.optim.Adam(self._model.parameters(), recipe.rate)
        self._schedule = torch.optim.lr_scheduler.StepLR(optimiser, _HALVING, 0.5)
        self._identity = f"{start.key} {len(features.items)} {asdict(recipe) | {'episodes': 0}}"

    def run(
        self, checkpoint: Path, reporter: Reporter, validated: Callable[[Validation], None]
    ) -> Backbone:
        """Goes on from `checkpoint` if it exists, and keeps it up to date."""
        recipe = self._recipe
        if checkpoint.exists():
            self._resume(checkpoint)
        validated(Validation(self._schedule.last_epoch, self._validate()))
        for step in run_episodes(
            self._loss, self._schedule, recipe.episodes, recipe.seed, reporter
        ):
            if step.done % _CHECK_EVERY == 0 or step.done == recipe.episodes:
                self._save(checkpoint)
                validated(Validation(step.done, self._validate()))
        weights = {name: v.cpu().half().numpy() for name, v in self._method.state_dict().items()}
        return backbones.with_method(self._features.result(), recipe.method, weights)

    def _draw(self, pool: trees.Pool, rng: np.random.Generator) -> Episode:
        recipe = self._recipe
        return sample(
            pool.classes, recipe.ways, recipe.shots or rng.choice(_SHOTS), recipe.queries, rng
        )

    def _tensors(self, episode: Episode, rng: np.random.Generator) -> tuple[Tensor, ...]:
        """Examples, labels, queries and truth. Sequence methods must not learn from the order."""
        count = len(episode.support_labels)
        features = self._features(episode.images, rng).to(self._device)
        order = rng.permutation(count)
        labels, truth = (
            torch.from_numpy(each).to(self._device)
            for each in (episode.support_labels[order], episode.query_labels)
        )
        return features[order], labels, features[count:], truth

    def _loss(self, rng: np.random.Generator) -> Tensor:
        self._model.train()
        pool = self._pools[rng.integers(len(self._pools))]
        return self._method.loss(*self._tensors(self._draw(pool, rng), rng))

    @torch.no_grad()
    def _standardise(self) -> None:
        self._model.eval()
        rng = np.random.default_rng(0)
        episodes = [self._draw(pool, rng) for pool in self._pools * 4]
        features = torch.cat([self._features(each.images, rng) for each in episodes])
        for module in self._method.modules():
            if isinstance(module, Projection):
                module.standardise(features.to(self._device))

    @torch.no_grad()
    def _validate(self) -> float:
        self._model.eval()
        rng = np.random.default_rng(0)  # the same episodes every time
        right = []
        for number in range(_VALIDATION_EPISODES):
            classes = self._held_out[number % len(self._held_out)].classes
            shots = self._recipe.shots or rng.choice((1, 5))
            episode = sample(classes, min(self._recipe.ways, 20), shots, 3, rng)
            examples, labels, queries, truth = self._tensors(episode, rng)
            guesses = self._method(self._method.learn(examples, labels), queries).argmax(1)
            right.append((guesses == truth).float().mean().item())
        return 100 * float(np.mean(right))

    def _parts(self) -> list[nn.Module | torch.optim.Optimizer | torch.optim.lr_scheduler.StepLR]:
        return [self._model, self._schedule.optimizer, self._schedule]

    def _save(self, checkpoint: Path) -> None:
        with atomic_file(checkpoint) as partial:
            torch.save([self._identity, *(part.state_dict() for part in self._parts())], partial)

    def _resume(self, checkpoint: Path) -> None:
        try:
            identity, *states = torch.load(checkpoint, self._device, weights_only=True)
        except (RuntimeError, pickle.UnpicklingError, EOFError, TypeError, ValueError):
            identity = None
        if identity != self._identity:
            raise FslError(
                f"{checkpoint} is not a checkpoint of this run. Remove it, or choose another --out."
            )
        for part, state in zip(self._parts(), states, strict=True):
            part.load_state_dict(state)
