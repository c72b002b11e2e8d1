"""Drawing N-way K-shot episodes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fsl_desktop.support.arrays import Array


class Episode(NamedTuple):
    """Images by index, the support set first. Labels count from 0 within the episode."""

    images: Array
    support_labels: Array
    query_labels: Array

    def turns(self) -> Iterator[Array]:
        """Orders of the places in `images` under which each image is a query once."""
        classes = by_class(np.concatenate([self.support_labels, self.query_labels]))
        step = np.bincount(self.query_labels).max()
        for turn in range(0, max(map(len, classes)), step):
            order = np.empty(len(self.images), int)
            for places in classes:
                order[places] = np.roll(places, turn)
            yield order


def by_class(labels: Array, images: Array | None = None) -> list[Array]:
    """The images of each class; `images` defaults to the labels' positions."""
    images = np.arange(len(labels)) if images is None else images
    starts = np.unique(labels, return_counts=True)[1].cumsum()[:-1]
    return np.split(images[np.argsort(labels, kind="stable")], starts)


def sample(
    classes: Sequence[Array], ways: int, shots: int | Array, queries: int, rng: np.random.Generator
) -> Episode:
    """`shots` may differ by class. A small class gives fewer, keeping one image for a query."""
    chosen = rng.permutation(len(classes))[:ways]
    support, query = [], []
    for index, wanted in zip(chosen, np.broadcast_to(shots, ways), strict=False):
        members = rng.permutation(classes[index])
        count = max(1, min(wanted, len(members) - 1))
        support.append(members[:count])
        query.append(members[count : count + queries])
    return Episode(np.concatenate(support + query), _labels(support), _labels(query))


def _labels(members: list[Array]) -> Array:
    return np.repeat(np.arange(len(members)), [len(each) for each in members])
