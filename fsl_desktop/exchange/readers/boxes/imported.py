"""Finding the pictures that boxes from elsewhere are on, and the edit that takes them in."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fsl_desktop.errors import FslError, UnreadableImage
from fsl_desktop.exchange.readers.boxes import any_source
from fsl_desktop.exchange.readers.boxes.named import NamedBox, NamedPicture
from fsl_desktop.exchange.readers.matching import Matcher
from fsl_desktop.exchange.readers.named import Importing
from fsl_desktop.media.content import content_hash
from fsl_desktop.media.decode import decode
from fsl_desktop.media.find import is_video
from fsl_desktop.project import box_edits
from fsl_desktop.project.classes import class_name
from fsl_desktop.project.edit_builder import EditBuilder
from fsl_desktop.project.objects.records import (
    NO_BOXES,
    BoxState,
    Edges,
    PictureBoxes,
    StoredBox,
    edges_of,
    require_room,
)
from fsl_desktop.project.project import Edit, Project
from fsl_desktop.support.formatting import counted
from fsl_desktop.support.progress import Progress, Reporter

_LEAST_SCORE = 0.05
_MOST_OVERHANG = 0.05  # of edges that are fractions
_NAMED = 3


class ImportedPicture(NamedTuple):
    path: Path
    content: str
    named: list[tuple[str, Edges]]
    detected: list[StoredBox] | None  # None where no detector has searched it


def read(source: Path, reading: Importing, reporter: Reporter) -> list[ImportedPicture]:
    """Safe on a worker. One bad box refuses them all, since the rest may be off too."""
    try:
        return _located(any_source.read(source, reading), source, reading, reporter)
    except FslError as error:
        raise FslError(f"No box was taken from {source}. {error}") from error


def import_edit(project: Project, pictures: list[ImportedPicture], are_complete: bool) -> Edit:
    """A person's earlier boxes stay. A detector's are replaced by the next one's."""
    builder, changed = EditBuilder(project), dict[int, PictureBoxes]()
    for path, content, named, detected in pictures:
        item = builder.read_item_id(path, content)
        own = changed.get(item) or project.boxes.get(item, NO_BOXES)
        if detected is not None:
            kept = [each for each in own.boxes if each.state is not BoxState.DETECTED]
            own = replace(own, boxes=(*kept, *detected), is_detected=True)
        new = [
            StoredBox(edges, BoxState.CONFIRMED, builder.class_id(name)) for name, edges in named
        ]
        is_complete = own.is_complete or (are_complete and detected is None)
        changed[item] = replace(box_edits.joined(own, new), is_complete=is_complete)
        require_room(len(changed[item].classes), path)
    boxes = {item: each for item, each in changed.items() if each != NO_BOXES}
    return Edit("import boxes", {**builder.edit("", {}).tables, "boxes": boxes})


def summary(pictures: list[ImportedPicture]) -> str:
    count = sum(len(each.named) + len(each.detected or ()) for each in pictures)
    return f"{counted(count, 'box', 'boxes')} on {counted(len(pictures), 'picture')}"


def _located(
    named: list[NamedPicture], source: Path, reading: Importing, reporter: Reporter
) -> list[ImportedPicture]:
    for each in named:
        require_room(sum(map(_counts, each.boxes)), each.names[0])
    names = [each.names[0] for each in named if not each.folder]
    matcher, found, lost = Matcher(source, reading.folders, names, reading.check), [], []
    moved = matcher.moved_folders([(each.names[0], each.folder) for each in named if each.folder])
    has_scores = any(box.score is not None for each in named for box in each.boxes)
    is_detector = has_scores and all(box.score is not None for e in named for box in e.boxes)
    for done, each in enumerate(named):
        reading.check()
        reporter.report(Progress("Reading boxes", done, len(named)))
        try:
            path = _path(each._replace(folder=moved.get(each.folder, each.folder)), matcher)
            needs_size = each.boxes and not each.are_fractions
            content, size = content_hash(path), decode(path).image.size if needs_size else None
        except FslError as error:
            cannot = "cannot be read: " * isinstance(error, UnreadableImage)
            lost.append(f"“{each.names[0]}” {cannot}{error}.")
            continue
        found.append(ImportedPicture(path, content, *_boxes(each, size, is_detector)))
    if not any(each.named or each.detected is not None for each in found):
        raise FslError(" ".join([*lost[:_NAMED], *reading.problems] or ["It has no boxes."]))
    if lost:
        reading.problems.append(
            f"Left out {counted(len(lost), 'picture')}. {' '.join(lost[:_NAMED])}"
        )
    return found


def _path(picture: NamedPicture, matcher: Matcher) -> Path:
    errors = []
    for name in picture.names:
        try:
            if is_video((path := matcher.find(name, picture.folder)).name):
                raise FslError("is a clip, and boxes are for still pictures")
            return path
        except FslError as error:
            errors.append(error)
    raise errors[0]


def _counts(box: NamedBox) -> bool:
    return box.score is None or box.score >= _LEAST_SCORE


def _boxes(
    picture: NamedPicture, size: tuple[int, int] | None, is_detector: bool
) -> tuple[list[tuple[str, Edges]], list[StoredBox] | None]:
    if size and picture.size not in ((), size):
        how = "turned" if picture.size == size[::-1] else "of another size"
        raise FslError(
            "It gives {} as {:g} × {:g} pixels, but upright it has {} × {}.".format(
                picture.names[0], *picture.size, *size
            )
            + f" The boxes were drawn on a picture that was {how}."
        )
    named, detected = [], []
    for box in filter(_counts, picture.boxes):
        try:
            edges = edges_of(box.edges, size) if size else _fractions(box)
            if not 0 <= (box.score or 0) <= 1:
                raise FslError("has a score that is not from 0 to 1")
        except FslError as error:
            raise FslError(f"{box.place}: the box {error}.") from error
        if box.score is None and box.label.strip():
            named.append((class_name(box.label), edges))
        else:
            detected.append(StoredBox(edges, BoxState.DETECTED, score=box.score))
    return named, detected if detected or picture.is_detected or is_detector else None


def _fractions(box: NamedBox) -> Edges:
    left, top, right, bottom = inside = np.clip(box.edges, 0, 1).tolist()
    if np.abs(np.subtract(box.edges, inside)).max() > _MOST_OVERHANG:
        raise FslError("does not lie in its picture. This format takes fractions, from 0 to 1")
    if right <= left or bottom <= top:
        raise FslError("is empty")
    return left, top, right, bottom
