"""What a person can do to boxes. Each builds one Edit and changes nothing itself."""

from collections import ChainMap, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from fsl_desktop.errors import FslError
from fsl_desktop.methods.objects.boxes import are_alike, are_among, are_same_box
from fsl_desktop.project.edit_builder import EditBuilder
from fsl_desktop.project.objects.records import (
    NO_BOXES,
    BoxState,
    Draw,
    Edges,
    PictureBoxes,
    StoredBox,
    require_room,
)
from fsl_desktop.project.project import Edit, Project
from fsl_desktop.project.records import Setting
from fsl_desktop.support.arrays import Array

_STRICTNESS, DEFAULT_STRICTNESS = "object strictness", 0.5


def strictness(project: Project) -> float:
    return float(project.setting(_STRICTNESS, str(DEFAULT_STRICTNESS)))


def choose_strictness(value: float) -> Edit:
    return Edit("change strictness", {"settings": {_STRICTNESS: Setting(str(value))}})


def confirm(
    project: Project, item: int, edges: Edges, label: int | str, instead_of: Edges | None = None
) -> Edit:
    """Add a box, or move or rename the confirmed one at `instead_of`. A new name makes a class."""
    had = project.boxes.get(item, NO_BOXES)
    edit = name_all(project, [(item, edges, label)], {item: _without(had, instead_of)})
    return replace(edit, name="add a box" if _without(had, instead_of) == had else "change a box")


def name_all(
    project: Project,
    given: Sequence[tuple[int, Edges, int | str]],
    starting: Mapping[int, PictureBoxes] | None = None,
) -> Edit:
    """Confirm objects, each by its item. `starting` stands in for those pictures' present boxes."""
    builder, new = EditBuilder(project), defaultdict(list)
    for item, edges, label in given:
        key = builder.class_id(label) if isinstance(label, str) else label
        if key not in project.classes and key not in builder.classes:
            raise FslError("That class has been deleted.")
        new[item].append(StoredBox(edges, BoxState.CONFIRMED, key))
    had = ChainMap(dict(starting or {}), project.boxes)
    changed = {item: joined(had.get(item, NO_BOXES), boxes) for item, boxes in new.items()}
    held = {item: set(project.boxes.get(item, NO_BOXES).boxes) for item in changed}
    changed = {item: each for item, each in changed.items() if set(each.boxes) != held[item]}
    tables = _edit(project, "", changed).tables
    return Edit("name objects", {"classes": builder.classes, **tables})


def reject_all(project: Project, places: Sequence[tuple[int, Edges]]) -> Edit:
    """They stay as examples of what is no object."""
    changed: dict[int, PictureBoxes] = {}
    for item, edges in places:
        old = _without(changed.get(item) or project.boxes.get(item, NO_BOXES), edges)
        changed[item] = replace(old, boxes=(*old.boxes, StoredBox(edges, BoxState.REJECTED)))
    return _edit(project, "remove a box" if len(places) == 1 else "remove boxes", changed)


def remove(project: Project, item: int, edges: Edges) -> Edit:
    """Take back a confirmed box, which says nothing of what is there."""
    return _edit(project, "remove a box", {item: _without(project.boxes[item], edges)})


def complete(project: Project, item: int, found: Sequence[tuple[Edges, int]]) -> Edit:
    """The boxes that the model has found are confirmed too, and all else is background."""
    accepted = [StoredBox(edges, BoxState.CONFIRMED, class_id) for edges, class_id in found]
    new = replace(joined(project.boxes.get(item, NO_BOXES), accepted), is_complete=True)
    return _edit(project, "complete the picture", {item: new})


def reopen(project: Project, item: int) -> Edit:
    new = replace(project.boxes.get(item, NO_BOXES), is_complete=False)
    return _edit(project, "reopen the picture", {item: new})


def note_drawn(project: Project, item: int, found: Sequence[tuple[int, Edges]]) -> None:
    """A fact: it was drawn at random, and the model had found these objects in it."""
    draw = Draw(strictness(project), tuple(found))
    project.write({"boxes": {item: replace(project.boxes.get(item, NO_BOXES), draw=draw)}})


def joined(old: PictureBoxes, new: Sequence[StoredBox]) -> PictureBoxes:
    """A new, confirmed box replaces one that is all but the same, or its object's rejection."""
    given, edges = _edges(new), _edges(old.boxes)
    is_same, is_overruled = (
        are_among(edges, given, are_same_box),
        are_among(edges, given, are_alike),
    )
    kept = (
        each
        for each, same, overruled in zip(old.boxes, is_same, is_overruled, strict=True)
        if not {BoxState.CONFIRMED: same, BoxState.REJECTED: overruled}.get(each.state)
    )
    return replace(old, boxes=(*kept, *new))


def with_class_replaced(
    project: Project, key: int, into: int | None
) -> Mapping[int, PictureBoxes | None]:
    """The pictures that change. With no class to go into, its boxes go."""
    changed = {}
    for item, old in project.boxes.items():
        if key in old.classes or (old.draw and key in dict(old.draw.objects)):
            boxes = (e._replace(class_id=into) if e.class_id == key else e for e in old.boxes)
            kept = (e for e in boxes if e.class_id or e.state is not BoxState.CONFIRMED)
            found = old.draw.objects if old.draw else ()
            drawn = (
                (into or 0 if own == key else own, e) for own, e in found if into or own != key
            )
            draw = old.draw and old.draw._replace(objects=tuple(drawn))
            changed[item] = _unless_empty(replace(old, boxes=tuple(kept), draw=draw))
    return changed


def _edges(boxes: Sequence[StoredBox]) -> Array:
    return np.array([each.edges for each in boxes]).reshape(-1, 4)


def _without(old: PictureBoxes, edges: Edges | None) -> PictureBoxes:
    kept = (e for e in old.boxes if e.edges != edges or e.state is not BoxState.CONFIRMED)
    return replace(old, boxes=tuple(kept))


def _unless_empty(boxes: PictureBoxes) -> PictureBoxes | None:
    return None if boxes == NO_BOXES else boxes


def _edit(project: Project, name: str, changed: Mapping[int, PictureBoxes]) -> Edit:
    for item, each in changed.items():
        require_room(len(each.classes), project.file_of(item).path)
    return Edit(name, {"boxes": {item: _unless_empty(each) for item, each in changed.items()}})
