"""A project's choice of backbone, look, method and label policy, and changing it."""

import functools
import hashlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypedDict, Unpack

from fsl_desktop.abilities import Feature
from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.checkpoints import CHECKPOINTS, checkpoint
from fsl_desktop.embedding.combination import Combination
from fsl_desktop.errors import FslError
from fsl_desktop.methods import catalogue
from fsl_desktop.methods.label_policy import label_policy
from fsl_desktop.project import findings
from fsl_desktop.project.edits import change_settings
from fsl_desktop.project.findings import YES
from fsl_desktop.project.project import Edit, Project
from fsl_desktop.project.records import Setting
from fsl_desktop.project.storage.store import Store
from fsl_desktop.support.formatting import valid_text

_TUNED, _AWAITED = "tuned weights", "awaited weights"
_NO_WORDS = "declined names"
UPGRADE = "automatic look"  # the offer


class ModelChoice(NamedTuple):
    """As it is stored. A setting's name is its field's, with spaces."""

    backbone: str = backbones.DEFAULT
    weights: str = ""  # the key of those from a file
    tuned_weights: str = ""
    detail: str = ""
    look: str = backbones.QUICK  # format 1 had only that one
    words: str = ""
    method: str = catalogue.DEFAULT
    several_labels: str = ""

    @property
    def settings(self) -> dict[str, str]:
        return dict(zip(_NAMES, self, strict=True))

    @property
    def has_looks(self) -> bool:
        """Whether it is a backbone that ships with a head for each look."""
        known = CHECKPOINTS.get(self.backbone)
        return bool(known and known.family.has_looks and not self.weights)

    @property
    def is_automatic(self) -> bool:
        """Where the backbone or the method cannot use what it adds, that look is the full one."""
        return self.look == backbones.AUTO and self.has_looks and self.method == catalogue.DEFAULT


_NAMES = [field.replace("_", " ") for field in ModelChoice._fields]


class Changes(TypedDict, total=False):
    backbone: str | Path
    look: str
    detail: int | None
    words: bool
    method: str
    several_labels: bool


def of(project: Project) -> ModelChoice:
    return ModelChoice(*map(project.setting, _NAMES, ModelChoice()))


def chosen(project: Project) -> Combination:
    """Without what the automatic look has added."""
    return _combination(project.store, of(project))


def combination(project: Project) -> Combination:
    return _completed(project, of(project))


def _completed(project: Project, choice: ModelChoice) -> Combination:
    if not choice.is_automatic:
        return _combination(project.store, choice)
    found = findings.of(project)
    adds = {
        Feature.CLOSE_LOOK: project.background is not None or found.close_look_helps == YES,
        Feature.WORDS: found.used_names == YES and may_add_names(project),
    }
    return _combination(project.store, choice, frozenset(each for each in adds if adds[each]))


def may_add_names(project: Project) -> bool:
    return not (project.setting("words") or project.setting(_NO_WORDS))


def backbone(project: Project) -> Backbone:
    return combination(project).backbone


@functools.lru_cache(32)  # the window asks often, and about many choices
def _combination(
    store: Store, choice: ModelChoice, added: frozenset[Feature] = frozenset()
) -> Combination:
    if key := choice.tuned_weights or choice.weights:
        return _around(_stored(store, key, choice.backbone), choice, added)
    # Through `checkpoint`, so that someone else's project cannot name a file here.
    return _around(backbones.resolve(checkpoint(choice.backbone).name, choice.look), choice, added)


@functools.lru_cache(2)
def _stored(store: Store, key: str, name: str) -> Backbone:
    return backbones.from_weights(store.value("weights", key) or b"", name)


def _around(
    network: Backbone, choice: ModelChoice, added: frozenset[Feature] = frozenset()
) -> Combination:
    is_automatic = choice.is_automatic and network.base.family.has_looks
    added = added if is_automatic else frozenset()
    is_close = choice.look == backbones.CLOSE or Feature.CLOSE_LOOK in added
    network = network.closer() if is_close else network
    return Combination(
        network.at_size(int(choice.detail) if choice.detail else None),
        choice.method,
        label_policy(bool(choice.several_labels)),
        has_words=bool(choice.words) or Feature.WORDS in added,
        is_automatic=is_automatic,
        added=added,
    )


def _weights_row(chosen: Backbone | None) -> tuple[str, Mapping[str, tuple[bytes]]]:
    """Its key, and the row to store."""
    if not (chosen and chosen.trained):
        return "", {}
    key = hashlib.sha256(chosen.trained).hexdigest()[:32]
    return key, {key: (chosen.trained,)}


