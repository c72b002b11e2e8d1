"""Keeping a project's files in step with what is on disk, and each label with its picture.

A file's row always stands for one content. A file that changes gets a new row, and an item
whose file has gone moves to whichever undecided file has the same content.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePath
from typing import NamedTuple

import numpy as np

from fsl_desktop.errors import UnreadableImage
from fsl_desktop.media.content import content_hash
from fsl_desktop.media.find import Skipped, scan
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import File, Status
from fsl_desktop.project.tables import FileIndex, FileTable
from fsl_desktop.support.arrays import Array, chunks, ids
from fsl_desktop.support.progress import checked

_BATCH = 1000


class Changes(NamedTuple):
    new: list[File]
    returned: Array  # file ids
    gone: Array


def differences(
    folder: int,
    root: Path,
    files: FileTable,
    labelled_sizes: set[int],
    skipped: Skipped,
    check: Callable[[], None],
) -> Iterator[Changes]:
    """Scan a folder, and yield what differs from a snapshot of the files. Safe on a worker."""
    own = files.exists & (files.folder == folder)
    unseen = own & files.present
    present, absent = FileIndex(files, unseen), FileIndex(files, own & ~files.present)
    found, arrivals = scan(root, skipped, check), []
    while batch := [File(folder, *each) for each in islice(found, _BATCH)]:
        keys = present.find(batch)
        unseen[keys] = False
        others = [batch[place] for place in np.flatnonzero(keys == 0)]
        returned = absent.find(others)
        new = [others[place] for place in np.flatnonzero(returned == 0)]
        for place, file in enumerate(new):
            if file.size in labelled_sizes:  # hashed at once, so that a label follows with no gap
                check()
                with suppress(UnreadableImage):
                    new[place] = file._replace(content=content_hash(root / file.path))
        if others:
            arrivals.append(Changes(new, returned[returned > 0], ids()))
        if not unseen.any():  # else they wait, so that a file is never listed under two names
            yield from arrivals
            arrivals.clear()
    closed, missing = tuple(skipped.closed), np.flatnonzero(unseen)
    paths = checked(files.path[missing], check)
    gone = missing[np.fromiter((not path.startswith(closed) for path in paths), bool)]
    for part in chunks(len(gone), 20 * _BATCH):
        yield Changes([], ids(), gone[part])
    yield from arrivals


def follow_contents(
    project: Project, strays: Mapping[int, int], undecided: Mapping[int, int]
) -> bool:
    """Let decided items that are in no folder trade files with listed items of their content.

    Both map an item to when it left the folders, or came. Returns whether any moved.
    """
    twins: dict[str, list[int]] = {}
    for item in undecided:
        twins.setdefault(project.file_of(item).content, []).append(item)
    rows = {}
    for stray, left in strays.items():
        old = project.file_of(stray)
        same = twins.get(old.content, [])
        # To exclude one of two copies and then delete it says nothing of the other.
        excluded = project.decisions[stray].status == Status.EXCLUDED
        if free := [item for item in same if not excluded or undecided[item] >= left]:
            name = PurePath(old.path).name
            named = (item for item in free if PurePath(project.file_of(item).path).name == name)
            same.remove(twin := next(named, free[0]))
            ours, theirs = project.items[stray], project.items[twin]
            rows[stray] = ours._replace(file=theirs.file, taken=theirs.taken or ours.taken)
            rows[twin] = theirs._replace(file=ours.file)
    project.write({"items": rows})
    return bool(rows)


def has_moved_to(project: Project, folder: int, path: Path) -> bool:
    """Whether some of the folder's files lie under `path`, as they did."""
    keys = np.flatnonzero(project.files.exists & (project.files.folder == folder))
    for file in project.files.records(keys[:: 1 + len(keys) // 50]):
        with suppress(OSError):
            if (path / file.path).stat().st_size == file.size:
                return True
    return not len(keys)


def forget_unused(project: Project) -> None:
    """Drop what only the undo history of an earlier session could have wanted."""
    store, items = project.store, project.items.ids
    kept = project.decisions.keys() | {item for item, _, _ in store.keys("embeddings")}
    wanted = project.are_listed(items) | np.isin(items, ids(kept))
    files = project.files.exists.copy()
    files[project.items.file[items[wanted]]] = False
    copies = [
        item
        for item in store.keys("copies")
        if not (decision := project.decisions.get(item))
        or not (decision.is_example or project.file_of(item).folder is None)
    ]
    unused = {
        "items": items[~wanted].tolist(),
        "files": np.flatnonzero(files).tolist(),
        "copies": copies,
        "weights": store.keys("weights") - {each.value for each in project.settings.values()},
    }
    project.write({table: dict.fromkeys(keys) for table, keys in unused.items()})


def note_replaced(project: Project, key: int) -> None:
    """Another picture is at this file's path now, and must not inherit its label."""
    file = project.files[key]
    project.note_files(ids([key]), present=False)
    if file.present and file.folder is not None:
        project.add_files([file._replace(content="")])
