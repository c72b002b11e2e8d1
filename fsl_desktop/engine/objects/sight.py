"""How a project's pictures are read for objects, which changes far more seldom than its boxes."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from fsl_desktop.embedding.backbones import FULL_PRIOR
from fsl_desktop.embedding.patch_grid import PatchGrid
from fsl_desktop.engine.objects.decoder import propose
from fsl_desktop.engine.objects.reader import ObjectPicture, ObjectReader
from fsl_desktop.methods.adaptive.classifier import AdaptiveLearner
from fsl_desktop.methods.objects.fitting import Templates
from fsl_desktop.methods.objects.levels import FEATURES, Level, Projection, patches_at
from fsl_desktop.methods.objects.naming import PLACES, Described, described
from fsl_desktop.methods.objects.objectness import scores_of
from fsl_desktop.methods.objects.regression import RegressionLearner
from fsl_desktop.methods.objects.scales import Scales
from fsl_desktop.support.arrays import Array, chunks
from fsl_desktop.support.progress import Reporter

_PATCHES_HELD, _DESCRIBED_AT_ONCE = 100_000, 200
_FOLDER_SHARE = 0.7  # of an object's scores: its examples are often all from one picture


class Candidates(NamedTuple):
    """What may be a picture's objects, the likeliest first."""

    edges: Array  # in fractions of it
    objects: Described
    scores: Array
    log_odds: Array  # by the decoder alone


class Seen(NamedTuple):
    """A picture's patches. Each list has the finest level first."""

    grids: list[PatchGrid]
    levels: list[Level]
    projection: Projection

    @property
    def patch_count(self) -> int:
        return sum(each.features[..., 0].size for each in self.levels)

    def describe(self, edges: Array) -> Described:
        """These boxes, by the patches in and around them."""
        parts = []
        for part in chunks(max(1, len(edges)), _DESCRIBED_AT_ONCE):
            own = [
                each.at(*patches_at(edges[part], PLACES, *each.grid[::-1]))
                for each in self.grids[:2]
            ]
            parts.append(described(edges[part], own, self.grids[0].grid, self.projection))
        return Described.joined(parts)

    def candidates(self, templates: Templates) -> Candidates:
        edges, strengths, log_odds = propose(self.levels, templates)
        objects = self.describe(edges)
        order = np.argsort(-(scores := scores_of(strengths, objects, templates)), kind="stable")
        return Candidates(edges[order], objects.at(order), scores[order], log_odds[order])


@dataclass(frozen=True, eq=False)
class Sight:
    scales: Scales
    projection: Projection
    _held: dict[str, Seen] = field(default_factory=dict)

    @property
    def learner(self) -> RegressionLearner:
        """For what `Seen.describe` gives."""
        sizes = (*[self.projection.mean.size] * 2, FEATURES)
        prior = replace(FULL_PRIOR, view_sizes=sizes, view_weights=(1 / 3,) * 3)
        return RegressionLearner(
            AdaptiveLearner(replace(prior, lasting_folder_share=_FOLDER_SHARE))
        )

    def see(self, reader: ObjectReader, picture: ObjectPicture, reporter: Reporter) -> Seen:
        """The last used are kept, for the pictures that a person is correcting."""
        if not (seen := self._held.pop(picture.key, None)):
            grids = reader.grids(picture, self.scales.grids(picture.size), reporter)
            levels = [Level(each.reduced(self.projection), picture.size) for each in grids]
            seen = Seen(grids, levels, self.projection)
            picture.release()
        if picture.key:
            self._held[picture.key] = seen
        while np.sum([each.patch_count for each in [*self._held.values()]]) > _PATCHES_HELD:
            self._held.pop(next(iter(self._held)), None)
        return seen
