"""Labels from elsewhere, as every import format gives them, and the edit that takes them in."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from fsl_desktop.errors import FslError
from fsl_desktop.exchange.camera_traps.study import Study
from fsl_desktop.media.content import Source, identity
from fsl_desktop.project import model_choice, settings
from fsl_desktop.project.edit_builder import EditBuilder
from fsl_desktop.project.edits import change_settings
from fsl_desktop.project.project import Edit, Project
from fsl_desktop.project.records import Decision, FirstLabel, LabelClass, Origin, Status
from fsl_desktop.support.progress import Check, checked


class ImportedLabel(NamedTuple):
    source: Source
    names: tuple[str, ...]  # of its classes; none for an image that is of no class, or excluded
    status: Status = Status.CONFIRMED
    confidence: float | None = None
    origin: Origin = Origin.IMPORTED
    place: str = ""  # of the marked box; see Region.parse

    @property
    def name(self) -> str:
        return "|".join(self.names)


@dataclass
class ImportedLabels:
    labels: list[ImportedLabel] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # what was left out, and why
    classes: list[LabelClass] = field(default_factory=list)  # where the source says more of them
    settings: dict[str, str] = field(default_factory=dict)  # for a project that has no class yet
    weights: dict[str, tuple[bytes]] = field(default_factory=dict)  # which those settings name
    turns_on_several: bool = False  # a person has chosen to allow several labels an image
    keyword_parent: str = ""  # under which the labels lay, and so go out again
    study: Study | None = None

    def join_copies(self, check: Check) -> None:
        """Where a picture is listed under several classes, each listing gets them all."""
        pictures = [identity(label.source) for label in checked(self.labels, check)]
        names = defaultdict[object, dict[str, None]](dict)
        for picture, label in zip(pictures, self.labels, strict=True):
            names[picture, label.status] |= dict.fromkeys(label.names)
        self.labels = [
            label._replace(names=tuple(names[picture, label.status]))
            for picture, label in zip(pictures, self.labels, strict=True)
        ]


def import_edit(project: Project, imported: ImportedLabels) -> tuple[Edit, list[str]]:
    """One step of undo, and all that the person should know of it."""
    builder, notes = EditBuilder(project), list(imported.problems)
    if (
        project.classes
        and any(len(label.names) > 1 for label in imported.labels)
        and not (project.policy.allows_several or imported.turns_on_several)
    ):
        raise FslError(
            "Some of these images have several labels. Allow that in this project first."
        )
    decisions, first_labels = {}, {}
    for each in imported.classes:
        if project.class_named(each.name) is None:
            own = each._replace(is_background=each.is_background and not project.background)
            builder.classes[builder.class_id(each.name)] = own
    for label in imported.labels:
        key = builder.item_id(label.source)
        new = (label.status, tuple(map(builder.class_id, label.names)))
        old = project.decisions.get(key)
        if not (old and label.status == Status.ACCEPTED) and project.first_labels.get(key) != (
            first := FirstLabel(FirstLabel.key_of(new[1]), label.name)
        ):
            first_labels[key] = first
        if old and old.says(*new):
            continue  # and keeps its origin
        if old and old.status != Status.ACCEPTED:
            was = "|".join(project.classes[each].name for each in old.classes) or old.status
            path, comes = project.file_of(key).path, label.name or label.status
            if label.status == Status.ACCEPTED:
                notes.append(
                    f"{path} stays “{was}”, as a person chose: “{comes}” is only accepted."
                )
                continue
            notes.append(f"{path} was “{was}”, and is now “{comes}”.")
        made = Decision.now(*new, label.origin, label.confidence)
        decisions[key] = made._replace(
            labels=tuple(e._replace(place=label.place) for e in made.labels)
        )
    spellings = defaultdict(list)
    for key, each in (project.classes | builder.classes).items():
        spellings[each.name.casefold()].append(key)
    for keys in spellings.values():
        if len(keys) > 1 and keys[-1] in builder.classes:
            names = " and ".join(f"“{(project.classes | builder.classes)[k].name}”" for k in keys)
            notes.append(f"{names} differ only in letter case, and are separate classes.")
    tables = {**builder.edit("", decisions).tables, "first_labels": first_labels}
    if not project.classes and imported.settings:
        tables |= {**change_settings("", imported.settings).tables, "weights": imported.weights}
    elif imported.turns_on_several:
        tables |= model_choice.choose(project, several_labels=True).tables
    remembered = [settings.choose_keyword_parent(imported.keyword_parent)] * bool(
        imported.keyword_parent
    )
    if imported.study:
        keys_by_name = {each.name: key for key, each in (project.classes | builder.classes).items()}
        study = Study.of(project).filled_from(imported.study)
        remembered.append(study.edit(keys_by_name.get, project.background))
    for edit in remembered:
        tables["settings"] = {**tables.get("settings", {}), **edit.tables["settings"]}
    return Edit("import labels", tables), notes
