"""A project's choices of model and strictness, as typed values."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.checkpoints import CHECKPOINTS, checkpoint
from fsl_desktop.errors import FslError
from fsl_desktop.media.framing import Region
from fsl_desktop.media.tones import Ranges, parse_channels
from fsl_desktop.methods import catalogue
from fsl_desktop.methods.base import DEFAULT_STRICTNESS
from fsl_desktop.project.edits import change_settings
from fsl_desktop.project.project import Edit, Project
from fsl_desktop.project.records import Setting
from fsl_desktop.support.formatting import valid_text

_TUNED, _AWAITED = "tuned weights", "awaited weights"


class ModelChoice(NamedTuple):
    name: str
    weights: str
    detail: str
    look: str  # format 1 had only the quick one
    has_words: bool
    tuned: str


def model_choice(project: Project) -> ModelChoice:
    """Equal for as long as `backbone` would be."""
    name = project.setting("backbone", backbones.DEFAULT)
    weights, detail, tuned = map(project.setting, ("weights", "detail", _TUNED))
    look = project.setting("look", backbones.QUICK)
    return ModelChoice(name, weights, detail, look, has_words(project), tuned)


def backbone(project: Project) -> Backbone:
    return _worded(
        project, _backbone(project, project.setting(_TUNED) or project.setting("weights"))
    )


def untuned_backbone(project: Project) -> Backbone:
    return _backbone(project, project.setting("weights"))


def _worded(project: Project, chosen: Backbone) -> Backbone:
    return chosen.with_words() if has_words(project) else chosen


def _backbone(project: Project, weights: str) -> Backbone:
    name, _, detail, look, *_ = model_choice(project)
    if weights:
        chosen = backbones.from_weights(project.store.value("weights", weights) or b"", name)
        chosen = chosen.closer() if look == backbones.CLOSE else chosen
    else:  # through `checkpoint`, so that someone else's project cannot name a file here
        chosen = backbones.resolve(checkpoint(name).name, look)
    return chosen.at_size(int(detail) if detail else None)


def _weights_key(backbone: Backbone) -> str:
    return hashlib.sha256(backbone.trained).hexdigest()[:32]


def choose_backbone(project: Project, choice: str | Path) -> Edit:
    """Weights from a file are copied into the project, which must not depend on that file."""
    chosen, name, weights = backbones.resolve(choice), str(choice), {}
    if model_choice(project).look == backbones.CLOSE:
        chosen.closer()  # refuses a backbone without patches
    _worded(project, chosen)  # refuses a backbone that cannot have them
    if name == chosen.base.repository:
        name = chosen.base.name
    elif name not in CHECKPOINTS:
        name = valid_text(Path(choice).name)
        weights = {_weights_key(chosen): (chosen.trained,)}
    values = {"backbone": name, "weights": next(iter(weights), "")}
    if tuple(values.values()) == model_choice(project)[:2]:
        return Edit("", {})
    detail = project.setting("detail") if chosen.base.repository else ""
    edit = change_settings("change model", values | {"detail": detail, _TUNED: "", _AWAITED: ""})
    return Edit(edit.name, {**edit.tables, "weights": weights})


def use_model(chosen: Backbone, method: str = catalogue.DEFAULT) -> Edit:
    """For a new project, and a backbone that is at hand already."""
    weights = {_weights_key(chosen): (chosen.trained,)} if chosen.trained else {}
    values = {"backbone": chosen.base.name, "weights": next(iter(weights), "")}
    values |= {"look": chosen.look, "words": "yes" * chosen.has_words}
    edit = change_settings("", values | {"detail": str(chosen.size), "method": method})
    return Edit("change model", {**edit.tables, "weights": weights})


def has_looks(project: Project) -> bool:
    name, weights, *_ = model_choice(project)
    return not weights and name in CHECKPOINTS and CHECKPOINTS[name].is_dino


def choose_look(project: Project, look: str) -> Edit:
    """A fine-tuning belongs to the look that it was made with."""
    if look == backbones.CLOSE:
        require_one_label(project, "The close look")
        backbone(project).closer()  # refuses a backbone without patches
    is_same = look == model_choice(project).look or not has_looks(project)
    return change_settings(
        "change look", {"look": look} | ({} if is_same else {_TUNED: "", _AWAITED: ""})
    )


def has_words(project: Project) -> bool:
    return bool(project.setting("words"))


def can_have_words(project: Project) -> bool:
    """Whether they are off, and worth offering."""
    is_usual = has_looks(project) and method(project) == catalogue.DEFAULT
    return is_usual and not (has_words(project) or project.has_several_labels)


def choose_words(project: Project, wanted: bool) -> Edit:
    if wanted and not has_words(project):
        require_one_label(project, "Finding classes by name")
        backbone(project).with_words().learner(method(project))  # refuses what cannot have them
    if wanted:
        return change_settings("turn words on", {"words": "yes"})
    return change_settings("turn words off", {"words": "", "declined words": "yes"})


def can_look_closer(project: Project) -> bool:
    is_usual = has_looks(project) and method(project) == catalogue.DEFAULT
    return (
        is_usual
        and model_choice(project).look != backbones.CLOSE
        and not project.has_several_labels
    )


def can_upgrade(project: Project) -> bool:
    """Whether it has the quick look only because it is older than the full one."""
    return has_looks(project) and not (project.setting("look") or is_tuned(project))


def first_look(project: Project) -> Backbone | None:
    """The quick look, if it can answer until the project's own model has read the images."""
    choice = model_choice(project)
    is_usual = has_looks(project) and not choice.tuned and method(project) == catalogue.DEFAULT
    if choice.has_words and not project.decisions:  # it would have nothing to go by
        return None
    return (
        backbones.resolve(choice.name, backbones.QUICK)
        if is_usual and choice.look != backbones.QUICK
        else None
    )


