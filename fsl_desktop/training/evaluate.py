"""A method's accuracy over random episodes, as the papers report it."""

from typing import NamedTuple

import numpy as np

from fsl_desktop.errors import FslError
from fsl_desktop.methods.base import Learner, Task
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.progress import SILENT, Progress, Reporter
from fsl_desktop.training.sampling import by_class, sample


class Protocol(NamedTuple):
    ways: int = 5
    shots: int = 5
    queries: int = 15  # a class; a small class gives those that it has
    episodes: int = 1000
    seed: int = 0

    def require_enough(self, class_sizes: list[int]) -> None:
        if (usable := sum(size > self.shots for size in class_sizes)) < self.ways:
            raise FslError(
                f"{self.ways}-way {self.shots}-shot episodes need {self.ways} classes with at "
                f"least {self.shots + 1} readable images each, and there are {usable}."
            )


class Accuracy(NamedTuple):
    """In per cent."""

    accuracy: float
    ci95: float  # half the width of the mean's 95% interval


def evaluate(
    learner: Learner,
    embeddings: Embeddings,
    labels: Array,
    protocol: Protocol,
    reporter: Reporter = SILENT,
) -> Accuracy:
    """Inductive: a method never sees the queries as unlabelled images."""
    classes = [members for members in by_class(labels) if len(members) > protocol.shots]
    protocol.require_enough([len(members) for members in classes])
    rng, right = np.random.default_rng(protocol.seed), []
    for done in range(1, protocol.episodes + 1):
        episode = sample(classes, protocol.ways, protocol.shots, protocol.queries, rng)
        examples, queries = (
            embeddings[e] for e in np.split(episode.images, [len(episode.support_labels)])
        )
        guesses = learner.guess(Task.of(examples, episode.support_labels), queries)
        right.append(100 * np.mean(guesses == episode.query_labels))
        reporter.report(Progress("Evaluating", done, protocol.episodes, "episode"))
    return Accuracy(float(np.mean(right)), float(1.96 * np.std(right) / np.sqrt(len(right))))
