"""Measuring the one range under which a project's deep pictures are shown."""

import os
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from fsl_desktop.engine.jobs.workers import Job, Worker
from fsl_desktop.engine.library.item_table import ItemTable
from fsl_desktop.errors import UnreadableImage
from fsl_desktop.media.decode import measure
from fsl_desktop.media.tones import Ranges, can_be_deep
from fsl_desktop.project import settings
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Status
from fsl_desktop.support.arrays import Array

_LOOKED_AT = 1000
_MEASURED = 32  # of each extension, among the examples and again among the rest
_GROWTH = 1.2


class RangeMeasurer:
    """Measures a sample whenever the examples or the folders have grown by a fifth.

    For the owner's thread.
    """

    def __init__(
        self, project: Project, table: ItemTable, worker: Worker, changed: Callable[[], None]
    ) -> None:
        self._project, self._table, self._worker, self._changed = project, table, worker, changed
        self._counts = np.zeros(2)
        self._seen: object = None
        self._own: dict[int, tuple[str, Ranges] | None] = {}  # by file; the worker's alone

    @property
    def busy(self) -> bool:
        return self._worker.busy()

    def trust_stored(self) -> None:
        if self._project.tones.ranges:
            self._counts = np.array([len(each) for each in self._groups()], float)

    def step(self, version: object, may_change: bool) -> None:
        """Without `may_change`, only a kind of picture that has no range gets one."""
        if self.busy or self._seen == version:
            return
        self._seen, groups = version, self._groups()
        counts = np.array([len(each) for each in groups], float)
        has_grown = (counts > _GROWTH * self._counts).any()
        self._counts = np.minimum(counts, self._counts)
        if has_grown:
            self._counts = counts
            if paths := self._sample(groups[0]) | self._sample(groups[1]):
                done = partial(self._take, may_change)
                self._worker.submit("measure", partial(self._measure, paths), done)

    def _groups(self) -> tuple[Array, Array]:
        table = self._table
        return np.flatnonzero(table.has(Status.CONFIRMED)), np.flatnonzero(table.listed)

    def _sample(self, items: Array) -> dict[int, Path]:
        project, by_suffix = self._project, defaultdict(list)
        keys = project.items.file[items[:: 1 + len(items) // _LOOKED_AT]]
        for key, name in zip(keys.tolist(), project.files.path[keys], strict=True):
            if can_be_deep(name):
                by_suffix[os.path.splitext(name)[1].lower()].append(key)
        chosen = (key for each in by_suffix.values() for key in each[:: 1 + len(each) // _MEASURED])
        return {key: path for key in chosen if (path := project.path_of(project.files[key]))}

    def _measure(self, paths: dict[int, Path], job: Job) -> list[tuple[str, Ranges]]:
        for key, path in paths.items():
            job.check()
            with suppress(UnreadableImage):
                if key not in self._own:
                    self._own[key] = measure(path)
        return [own for key in paths if (own := self._own.get(key))]

    def _take(self, may_change: bool, measured: list[tuple[str, Ranges]]) -> None:
        tones = self._project.tones
        ranges = tones.covering(measured) | ({} if may_change else dict(tones.ranges))
        if ranges != tones.ranges:
            settings.note_ranges(self._project, ranges)
            self._changed()
