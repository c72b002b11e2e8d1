"""What differs between a folder on disk and a project's record of it. Safe on a worker."""

from collections.abc import Iterator
from functools import cached_property
from itertools import compress, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fsl_desktop.errors import FslError, UnreadableImage
from fsl_desktop.media.content import content_hash
from fsl_desktop.media.find import Skipped, is_video, scan
from fsl_desktop.project.records import File
from fsl_desktop.project.tables import FileIndex, FileTable
from fsl_desktop.support.arrays import Array, chunks, ids
from fsl_desktop.support.progress import Check, checked

_BATCH = 1000


class Changes(NamedTuple):
    new: tuple[File, ...] = ()
    returned: tuple[int, ...] = ()  # file ids
    gone: tuple[int, ...] = ()
    marks: tuple[tuple[int, int], ...] = ()  # of files that are the same, under a new mark


class Comparison:
    """One look at one folder.

    Path, size and time identify a file, until its mark changes. Then it is hashed, if it has a
    label or could have swapped names with another of its size and time.
    """

    def __init__(
        self, folder: int, root: Path, files: FileTable, decided: Array, check: Check
    ) -> None:
        """`files` is a snapshot, and `decided` the ids of those with a decision."""
        self._folder, self._root, self._files, self._check = folder, root, files, check
        self._own = files.exists & (files.folder == folder)
        self._is_decided = np.zeros(len(files), bool)
        self._is_decided[decided] = True
        self._labelled_sizes = set(files.size[decided].tolist())
        self.skipped = Skipped()

    def changes(self, is_thorough: bool, videos: bool, placeholders: bool) -> Iterator[Changes]:
        """Raises FslError if the folder is away. Not all systems' marks show every change, so a
        thorough look also hashes the labelled files that could have been swapped."""
        files, unseen = self._files, self._own & self._files.present
        had_files, count = bool(unseen.any()), 0
        present, absent = FileIndex(files, unseen), FileIndex(files, self._own & ~files.present)
        found, arrivals = scan(self._root, self.skipped, self._check, videos=True), []
        while listed := list(islice(found, _BATCH)):
            batch = [File(self._folder, *each[:3], mark=each.mark) for each in listed]
            count += len(batch)
            # One that the project knows stays listed, but is not hashed, which would download it.
            is_online = np.array([each.is_placeholder and not placeholders for each in listed])
            is_unwanted = np.array([not videos and is_video(each.path) for each in listed])
            keys, marks = present.find(batch), ids(file.mark for file in batch)
            is_remarked = (keys > 0) & (files.mark[keys] != marks) & ~is_online
            for place in np.flatnonzero(
                self._are_doubtful(keys, is_remarked, is_thorough) & ~is_online
            ):
                batch[place] = self._hashed(batch[place])
                if not batch[place].content:  # it is locked, and is looked at again next time
                    is_remarked[place] = False
                elif batch[place].content != files.content[keys[place]].decode():
                    keys[place], is_remarked[place] = 0, False
            unseen[keys] = False
            if is_remarked.any():
                pairs = zip(keys[is_remarked].tolist(), marks[is_remarked].tolist(), strict=True)
                yield Changes(marks=tuple(pairs))
            self.skipped.placeholders += int(((keys == 0) & is_online & ~is_unwanted).sum())
            is_new = (keys == 0) & ~is_online
            if unwanted := list(compress(batch, is_unwanted)):
                # A clip that the project knows has not left the folder, though it is not shown.
                is_new[is_unwanted] &= absent.find(unwanted) > 0
                self.skipped.passed_over.update(Path(e.path).suffix.lower() for e in unwanted)
            if others := list(compress(batch, is_new)):
                arrivals.append(self._arrivals(others, absent))
            if not unseen.any():  # else they wait, so that a file is never listed under two names
                yield from arrivals
                arrivals.clear()
        if had_files and not count:  # as a card's mount point is, once the card is out
            raise FslError(f"{self._root} is empty.")
        closed, missing = tuple(self.skipped.closed), np.flatnonzero(unseen)
        paths = checked(files.path[missing], self._check)
        gone = missing[np.fromiter((not path.startswith(closed) for path in paths), bool)]
        for part in chunks(len(gone), 20 * _BATCH):
            yield Changes(gone=tuple(gone[part].tolist()))
        yield from arrivals

    def _are_doubtful(self, keys: Array, is_remarked: Array, is_thorough: bool) -> Array:
        is_decided = self._is_decided[keys]
        doubtful: Array = is_remarked & is_decided
        if (others := is_remarked | (is_decided & is_thorough)).any():
            doubtful |= others & self._has_twin_stamp[keys]
        doubtful &= self._files.content[keys] != b""
        return doubtful

    @cached_property
    def _has_twin_stamp(self) -> Array:
        files, keys = self._files, np.flatnonzero(self._own & self._files.present)
        stamps = files.size[keys] * 1_000_003 + files.modified[keys]
        _, which, counts = np.unique(stamps, return_inverse=True, return_counts=True)
        shared = np.zeros(len(files), bool)
        shared[keys] = counts[which] > 1
        return shared

    def _arrivals(self, found: list[File], absent: FileIndex) -> Changes:
        new, returned = [], []
        for file, key in zip(found, absent.find(found).tolist(), strict=True):
            known = self._files.content[key].decode() if key else ""
            if known or file.size in self._labelled_sizes:  # so that a label follows with no gap
                file = self._hashed(file)
            if known and known == file.content:
                returned.append((key, file.mark))
            else:
                new.append(file)
        return Changes(tuple(new), tuple(key for key, _ in returned), marks=tuple(returned))

    def _hashed(self, file: File) -> File:
        self._check()
        try:
            return (
                file
                if file.content
                else file._replace(content=content_hash(self._root / file.path))
            )
        except UnreadableImage:
            return file
