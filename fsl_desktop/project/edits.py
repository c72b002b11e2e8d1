"""The things a person can do to a project. Each builds one Edit and changes nothing itself."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from fsl_desktop.errors import FslError
from fsl_desktop.media.find import require_folder
from fsl_desktop.media.framing import WHOLE, Region
from fsl_desktop.project.box_edits import with_class_replaced
from fsl_desktop.project.classes import MAX_NAME, class_name
from fsl_desktop.project.edit_builder import EditBuilder, Example
from fsl_desktop.project.project import Edit, Project
from fsl_desktop.project.records import (
    Classes,
    Decision,
    Folder,
    Label,
    LabelClass,
    Merge,
    Origin,
    Setting,
    Status,
    class_ids,
)
from fsl_desktop.project.tracking import has_moved_to
from fsl_desktop.support.formatting import valid_text
from fsl_desktop.support.paths import is_inside


def add_folder(project: Project, path: Path) -> Edit:
    require_folder(path)
    path = path.resolve()
    rows: dict[int, Folder] = {}
    for key, folder in project.shown_folders().items():
        if is_inside(path, folder.path):
            return Edit("", {})
        if is_inside(Path(folder.path), path):  # its labels follow their images by content
            rows[key] = folder._replace(shown=False)
    known = next((key for key, each in project.folders.items() if each.path == str(path)), None)
    folder = project.folders[known] if known else Folder(str(path))
    rows[known or project.new_id("folders")] = folder._replace(shown=True)
    return Edit("add folder", {"folders": rows})


def remove_folder(project: Project, key: int) -> Edit:
    return Edit("remove folder", {"folders": {key: project.folders[key]._replace(shown=False)}})


def relink_folder(project: Project, key: int, path: Path) -> Edit:
    require_folder(path)
    path = path.resolve()
    if not has_moved_to(project, key, path):
        raise FslError(
            f"The folder's images are not in {path}. If they are there under other names, "
            "add it as a folder: labels follow their pictures."
        )
    for other, folder in project.shown_folders().items():
        nested = is_inside(path, folder.path) or is_inside(Path(folder.path), path)
        if other != key and nested:
            raise FslError(f"{path} overlaps {folder.path}, which is already in the project.")
    return Edit("relink folder", {"folders": {key: project.folders[key]._replace(path=str(path))}})


def set_region(project: Project, key: int, region: Region) -> Edit:
    return Edit("set region", {"folders": {key: project.folders[key]._replace(region=str(region))}})


def change_settings(name: str, values: Mapping[str, str]) -> Edit:
    return Edit(name, {"settings": {key: Setting(value) for key, value in values.items()}})


def unused_class_name(project: Project) -> str:
    names = (f"Class {number}" for number in itertools.count(len(project.classes) + 1))
    return next(name for name in names if project.class_named(name) is None)


def rename_class(project: Project, key: int, typed: str) -> Edit:
    name = class_name(typed)
    if project.class_named(name) not in (None, key):
        raise FslError(f"There is already a class “{name}”. To join them, use Merge into.")
    renamed = project.classes[key]._replace(name=name)
    return Edit(
        "rename class", {"classes": {key: renamed} if project.classes[key] != renamed else {}}
    )


def describe_class(project: Project, key: int, typed: str) -> Edit:
    """What the image-text model is asked in place of the name."""
    if len(description := " ".join(valid_text(typed).split())) > MAX_NAME:
        raise FslError(f"A description can have at most {MAX_NAME} characters.")
    return Edit(
        "describe class", {"classes": {key: project.classes[key]._replace(description=description)}}
    )


def recolour_class(project: Project, key: int, colour: str) -> Edit:
    return Edit("recolour class", {"classes": {key: project.classes[key]._replace(colour=colour)}})


def set_background(project: Project, key: int | None) -> Edit:
    """The one class whose pictures have nothing in them, such as "good" or "empty"."""
    changed = {
        each: old._replace(is_background=each == key)
        for each, old in project.classes.items()
        if old.is_background != (each == key)
    }
    return Edit("set the background", {"classes": changed})


def name_background(project: Project, name: str) -> Edit:
    return set_background(project, _named(project, name, "The background"))


def describe_named_class(project: Project, name: str, description: str) -> Edit:
    return describe_class(project, _named(project, name, "The described class"), description)


def _named(project: Project, name: str, role: str) -> int:
    if (key := project.class_named(class_name(name))) is None:
        known = ", ".join(each.name for each in project.classes.values())
        raise FslError(f"{role} “{name}” is not one of the classes: {known}.")
    return key


def mark_place(project: Project, item: int, place: Region) -> Edit:
    """Where in an example its class shows. The whole picture takes the mark away."""
    decision = project.decisions.get(item)
    if not (decision and decision.status is Status.CONFIRMED):
        raise FslError("Give this image its class first, and then mark the subject.")
    if decision.label == project.background and place != WHOLE:
        raise FslError("The background has no subject to mark.")
    labels = (decision.labels[0]._replace(place=str(place)), *decision.labels[1:])
    return Edit("mark the subject", {"decisions": {item: decision._replace(labels=labels)}})


def merge_class(project: Project, key: int, into: int) -> Edit:
    if key == into:
        raise FslError("A class cannot be merged into itself.")
    moved = {}
    for item, each in project.labelled_as([key]).items():
        labels = (e._replace(class_id=into) if e.class_id == key else e for e in each.labels)
        moved[item] = each._replace(labels=tuple({e.class_id: e for e in labels}.values()))
    classes: dict[int, LabelClass | None] = {key: None}
    if project.classes[key].is_background:
        classes[into] = project.classes[into]._replace(is_background=True)
    merges, boxes = {key: Merge(into)}, with_class_replaced(project, key, into)
    return Edit(
        "merge classes", {"classes": classes, "merges": merges, "decisions": moved, "boxes": boxes}
    )


def delete_class(project: Project, key: int) -> Edit:
    left = {}
    for item, each in project.labelled_as([key]).items():
        others = tuple(label for label in each.labels if label.class_id != key)
        left[item] = each._replace(labels=others) if others else None
    boxes = with_class_replaced(project, key, None)
    return Edit("delete class", {"classes": {key: None}, "decisions": left, "boxes": boxes})


def add_examples(
    project: Project,
    examples: Mapping[str, Sequence[Example]],
    origin: Origin = Origin.DROPPED,
    take: int | None = None,
) -> Edit:
    """Confirm examples by class name, making the classes that do not exist yet."""
    builder, decisions = EditBuilder(project, take), dict[int, Decision]()
    for typed, members in examples.items():
        decision = Decision.now(Status.CONFIRMED, builder.class_id(typed), origin)
        for item in map(builder.item_id, members):
            old = decisions.get(item) or project.decisions.get(item)
            had = old.labels if old and old.status is Status.CONFIRMED else ()
            decisions[item] = decision._replace(labels=_given(project, had, *decision.labels))
    return builder.edit("add examples" if decisions else "add class", decisions)


def _given(project: Project, had: tuple[Label, ...], new: Label) -> tuple[Label, ...]:
    """A label that stays keeps its marked place."""
    labels = {each.class_id: each for each in (new, *had)}
    keys = project.policy.given(tuple(e.class_id for e in had), new.class_id, project.background)
    return tuple(labels[key] for key in keys)


def confirm(project: Project, answers: Mapping[int, tuple[Classes, Origin]]) -> Edit:
    """Confirm items, each as its own classes. With no class, it is none of them.

    One that is already so keeps its origin, unless it was only confirmed in bulk, or is now kept.
    """
    decisions = {}
    for item, (label, origin) in answers.items():
        old, status = project.decisions.get(item), Status.CONFIRMED if label else Status.NONE
        if not (old and old.says(status, label)):
            decisions[item] = Decision.now(status, label, origin)
        elif old.origin != origin and (old.origin is Origin.BULK or origin is Origin.KEPT):
            decisions[item] = old._replace(origin=origin)
    return Edit("label", {"decisions": decisions})


def accept(project: Project, predictions: Iterable[tuple[int, Classes, float]]) -> Edit:
    """Fix predictions (item, class, confidence). What a person has decided stays."""
    exists = project.items.exists
    decisions = {
        item: Decision.now(Status.ACCEPTED, label, Origin.BULK, confidence)
        for item, label, confidence in predictions
        if item not in project.decisions
        and label
        and project.classes.keys() >= set(class_ids(label))
        if item < len(exists) and exists[item]
    }
    return Edit("accept suggestions", {"decisions": decisions})


def give_status(items: Iterable[int], status: Status, origin: Origin = Origin.CORRECTED) -> Edit:
    name = "exclude" if status == Status.EXCLUDED else "mark as none of these"
    return Edit(name, {"decisions": dict.fromkeys(items, Decision.now(status, None, origin))})


def restore(project: Project, changed: Mapping[int, int]) -> Edit:
    """Give the labels of these items to the changed pictures that took their places."""
    tables: dict[str, dict[int, Any]] = {}
    for name, held in (("decisions", project.decisions), ("boxes", project.boxes)):
        moved = {new: held[old] for old, new in changed.items() if old in held}
        tables[name] = dict.fromkeys(changed.keys() & held.keys()) | moved
    return Edit("restore labels", tables)


def clear(project: Project, items: Iterable[int]) -> Edit:
    return Edit("remove label", {"decisions": {i: None for i in items if i in project.decisions}})
