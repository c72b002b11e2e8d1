"""The episodic loop that all training shares."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from torch import Tensor
from torch.optim.lr_scheduler import LRScheduler

from fsl_desktop.errors import FslError
from fsl_desktop.support.progress import Progress, Reporter


class Step(NamedTuple):
    done: int
    loss: float


class Validation(NamedTuple):
    episode: int
    accuracy: float  # in per cent


def run_episodes(
    loss: Callable[[np.random.Generator], Tensor],
    schedule: LRScheduler,
    episodes: int,
    seed: int,
    reporter: Reporter,
) -> Iterator[Step]:
    """One step an episode, from where `schedule` stands.

    An episode's randomness follows from its number, so a resumed run draws the same ones.
    """
    for done in range(schedule.last_epoch + 1, episodes + 1):
        reporter.check()
        schedule.optimizer.zero_grad()
        value = loss(np.random.default_rng([seed, done]))
        if not value.isfinite():
            raise FslError("Training diverged. Try a lower rate.")
        value.backward()
        schedule.optimizer.step()
        schedule.step()
        reporter.report(Progress("Training", done, episodes, "episode"))
        yield Step(done, value.item())
