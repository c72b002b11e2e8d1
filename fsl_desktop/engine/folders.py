"""Looking at a project's folders again and again, so that changes on disk are noticed.

Polling works on network shares and memory cards, where change notifications do not.
"""

import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fsl_desktop.arrays import chunks
from fsl_desktop.engine.lanes import Job, Lane
from fsl_desktop.errors import FslError
from fsl_desktop.images.find import Scan, scan
from fsl_desktop.project.files import differences
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import ImageFile

_LEAST_WAIT = 3.0
_PAUSE = 1.0
_WAIT_FACTOR = 30  # looking takes at most a thirtieth of the time


@dataclass
class _State:
    path: str
    due: float = 0.0
    scan: Scan | None = None  # what the last look passed over; its files are not kept
    missing: bool = False


class Folders:
    """For the owner's thread."""

    def __init__(self, project: Project, lane: Lane, repeat: bool) -> None:
        self._project = project
        self._lane = lane
        self._repeat = repeat
        self._states: dict[int, _State] = {}
        self.version = 0  # counts changes of the listing

    @property
    def missing(self) -> set[int]:
        return {key for key, state in self._states.items() if state.missing}

    @property
    def first_look(self) -> bool:
        """Whether some folder has not been listed yet."""
        return any(not (state.scan or state.missing) for state in self._states.values())

    @property
    def looking(self) -> bool:
        return self._lane.busy()

    @property
    def scans(self) -> dict[int, Scan]:
        return {key: state.scan for key, state in self._states.items() if state.scan}

    def look_again(self) -> None:
        for state in self._states.values():
            state.due = 0

    def hold_off(self) -> None:
        """Listing competes for the GIL with the keys, so it waits for a pause in them."""
        for state in self._states.values():
            if state.due:
                state.due = max(state.due, time.monotonic() + _PAUSE)

    def step(self) -> None:
        shown = self._project.shown_folders()
        for key in self._states.keys() - shown.keys():
            self._lane.cancel(f"scan {key}")
            del self._states[key]
        for key, folder in shown.items():
            if key not in self._states or self._states[key].path != folder.path:
                self._lane.cancel(f"scan {key}")
                self._states[key] = _State(folder.path)
            if time.monotonic() >= self._states[key].due and not self._lane.busy(f"scan {key}"):
                self._start(key)

    def _start(self, key: int) -> None:
        root = Path(self._states[key].path)
        self._states[key].due = float("inf")
        images, decided = self._project.images.copy(), list(self._project.decisions)

        def look(job: Job) -> tuple[Scan | None, float]:
            started = time.monotonic()
            try:
                found = scan(root, job.check)
            except (FslError, OSError):
                return None, 0
            sizes = {images[image].size for image in decided}
            changes = differences(key, root, found, images, sizes, job.check)
            for part in chunks(len(changes), 1000):
                job.post(self._note, images, changes[part])
            found.files.clear()
            return found, time.monotonic() - started

        self._lane.submit(f"scan {key}", look, partial(self._looked, self._states[key]))

    def _note(
        self, before: dict[int, ImageFile], changes: list[tuple[int | None, ImageFile]]
    ) -> None:
        project, rows = self._project, {}
        # An example dropped during the scan has a row already.
        dropped = {project.images[key][:4] for key in project.dropped if key not in before}
        for key, image in changes:
            if key is None and image[:4] not in dropped:
                rows[project.new_id("images")] = image
            elif key is not None and project.images[key][:4] == image[:4]:
                rows[key] = project.images[key]._replace(present=image.present)
        project.note(rows)
        self.version += 1

    def _looked(self, state: _State, result: tuple[Scan | None, float]) -> None:
        found, seconds = result
        if found != state.scan or state.missing != (found is None):
            self.version += 1
        state.scan, state.missing = found, found is None
        if self._repeat and state.due:
            state.due = time.monotonic() + max(_LEAST_WAIT, _WAIT_FACTOR * seconds)
