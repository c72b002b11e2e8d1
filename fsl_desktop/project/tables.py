"""A project's files and items in memory, as columns: a million objects would be slow and large."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fsl_desktop.media.content import HASHES
from fsl_desktop.media.find import is_video
from fsl_desktop.project.records import File, Item
from fsl_desktop.support.arrays import Array, ids
from fsl_desktop.support.columns import Column, Columns

TIMES = "datetime64[s]"


class FileTable(Columns):
    """By file id. Indexing gives a `File`."""

    exists = Column(bool)
    folder = Column(np.int32)  # 0 for none
    path = Column(object, "")
    size = Column(np.int64)
    modified = Column(np.int64)
    content = Column(HASHES, b"")
    present = Column(bool)
    mark = Column(np.int64)
    is_video = Column(bool)
    lookup_key = Column(np.int64)  # for FileIndex; it holds only within this process

    def __getitem__(self, key: int) -> File:
        [file] = self.records(ids([key]))
        return file

    def records(self, keys: Array) -> list[File]:
        columns = (
            self.folder,
            self.path,
            self.size,
            self.modified,
            self.content,
            self.present,
            self.mark,
        )
        return [
            File(folder or None, path, size, modified, content.decode(), present, mark)
            for folder, path, size, modified, content, present, mark in zip(
                *(column[keys].tolist() for column in columns), strict=True
            )
        ]

    def write(self, keys: Array, files: Sequence[tuple[Any, ...]]) -> None:
        if not files:
            return
        folder, path, size, modified, content, present, mark = zip(*files, strict=True)
        folder = tuple(each or 0 for each in folder)
        self.put(
            keys,
            exists=True,
            folder=folder,
            path=path,
            size=size,
            modified=modified,
            content=content,
            present=present,
            mark=mark,
            is_video=list(map(is_video, path)),
            lookup_key=ids(map(hash, zip(folder, path, size, modified, strict=True))),
        )


class FileIndex:
    """Finds files by folder, path, size and time, without an object for each."""

    def __init__(self, files: FileTable, among: Array) -> None:
        """`among` is a mask over file ids."""
        self._paths, keys = files.path, np.flatnonzero(among & files.exists)
        self._keys = keys[np.argsort(files.lookup_key[keys])]
        self._lookup_keys = files.lookup_key[self._keys]

    def find(self, files: Sequence[File]) -> Array:
        """Each one's id, or 0."""
        if not len(self._keys):
            return np.zeros(len(files), np.int64)
        wanted = ids(hash((file.folder or 0, *file[1:4])) for file in files)
        places = np.searchsorted(self._lookup_keys, wanted).clip(max=len(self._keys) - 1)
        keys, paths = self._keys[places], np.array([file.path for file in files], object)
        return np.where(
            (self._lookup_keys[places] == wanted) & (self._paths[keys] == paths), keys, 0
        )


class ItemRecords(Columns):
    """By item id. Indexing gives an `Item`."""

    exists = Column(bool)
    file = Column(np.int32)
    taken = Column(TIMES, "NaT")
    take = Column(np.int64)  # 0 for none
    video_time = Column(np.float64, np.nan)
    unsaved = Column(bool)  # the item or its file

    def __contains__(self, key: int) -> bool:
        return 0 <= key < len(self) and bool(self.exists[key])

    def __getitem__(self, key: int) -> Item:
        [item] = self.records(ids([key]))
        return item

    @property
    def ids(self) -> Array:
        return np.flatnonzero(self.exists)

    def by_file(self, file_count: int) -> Array:
        """Each file's item, or 0."""
        found = np.zeros(file_count, np.int64)
        found[self.file[self.exists]] = self.ids
        return found

    def records(self, keys: Array) -> list[Item]:
        columns = (self.file, self.taken, self.take, self.video_time)
        return [
            Item(
                file,
                taken.isoformat() if taken else "",
                take or None,
                None if math.isnan(at) else at,
            )
            for file, taken, take, at in zip(*(c[keys].tolist() for c in columns), strict=True)
        ]

    def write(self, keys: Array, items: Sequence[tuple[Any, ...]]) -> None:
        if items:
            file, taken, take, video_time = zip(*items, strict=True)
            takes = [each or 0 for each in take]
            self.put(keys, exists=True, file=file, taken=taken, take=takes, video_time=video_time)
