"""A project's settings as typed values, but for those of `model_choice`."""

import json
from collections.abc import Mapping

from fsl_desktop.errors import FslError
from fsl_desktop.media.framing import Region
from fsl_desktop.media.tones import Ranges, parse_channels
from fsl_desktop.methods.novelty import DEFAULT_STRICTNESS
from fsl_desktop.project.clocks import MOST_SHIFT, ClockScope
from fsl_desktop.project.edits import change_settings
from fsl_desktop.project.project import Edit, Project
from fsl_desktop.project.records import Setting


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


def burst_gap(project: Project) -> float | None:
    """In seconds. None where pictures are not grouped."""
    return float(gap) if (gap := project.setting("burst gap")) else None


def choose_burst_gap(seconds: float | None) -> Edit:
    return change_settings("change bursts", {"burst gap": "" if seconds is None else str(seconds)})


def shift_clock(project: Project, scope: ClockScope, seconds: int) -> Edit:
    """In place of any earlier shift of the same files."""
    if abs(seconds) > MOST_SHIFT:
        raise FslError("A clock can be shifted by at most 200 years.")
    shifts = {**dict(project.clock_shifts), scope: seconds}
    text = json.dumps([each for each in shifts.items() if each[1]])
    return change_settings("set the clock", {"clock shifts": text})


def choose_videos(wanted: bool) -> Edit:
    return change_settings(
        "include videos" if wanted else "leave videos out", {"videos": "yes" * wanted}
    )


def kinds_of_file(project: Project) -> tuple[bool, bool]:
    """Whether a scan takes videos, and pictures that are only in the cloud."""
    return project.has_videos, bool(project.setting("cloud files"))


def choose_cloud_files() -> Edit:
    return change_settings("download cloud files", {"cloud files": "yes"})


def keyword_parent(project: Project) -> str:
    return project.setting("keyword parent")


def choose_keyword_parent(parent: str) -> Edit:
    return change_settings("choose the keywords' parent", {"keyword parent": parent})
