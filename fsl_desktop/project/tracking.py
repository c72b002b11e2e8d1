"""Keeping a project's files in step with what is on disk, and each label with its picture.

A file's row always stands for one content. A file that changes gets a new row, and an item
whose file has gone moves to whichever undecided file has the same picture.
"""

import os
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import cast

import numpy as np

from fsl_desktop.media.find import folded
from fsl_desktop.project.objects.records import PictureBoxes
from fsl_desktop.project.project import Project
from fsl_desktop.support.arrays import ids


def follow_contents(
    project: Project, strays: Mapping[int, int], undecided: Mapping[int, int]
) -> bool:
    """Move decided items that are in no folder to listed files of their content.

    Both map an item to when it left the folders, or came. Returns whether any moved.
    """
    files = {item: project.file_of(item) for item in (*strays, *undecided)}
    moves: dict[int, int] = {}
    # Among copies, each label goes first to the file that is named most like its own.
    for name in (str, folded, lambda path: folded(os.path.basename(path)), lambda _: ""):
        twins, taken = defaultdict(list), set(moves.values())
        for item in sorted(undecided.keys() - taken, reverse=True):
            twins[files[item].content, name(files[item].path)].append(item)
        for stray in sorted(strays.keys() - moves.keys()):
            same = twins[files[stray].content, name(files[stray].path)]
            # To exclude one of two copies and then delete it says nothing of the other.
            excluded = project.is_excluded(stray)
            if free := [item for item in same if not excluded or undecided[item] >= strays[stray]]:
                moves[stray] = free[-1]
                same.remove(free[-1])
    trade_files(project, moves)
    return bool(moves)


def trade_files(
    project: Project, moves: Mapping[int, int], turns: Mapping[int, tuple[int, bool]] | None = None
) -> None:
    """Each decided item takes an undecided one's file, and leaves it its own.

    `turns` says how a picture has been turned since, which its boxes follow, in the history too.
    """
    rows = {}
    for stray, twin in moves.items():
        ours, theirs = project.items[stray], project.items[twin]
        rows[stray] = ours._replace(file=theirs.file, taken=theirs.taken or ours.taken)
        rows[twin] = theirs._replace(file=ours.file)
    boxes = {}
    for item in moves.keys() & (turns := turns or {}).keys() & project.boxes.keys():
        boxes[item] = project.boxes[item].turned(*turns[item])
    project.write({"items": rows, "boxes": boxes})
    for earlier in (each.tables.get("boxes", {}) for each in project.done + project.undone):
        for item in (each for each in boxes if earlier.get(each)):
            cast(dict[int, PictureBoxes], earlier)[item] = earlier[item].turned(*turns[item])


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
    kept = project.worked_on | {item for item, _, _ in store.keys("embeddings")}
    wanted = project.are_listed(items) | np.isin(items, ids(kept))
    files = project.files.exists.copy()
    files[project.items.file[items[wanted]]] = False
    copies = [
        item
        for item in store.keys("copies")
        if not (decision := project.decisions.get(item))
        or not (decision.is_example or project.file_of(item).folder is None)
    ]
    decided_files = set(project.items.file[ids(project.worked_on)].tolist())
    unused = {
        "items": items[~wanted].tolist(),
        "files": np.flatnonzero(files).tolist(),
        "signatures": [key for key in store.keys("signatures") if key not in decided_files],
        "copies": copies,
        "first_labels": project.first_labels.keys() - set(items[wanted].tolist()),
        "assets": [
            key
            for key in store.keys("assets")
            if not any(str(key) in e.value for e in project.settings.values())
        ],
        "weights": store.keys("weights") - {each.value for each in project.settings.values()},
    }
    project.write({table: dict.fromkeys(keys) for table, keys in unused.items()})


def note_replaced(project: Project, key: int) -> None:
    """Another picture is at this file's path now, and must not inherit its label."""
    file = project.files[key]
    project.note_files(ids([key]), present=False)
    if file.present and file.folder is not None:
        project.add_files([file._replace(content="")])


def note_whole(project: Project, key: int) -> None:
    """An example from outside the folders has been read. It may have grown since it was dropped."""
    file = project.files[key]
    if (
        file.folder is None
        and (path := project.path_of(file))
        and file != (now := file.as_at(path))
    ):
        project.files.write(ids([key]), [now])
