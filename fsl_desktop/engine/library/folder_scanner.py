"""Looking at a project's folders again and again, so that changes on disk are noticed.

Polling works on network shares and memory cards, where change notifications do not.
"""

import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fsl_desktop.engine.jobs.workers import Job, Worker
from fsl_desktop.errors import FslError
from fsl_desktop.media.find import Skipped
from fsl_desktop.project import settings
from fsl_desktop.project.differences import Changes, Comparison
from fsl_desktop.project.project import Project
from fsl_desktop.support.arrays import ids

_LEAST_WAIT = 3.0
_PAUSE = 1.0
_WAIT_FACTOR = 30  # looking takes at most a thirtieth of the time


@dataclass
class _State:
    path: str
    due: float = 0.0  # 0 for a look that a person asked for
    skipped: Skipped | None = None  # by the last look
    missing: bool = False


class FolderScanner:
    """For the owner's thread."""

    def __init__(self, project: Project, worker: Worker, repeat: bool) -> None:
        self._project = project
        self._worker = worker
        self._repeat, self._kinds = repeat, settings.kinds_of_file(project)
        self._states: dict[int, _State] = {}
        self.version = 0  # rises when a look has found anything new

    @property
    def missing(self) -> set[int]:
        return {key for key, state in self._states.items() if state.missing}

    @property
    def is_listing(self) -> bool:
        """Whether some folder has not been listed yet."""
        return any(not (state.skipped or state.missing) for state in self._states.values())

    @property
    def is_scanning(self) -> bool:
        return self._worker.busy()

    @property
    def skipped(self) -> dict[int, Skipped]:
        return {key: state.skipped for key, state in self._states.items() if state.skipped}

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
        if self._kinds != (kinds := settings.kinds_of_file(self._project)):
            self._kinds = kinds
            self.look_again()
        for key in self._states.keys() - shown.keys():
            self._worker.cancel(f"scan {key}")
            del self._states[key]
        for key, folder in shown.items():
            if key not in self._states or self._states[key].path != folder.path:
                self._worker.cancel(f"scan {key}")
                self._states[key] = _State(folder.path)
            if time.monotonic() >= self._states[key].due and not self._worker.busy(f"scan {key}"):
                self._start(key)

    def _start(self, key: int) -> None:
        project, root = self._project, Path(self._states[key].path)
        is_thorough, self._states[key].due = not self._states[key].due, float("inf")
        files, decided = project.files.snapshot(), project.items.file[ids(project.worked_on)]
        take, kinds = partial(self._take, len(project.dropped)), self._kinds

        def look(job: Job) -> tuple[Skipped | None, float]:
            started, comparison = time.monotonic(), Comparison(key, root, files, decided, job.check)
            try:
                for changes in comparison.changes(is_thorough, *kinds):
                    job.post(take, changes)
            except (FslError, OSError):
                return None, 0
            return comparison.skipped, time.monotonic() - started

        self._worker.submit(f"scan {key}", look, partial(self._looked, self._states[key]))

    def _take(self, dropped_before: int, changes: Changes) -> None:
        project = self._project
        # An example dropped during the scan has a row already.
        dropped = {
            file[:4] for file in project.files.records(ids(project.dropped[dropped_before:]))
        }
        project.add_files([file for file in changes.new if file[:4] not in dropped])
        project.note_files(ids(changes.returned), present=True)
        project.note_files(ids(changes.gone), present=False)
        if changes.marks:
            keys, marks = zip(*changes.marks, strict=True)
            project.note_files(ids(keys), mark=marks)
        self.version += bool(changes.new or changes.returned or changes.gone)

    def _looked(self, state: _State, result: tuple[Skipped | None, float]) -> None:
        skipped, seconds = result
        if skipped != state.skipped or state.missing != (skipped is None):
            self.version += 1
        state.skipped, state.missing = skipped, skipped is None
        if self._repeat and state.due:
            state.due = time.monotonic() + max(_LEAST_WAIT, _WAIT_FACTOR * seconds)
