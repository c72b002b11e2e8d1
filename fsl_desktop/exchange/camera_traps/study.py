"""What only a person can say of a camera trap study, as the project keeps it."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from fsl_desktop.errors import FslError
from fsl_desktop.project.edits import change_settings
from fsl_desktop.project.project import Edit, Project

_SETTING = "camera traps"
# Camtrap DP's words. The first of each stands until a person chooses.
KINDS = ("animal", "human", "vehicle", "blank", "unknown")
DESIGNS = (
    *("opportunistic", "targeted", "simpleRandom", "systematicRandom", "clusteredRandom"),
    "experimental",
)
TRIGGERS = ("activityDetection", "timeLapse")
_PLAIN_NAMES = {
    **dict.fromkeys(("human", "humans", "person", "people"), "human"),
    **dict.fromkeys(("vehicle", "vehicles", "car"), "vehicle"),
    **dict.fromkeys(("blank", "empty", "nothing", "background", "false trigger"), "blank"),
    **dict.fromkeys(("unknown", "unidentified", "unidentifiable"), "unknown"),
}


class Taxon(NamedTuple):
    kind: str  # of KINDS
    scientific_name: str = ""


@dataclass(frozen=True)
class Study:
    """Any part may be missing."""

    deployments: tuple[Mapping[str, str], ...] = ()  # by column, as they were typed
    taxa: Mapping[str, Taxon] = field(default_factory=dict)  # by class name
    title: str = ""
    contributors: tuple[str, ...] = ()
    design: str = ""
    trigger: str = ""

    @classmethod
    def of(cls, project: Project) -> "Study":
        """Every class has a taxon. One that nobody has given goes by the class's name."""
        try:
            held = json.loads(project.setting(_SETTING, "{}"))
            given = {int(k): Taxon(*map(str, e)) for k, e in held.get("taxa", {}).items()}
            study = cls(
                tuple({k: str(v) for k, v in e.items()} for e in held.get("deployments", ())),
                {},
                str(held.get("title", "")),
                tuple(map(str, held.get("contributors", ()))),
                *(str(held.get(name, "")) for name in ("design", "trigger")),
            )
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise FslError("The project's record of its camera traps is damaged.") from error
        taxa = {}
        for key, each in sorted(project.classes.items()):
            is_given = key in given and given[key].kind in KINDS
            taxa[each.name] = (
                given[key] if is_given else _usual_taxon(each.name, each.is_background)
            )
        return replace(study, taxa=taxa)

    def edit(self, class_id: Callable[[str], int | None], background: int | None = None) -> Edit:
        """Taxa are kept by id, so that they follow a class that is renamed."""
        taxa = {
            class_id(name): each
            for name, each in self.taxa.items()
            if class_id(name) and each != _usual_taxon(name, class_id(name) == background)
        }
        text = json.dumps(vars(self) | {"taxa": taxa})
        return change_settings("describe the camera traps", {_SETTING: text})

    def filled_from(self, other: "Study") -> "Study":
        """With the other's word wherever this has none."""
        own = {each.get("deploymentID") for each in self.deployments}
        new = (each for each in other.deployments if each.get("deploymentID") not in own)
        named = {name: each for name, each in self.taxa.items() if each != _usual_taxon(name)}
        return Study(
            (*self.deployments, *new),
            {**self.taxa, **other.taxa, **named},
            self.title or other.title,
            self.contributors or other.contributors,
            self.design or other.design,
            self.trigger or other.trigger,
        )


def _usual_taxon(name: str, is_background: bool = False) -> Taxon:
    return Taxon("blank" if is_background else _PLAIN_NAMES.get(name.lower(), KINDS[0]))