def is_tuned(project: Project) -> bool:
    return bool(project.setting(_TUNED))


def awaited_backbone(project: Project) -> Backbone | None:
    """A fine-tuned model that takes over once it has read every image."""
    return _worded(project, _backbone(project, key)) if (key := project.setting(_AWAITED)) else None


def await_backbone(project: Project, tuned: Backbone | None) -> None:
    """A fact, not an edit: until the model takes over there is nothing to undo."""
    weights = {_weights_key(tuned): (tuned.trained,)} if tuned else {}
    project.write({"settings": {_AWAITED: Setting(next(iter(weights), ""))}, "weights": weights})


def use_awaited(project: Project) -> Edit:
    return change_settings("use the fine-tuned model", {_TUNED: project.setting(_AWAITED)})


def revert_tuning() -> Edit:
    return change_settings("revert fine-tuning", {_TUNED: ""})


def method(project: Project) -> str:
    return project.setting("method", catalogue.DEFAULT)


def choose_method(project: Project, name: str) -> Edit:
    if name != catalogue.DEFAULT:
        require_one_label(project, f"The method “{name}”")
    labels = [each.label for each in project.decisions.values() if each.is_example and each.label]
    backbone(project).learner(name).entry.require_room(len(labels), len(set(labels)))
    return change_settings("change method", {"method": name})


def choose_detail(project: Project, size: int | None) -> Edit:
    backbone(project).at_size(size)  # refuses a size out of range
    return change_settings("change detail", {"detail": str(size or "")})


def is_declined(project: Project, offer: str) -> bool:
    return bool(project.setting(f"declined {offer}"))


def decline(project: Project, offer: str) -> None:
    """A fact, not an edit: it changes no answer."""
    project.write({"settings": {f"declined {offer}": Setting("yes")}})


def strictness(project: Project) -> float:
    return float(project.setting("strictness", str(DEFAULT_STRICTNESS)))


def choose_strictness(value: float) -> Edit:
    return change_settings("change strictness", {"strictness": str(value)})


def camera_region(project: Project) -> Region:
    return Region.parse(project.setting("camera region"))


def choose_camera_region(region: Region) -> Edit:
    return change_settings("set region", {"camera region": str(region)})


def choose_channels(typed: str) -> Edit:
    channels = ",".join(map(str, parse_channels(typed)))
    return change_settings("choose channels", {"channels": channels})


def note_ranges(project: Project, ranges: Mapping[str, Ranges]) -> None:
    """A fact, not an edit: they are measured."""
    project.write({"settings": {"ranges": Setting(json.dumps(ranges))}})


def choose_several_labels(project: Project, wanted: bool) -> Edit:
    if wanted:
        require_fit_for_several(backbone(project), method(project))
    elif count := sum(len(each.labels) > 1 for each in project.decisions.values()):
        raise FslError(
            f"First leave one label on each of the images that have several ({count:,})."
        )
    return change_settings("change labels an image", {"several labels": "yes" * wanted})


def require_fit_for_several(chosen: Backbone, method: str) -> None:
    chosen.require_plain("The classifier for several labels")
    chosen.require_wordless("The classifier for several labels")
    if method != catalogue.DEFAULT:
        raise FslError(
            f"The method “{method}” gives one label an image. Choose the default method."
        )


def require_one_label(project: Project, work: str) -> None:
    if project.has_several_labels:
        raise FslError(f"{work} needs one label an image, and this project allows several.")


def burst_gap(project: Project) -> float | None:
    """In seconds. None where pictures are not grouped."""
    return float(gap) if (gap := project.setting("burst gap")) else None


def choose_burst_gap(seconds: float | None) -> Edit:
    return change_settings("change bursts", {"burst gap": "" if seconds is None else str(seconds)})


def has_videos(project: Project) -> bool:
    return bool(project.setting("videos"))


def choose_videos(wanted: bool) -> Edit:
    return change_settings(
        "include videos" if wanted else "leave videos out", {"videos": "yes" * wanted}
    )


def kinds_of_file(project: Project) -> tuple[bool, bool]:
    """Whether a scan takes videos, and pictures that are only in the cloud."""
    return has_videos(project), bool(project.setting("cloud files"))


def choose_cloud_files() -> Edit:
    return change_settings("download cloud files", {"cloud files": "yes"})
