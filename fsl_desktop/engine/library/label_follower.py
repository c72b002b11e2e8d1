"""Keeping a label on its picture when the picture's file is edited."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from fsl_desktop.engine.jobs.workers import Job, Worker
from fsl_desktop.engine.library.item_table import ItemTable
from fsl_desktop.errors import UnreadableImage
from fsl_desktop.media import signature
from fsl_desktop.media.decode import decode
from fsl_desktop.media.find import folded
from fsl_desktop.project import tracking
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import File
from fsl_desktop.project.tables import FileTable, ItemRecords
from fsl_desktop.support.arrays import Array, chunks, ids, squared_distances
from fsl_desktop.support.progress import checked

Signatures = Callable[[Array], Array]  # of items that have been read; for any thread
_EVERY = 3.0  # seconds, while images are being read
_SAME_PIXELS = 0.0
_UNDER_ANOTHER_NAME = 0.5  # the distance allowed where neither the name nor the time agrees
_COMPARED = 4  # of the new files, with each label's picture


@dataclass(frozen=True)
class _Stray:
    """A decided item whose file has gone or changed."""

    file: File
    stored: bytes | None  # its signature
    copy: bytes | None
    is_excluded: bool

    def signature(self) -> Array | None:
        if self.stored and len(self.stored) == signature.SIGNATURE_BYTES:
            return np.frombuffer(self.stored, np.uint8)
        with suppress(UnreadableImage):
            return signature.signature(decode(self.copy or b"").image)
        return None


class _Found(NamedTuple):
    moves: dict[int, int]  # where labels should go
    turns: dict[int, tuple[int, bool]]  # of boxed pictures
    set_aside: dict[int, int]


class LabelFollower:
    """Finds a label's picture among the files that have come, by what they show.

    `Folders` finds the copies that have the very same bytes. While images are being read, a label
    moves only to the same pixels, since a better match may be yet to come. One that is left over,
    where another picture has its file's name, is set aside. For the owner's thread.
    """

    def __init__(
        self, project: Project, table: ItemTable, worker: Worker, moved: Callable[[Array], None]
    ) -> None:
        self._project, self._table, self._worker, self._moved = project, table, worker, moved
        self._changed: dict[int, int] = {}
        self._seen: object = None
        self._searched: object = None
        self._due = 0.0

    @property
    def busy(self) -> bool:
        return self._worker.busy()

    @property
    def set_aside(self) -> dict[int, int]:
        """Each decided item whose picture has changed, and the item that is in its place."""
        return {old: new for old, new in self._changed.items() if self._are_free(old, new)}

    def step(
        self,
        versions: tuple[int, int, int],
        all_read: bool,
        is_read: Array,
        signatures: Signatures,
    ) -> None:
        """`versions` are those of the edits, the files and the embeddings."""
        if self._seen == (versions, all_read) or self.busy:
            return
        if not all_read and time.monotonic() < self._due:
            return
        self._seen, self._due = (versions, all_read), time.monotonic() + _EVERY
        strays = self.strays()
        if self._searched == (state := (strays.tobytes(), versions[1:], all_read)):
            return
        self._searched = state
        if len(strays):
            project, table = self._project, self._table.snapshot()
            described = {item: self._described(item) for item in strays.tolist()}
            search = _Search(
                described,
                table,
                project.files.snapshot(),
                project.items.snapshot(),
                is_read,
                signatures,
            )
            self._worker.submit("follow", partial(search.run, all_read), self._take)

    def strays(self) -> Array:
        project, table = self._project, self._table
        outside = np.flatnonzero(table.worked_on & ~table.listed)
        files = project.items.file[outside]
        shown = np.isin(project.files.folder[files], list(project.shown_folders()))
        strays: Array = outside[shown & ~project.files.present[files]]
        return strays

    def _described(self, item: int) -> _Stray:
        project = self._project
        stored = project.store.value("signatures", int(project.items.file[item]))
        copy = None if stored else project.store.value("copies", item)
        return _Stray(project.file_of(item), stored, copy, project.is_excluded(item))

    def _are_free(self, old: int, new: int) -> bool:
        table, project = self._table, self._project
        has_work = [each in project.decisions or each in project.boxes for each in (old, new)]
        return bool(has_work == [True, False] and table.listed[new] and not table.listed[old])

    def _take(self, found: _Found) -> None:
        moves = {old: new for old, new in found.moves.items() if self._are_free(old, new)}
        self._changed = found.set_aside
        tracking.trade_files(self._project, moves, found.turns)
        self._moved(ids(moves))


@dataclass(frozen=True)
class _Search:
    """On a worker."""

    strays: dict[int, _Stray]
    table: ItemTable
    files: FileTable
    items: ItemRecords
    is_read: Array
    signatures: Signatures

    def run(self, all_read: bool, job: Job) -> _Found:
        table = self.table
        free = np.flatnonzero(table.listed & ~table.worked_on)
        known = {item: each.signature() for item, each in checked(self.strays.items(), job.check)}
        pictures = {item: each for item, each in known.items() if each is not None}
        namesakes = list(self._namesakes(free, job))
        pairs = [
            (-1.0, False, old, new) for old, new in namesakes if self._is_unread_twin(old, new)
        ]
        compared = {
            (old, new): True for old, new in namesakes if old in pictures and self.is_read[new]
        }
        if all_read:
            arrivals = free[(table.since[free] > 0) & self.is_read[free]]
            compared = dict.fromkeys(self._nearest(pictures, arrivals, job), False) | compared
        for (old, new), is_namesake in compared.items():
            job.check()
            distance = signature.distance(pictures[old], self.signatures(ids([new]))[0])
            if distance <= (self._limit(old, new, is_namesake) if all_read else _SAME_PIXELS):
                pairs.append((distance, not is_namesake, old, new))
        moves: dict[int, int] = {}
        taken: set[int] = set()
        for *_, old, new in sorted(pairs):
            if old not in moves and new not in taken:
                moves[old] = new
                taken.add(new)
        changed = {  # of several that had one name in turn, the last
            new: old
            for old, new in sorted(namesakes)
            if all_read and old not in moves and new not in taken and self.is_read[new]
        }
        turns = {
            old: signature.turn_between(pictures[old], self.signatures(ids([new]))[0])
            for old, new in moves.items()
            if table.is_boxed[old] and old in pictures
        }
        return _Found(moves, turns, {old: new for new, old in changed.items()})

    def _namesakes(self, free: Array, job: Job) -> Iterator[tuple[int, int]]:
        """Pairs with one path, but for its spelling or, if the file is new, its extension."""
        by_stem = defaultdict(list)
        for item, stray in self.strays.items():
            by_stem[stray.file.folder, os.path.splitext(folded(stray.file.path))[0]].append(item)
        keys = self.items.file[free]
        listed = zip(
            free.tolist(), self.files.folder[keys].tolist(), self.files.path[keys], strict=True
        )
        for new, folder, path in checked(listed, job.check):
            for old in by_stem.get((folder, os.path.splitext(folded(path))[0]), ()):
                stray = self.strays[old]
                is_same = folded(path) == folded(stray.file.path) and not stray.is_excluded
                if is_same or path == stray.file.path or self._came_after(old, new):
                    yield old, new

    def _came_after(self, old: int, new: Array | int) -> Array:
        """A look-alike that was there all along is another picture."""
        later: Array = self.table.since[new] >= self.table.since[old]
        return later

    def _is_unread_twin(self, old: int, new: int) -> bool:
        """A file that never could be read was still being copied, or was named in another case."""
        before, now = self.strays[old].file, self.files[int(self.items.file[new])]
        if (
            self.strays[old].stored
            or self.strays[old].copy
            or folded(before.path) != folded(now.path)
        ):
            return False
        has_grown = before.path == now.path and now.size > before.size
        return not before.content and (has_grown or now.size == before.size)

    def _nearest(
        self, pictures: dict[int, Array], arrivals: Array, job: Job
    ) -> Iterator[tuple[int, int]]:
        if not (pictures and len(arrivals)):
            return
        parts = checked(chunks(len(arrivals), 256), job.check)
        theirs = np.concatenate(
            [signature.rough(self.signatures(arrivals[part])) for part in parts]
        )
        for old, picture in pictures.items():
            job.check()
            gaps = squared_distances(signature.rough(picture[None]), theirs)[0]
            gaps[~self._came_after(old, arrivals)] = np.inf
            nearest = np.argpartition(gaps, min(_COMPARED, len(gaps)) - 1)[:_COMPARED]
            nearest = nearest[np.isfinite(gaps[nearest])]
            yield from ((old, new) for new in arrivals[nearest].tolist())

    def _limit(self, old: int, new: int, is_namesake: bool) -> float:
        """A fixed camera's frames can match in every cell, and differ only in their time."""
        times = self.items.taken[[old, new]]
        if not np.isnat(times).any():
            return 1 if times[0] == times[1] else _SAME_PIXELS
        return 1 if is_namesake else _UNDER_ANOTHER_NAME
