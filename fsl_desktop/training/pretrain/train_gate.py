"""Learning, by one-shot episodes, how a folder should weigh the views."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch.nn import functional

from fsl_desktop.methods.adaptive import view_gate
from fsl_desktop.methods.base import Prior, Task
from fsl_desktop.methods.centre import centre_of
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.support.arrays import Array, softmax, unit
from fsl_desktop.training.pretrain.trees import Pool

_STEPS, _RATE = 120, 0.12
_START = (2.9, -2.5, 4.5, 1.0)  # a few domains alone would give an erratic gate
_WEIGHT_PULL, _GATE_PULL = 0.2, 0.01
_REGRET_SCALE = 0.1  # a pool counts e times as much for each step of this that it is worse off
_SCENE_SHARE = 0.25
_MOST_A_CLASS = 24


def train_gate(
    embeddings: Array, pools: Sequence[Pool], prior: Prior, episodes: int, rng: np.random.Generator
) -> Prior:
    """The prior with its view weights and its gate. `episodes` are drawn from each pool."""
    drawn = [[_episode(embeddings, pool, prior, rng) for _ in range(episodes)] for pool in pools]
    signs = torch.tensor(
        np.array([[signs for signs, _, _ in each] for each in drawn]), dtype=torch.float32
    )
    cosines, truths, owners = zip(*map(_stacked, drawn), strict=True)
    scenes = np.array([pool.is_scene for pool in pools])
    shares = np.where(
        scenes, _SCENE_SHARE / max(1, scenes.sum()), (1 - _SCENE_SHARE) / (~scenes).sum()
    )
    start = torch.tensor(prior.view_weights).log() - torch.tensor(prior.gate_usual or 0.0)
    first_gate = torch.tensor(prior.gate or _START)
    shifts, gate = torch.zeros(len(start), requires_grad=True), first_gate.clone().requires_grad_()
    log_sharpness = torch.full((len(pools), 2), 2.5, requires_grad=True)
    optimiser = torch.optim.Adam([shifts, gate, log_sharpness], _RATE)
    for _ in range(_STEPS):
        weights, losses = (start + shifts + signs @ gate).softmax(2), []
        for place, (own, truth) in enumerate(zip(cosines, truths, strict=True)):
            mixed = (weights[place, owners[place], None] @ own)[:, 0]
            for logits, sharpness in zip(
                (mixed, own[:, 0]), log_sharpness[place].exp(), strict=True
            ):
                losses.append(functional.cross_entropy(logits * sharpness, truth))
        gated, plain = torch.stack(losses).view(-1, 2).T
        # The pools that gain least over the class token alone count most.
        counts = (torch.tensor(shares).log() + (gated - plain).detach() / _REGRET_SCALE).softmax(0)
        loss = (counts * gated).sum() + plain.mean()
        loss += (
            _WEIGHT_PULL * shifts.square().mean() + _GATE_PULL * (gate - first_gate).square().sum()
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    with torch.no_grad():
        usual = shares @ (signs @ gate).mean(1).numpy() / shares.sum()
        typical = softmax((start + shifts).numpy() + usual)
    return replace(
        prior,
        view_weights=tuple(typical.tolist()),
        gate=tuple(gate.tolist()),
        gate_usual=tuple(usual.tolist()),
    )


def _episode(
    embeddings: Array, pool: Pool, prior: Prior, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """The signs, the folder's (images, views, ways) cosines to the examples, and its labels.

    Classes differ in size by up to ten times. In half the episodes they are much alike.
    """
    ways, order = int(rng.integers(4, 13)), rng.permutation(len(pool.classes))
    if rng.random() < 0.5:
        tokens = np.stack(
            [embeddings[each[:5], : prior.view_sizes[0]].mean(0) for each in pool.classes]
        )
        tokens = unit(tokens - tokens.mean(0))
        order = np.argsort(-tokens @ tokens[order[0]])
    classes = [rng.permutation(pool.classes[each])[:_MOST_A_CLASS] for each in order[:ways]]
    shares = rng.permutation(np.geomspace(1, 0.1, len(classes)))
    rests = [
        each[1:][: max(2, int(share * len(each)))]
        for each, share in zip(classes, shares, strict=True)
    ]
    task = Task.of(
        Embeddings(embeddings[[each[0] for each in classes]]),
        np.arange(len(classes)),
        Embeddings(embeddings[np.concatenate(rests)]),
    )
    space = prior.space(centre_of(task, prior))
    taught, unlabelled = task.examples.matrix, task.folder.matrix
    examples, folder = space.points(taught), space.points(unlabelled)
    cosines = np.stack(
        [unit(folder[:, view]) @ unit(examples[:, view]).T for view in space.views], 1
    )
    truth = np.repeat(task.labels, [len(each) for each in rests])
    return view_gate.signs(space, taught, task.labels, unlabelled), cosines, truth


def _stacked(episodes: list[tuple[Array, Array, Array]]) -> tuple[torch.Tensor, ...]:
    """One pool's images, with classes that an episode lacks put out of reach."""
    ways = max(cosines.shape[2] for _, cosines, _ in episodes)
    padded = [
        np.pad(c, ((0, 0), (0, 0), (0, ways - c.shape[2])), constant_values=-9)
        for _, c, _ in episodes
    ]
    owners = np.repeat(np.arange(len(episodes)), [len(each) for each in padded])
    truth = np.concatenate([labels for _, _, labels in episodes])
    return torch.tensor(np.concatenate(padded)), torch.tensor(truth), torch.tensor(owners)
