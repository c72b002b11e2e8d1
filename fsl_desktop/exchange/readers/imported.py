"""Labels from elsewhere, as every import format gives them, and the edit that takes them in."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from fsl_desktop.media.content import Source
from fsl_desktop.project.edit_builder import EditBuilder
from fsl_desktop.project.project import Edit, Project
from fsl_desktop.project.records import Decision, Origin, Status


class ImportedLabel(NamedTuple):
    source: Source
    name: str  # of the class; empty for an image that is set aside
    status: Status = Status.CONFIRMED
    confidence: float | None = None


@dataclass
class ImportedLabels:
    labels: list[ImportedLabel] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # what was left out, and why


def import_edit(project: Project, imported: ImportedLabels) -> tuple[Edit, list[str]]:
    """One step of undo, and all that the person should know of it."""
    builder, notes = EditBuilder(project), list(imported.problems)
    decisions = {}
    for label in imported.labels:
        key = builder.item_id(label.source)
        new = (label.status, builder.class_id(label.name) if label.name else None)
        old = project.decisions.get(key)
        if old and old.says(*new):
            continue  # and keeps its origin
        if old and old.status != Status.ACCEPTED:
            was = project.classes[old.label].name if old.label else old.status
            path, comes = project.file_of(key).path, label.name or label.status
            if label.status == Status.ACCEPTED:
                notes.append(
                    f"{path} stays “{was}”, as a person chose: “{comes}” is only accepted."
                )
                continue
            notes.append(f"{path} was “{was}”, and is now “{comes}”.")
        decisions[key] = Decision.now(*new, Origin.IMPORTED, label.confidence)
    spellings = defaultdict(list)
    for key, each in (project.classes | builder.classes).items():
        spellings[each.name.casefold()].append(key)
    for keys in spellings.values():
        if len(keys) > 1 and keys[-1] in builder.classes:
            names = " and ".join(f"“{(project.classes | builder.classes)[k].name}”" for k in keys)
            notes.append(f"{names} differ only in letter case, and are separate classes.")
    return builder.edit("import labels", decisions), notes