def choose(project: Project, **changes: Unpack[Changes]) -> Edit:
    """All at once, so that their order cannot matter. Raises if they cannot work together.

    A problem that the project has already does not stand in the way.
    """
    old = new = of(project)
    from_file = None
    if "backbone" in changes:
        new, from_file = _with_backbone(old, changes["backbone"])
    if (look := changes.get("look", new.look)) != new.look:
        has_other_head = new.has_looks and backbones.QUICK in (look, new.look)
        new = new._replace(look=look, tuned_weights="" if has_other_head else new.tuned_weights)
    if "detail" in changes:
        new = new._replace(detail="" if changes["detail"] is None else str(changes["detail"]))
    new = new._replace(
        words="yes" * changes.get("words", bool(new.words)),
        method=changes.get("method", new.method),
        several_labels="yes" * changes.get("several_labels", bool(new.several_labels)),
    )
    _require_workable(project, old, new, from_file)
    named = {name.replace("_", " ") for name in changes} - {"backbone"}
    values = {k: v for k, v in new.settings.items() if v != old.settings[k]}
    if (new.backbone, new.weights, new.look) != (old.backbone, old.weights, old.look):
        values[_AWAITED] = ""  # a fine-tuning belongs to the model that it was made from
    if changes.get("words") is False and combination(project).has_words:
        values |= {"declined words": "yes", _NO_WORDS: "yes"}
    if "look" in changes:
        values[f"declined {UPGRADE}"] = "yes"
    edit = change_settings(f"change {named.pop() if len(named) == 1 else 'model'}", values)
    return Edit(edit.name, {**edit.tables, "weights": _weights_row(from_file)[1]})


def why_not(project: Project, **changes: Unpack[Changes]) -> str:
    """Why `choose` would refuse. Empty if it would not."""
    try:
        choose(project, **changes)
    except FslError as error:
        return str(error)
    return ""


def _with_backbone(old: ModelChoice, wanted: str | Path) -> tuple[ModelChoice, Backbone | None]:
    """Weights from a file are copied into the project, which must not depend on that file."""
    chosen = backbones.resolve(wanted)
    is_named = str(wanted) in (chosen.base.name, chosen.base.repository)
    name, from_file = (chosen.base.name, None) if is_named else (Path(wanted).name, chosen)
    new = old._replace(backbone=valid_text(name), weights=_weights_row(from_file)[0])
    if new == old:
        return old, None
    detail = old.detail if chosen.base.family.side_step else ""
    return new._replace(tuned_weights="", detail=detail), from_file


def _require_workable(
    project: Project, old: ModelChoice, new: ModelChoice, from_file: Backbone | None
) -> None:
    after = _around(from_file, new) if from_file else _combination(project.store, new)
    if new.method != old.method:
        labels = [e.label for e in project.decisions.values() if e.is_example and e.label]
        after = replace(after, examples=len(labels), classes=len(set(labels)))
    if problems := after.problems():
        known = _combination(project.store, old).problems()
        if problems := [each for each in problems if each not in known]:
            raise FslError(problems[0])
    is_narrowed = old.several_labels and not new.several_labels
    if is_narrowed and (count := sum(len(e.labels) > 1 for e in project.decisions.values())):
        raise FslError(
            f"First leave one label on each of the images that have several ({count:,})."
        )


def use(wanted: Combination) -> Edit:
    """For a new project, and a backbone that is at hand already."""
    backbone = wanted.backbone
    key, weights = _weights_row(backbone)
    choice = ModelChoice(
        backbone=backbone.base.name,
        weights=key,
        detail=str(backbone.size),
        look=backbone.look,
        words="yes" * wanted.has_words,
        method=wanted.method,
        several_labels="yes" * wanted.policy.allows_several,
    )
    if wanted.is_automatic:  # whose standard detail depends on how closely it looks
        is_standard = backbone.size == backbones.resolve(backbone.base.name).size
        choice = choice._replace(
            look=backbones.AUTO,
            weights="",
            tuned_weights=key * bool(backbone.tuned_on),
            detail="" if is_standard else choice.detail,
        )
    edit = change_settings("change model", choice.settings)
    return Edit(edit.name, {**edit.tables, "weights": weights})


def can_offer_words(project: Project) -> bool:
    is_usual = of(project).has_looks and not combination(project).has_words
    return is_usual and not why_not(project, words=True)


def can_upgrade(project: Project) -> bool:
    """Whether it is older than the automatic look, and would lose nothing by it."""
    choice = of(project)
    if not choice._replace(look=backbones.AUTO).is_automatic:
        return False
    return choice.look == backbones.FULL or not (project.setting("look") or choice.tuned_weights)


def first_look(project: Project) -> Backbone | None:
    """The quick look, if it can answer until the project's own model has read the images."""
    choice = of(project)
    is_usual = choice.has_looks and not choice.tuned_weights and choice.method == catalogue.DEFAULT
    if not is_usual or choice.look == backbones.QUICK:
        return None
    return backbones.resolve(choice.backbone, backbones.QUICK)


def untuned(project: Project) -> Combination:
    return _completed(project, of(project)._replace(tuned_weights=""))


def awaited_backbone(project: Project) -> Backbone | None:
    """A fine-tuned model that takes over once it has read every image."""
    key = project.setting(_AWAITED)
    choice = of(project)._replace(tuned_weights=key)
    return _completed(project, choice).backbone if key else None


def await_backbone(project: Project, tuned: Backbone | None) -> None:
    """A fact, not an edit: until the model takes over there is nothing to undo."""
    key, weights = _weights_row(tuned)
    project.write({"settings": {_AWAITED: Setting(key)}, "weights": weights})


def use_awaited(project: Project) -> Edit:
    return change_settings("use the fine-tuned model", {_TUNED: project.setting(_AWAITED)})


def revert_tuning() -> Edit:
    return change_settings("revert fine-tuning", {_TUNED: ""})
