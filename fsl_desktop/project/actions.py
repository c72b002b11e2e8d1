"""What a class does when the camera sees it, as the project stores it."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from fsl_desktop.media.content import content_hash
from fsl_desktop.project.edits import change_settings
from fsl_desktop.project.project import Edit, Project

MOST_ASSET_BYTES = 10_000_000
BUILT_IN_SOUNDS = ("chime", "buzz")
_RULE = "event rule"


class EventRule(NamedTuple):
    confidence: float = 0.7
    hold: float = 0.4  # seconds


class Actions(NamedTuple):
    """Empty for what it does not do. None of them can run a command."""

    sound: str = ""  # a built-in one's name, or an asset's key
    picture: str = ""  # an asset's key
    words: str = ""
    counts: str = ""  # "yes"
    frames: str = ""  # the folder in which they are saved
    osc: str = ""  # HOST:PORT
    serial: str = ""

    @property
    def outward(self) -> dict[str, str]:
        """Those that send or write, by kind. Each computer's user must allow them."""
        return {
            kind: target for kind in ("frames", "osc", "serial") if (target := getattr(self, kind))
        }


def of_class(project: Project, label: int) -> Actions:
    with suppress(ValueError, TypeError):  # the project may be someone else's, and hold anything
        return Actions(*map(str, json.loads(project.setting(f"actions {label}"))))
    return Actions()


def choose(label: int, actions: Actions, rule: EventRule, assets: Iterable[bytes] = ()) -> Edit:
    """The rule is that of all classes."""
    edit = change_settings(
        "", {f"actions {label}": json.dumps(actions), _RULE: f"{rule.confidence} {rule.hold}"}
    )
    return Edit("set actions", {**edit.tables, "assets": {content_hash(e): (e,) for e in assets}})


def asset(project: Project, key: str) -> bytes:
    stored = project.store.value("assets", key) if key.isalnum() and key.isascii() else None
    return stored if isinstance(stored, bytes) else b""


def rule(project: Project) -> EventRule:
    with suppress(ValueError, TypeError):
        stored = EventRule(*map(float, project.setting(_RULE).split()))
        if 0 <= stored.confidence <= 1 and 0 <= stored.hold <= 60:
            return stored
    return EventRule()
