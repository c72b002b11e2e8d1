"""What all the parts of one session have in common."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from fsl_desktop.engine.jobs.workers import Mailbox, Worker
from fsl_desktop.errors import CacheDamaged, FslError, cause
from fsl_desktop.project.project import Project
from fsl_desktop.support.notices import Notices


class Mode(Enum):
    WINDOW = auto()  # shows results as they come, and watches the folders
    COMMAND = auto()  # reads everything, then fits once
    LISTED = auto()  # the same, for the files that the project lists; nothing is scanned or saved
    MODEL_ONLY = auto()  # the fit as the project keeps it; no folder is scanned

    @property
    def scans(self) -> bool:
        return self in (Mode.WINDOW, Mode.COMMAND)


@dataclass
class Versions:
    """Counters that rise with each change, by which a view knows that it is out of date."""

    edits: int = 0
    files: int = 0
    embeddings: int = 0
    scores: int = 0
    model: int = 0
    objects: int = 0

    def count_edit(self) -> None:
        self.edits += 1

    def count_scores(self) -> None:
        self.scores += 1


class Shared:
    """The project, the counters, and the workers with their failures. For the owner's thread."""

    def __init__(self, project: Project, mode: Mode, notices: Notices) -> None:
        self.project, self.mode, self.notices = project, mode, notices
        self.versions, self.mailbox = Versions(), Mailbox()
        self.failure: Exception | None = None  # the first, where no window shows it
        self._workers: weakref.WeakSet[Worker] = weakref.WeakSet()

    @property
    def is_window(self) -> bool:
        return self.mode is Mode.WINDOW

    def worker(
        self, name: str, awaited: bool = False, failed: Callable[[Exception], None] | None = None
    ) -> Worker:
        """`awaited` is for work that a person sits waiting for."""
        worker = Worker(
            name, self.mailbox, failed or self.failed, is_nice=self.is_window and not awaited
        )
        self._workers.add(worker)
        return worker

    def failed(self, error: Exception) -> None:
        if isinstance(error, CacheDamaged):  # `reading` says so, and mends it
            return
        if not self.is_window:
            self.failure = self.failure or error
        elif isinstance(error, FslError):
            self.notices.error(str(error))
        else:
            self.notices.error(f"Something went wrong in the background: {cause(error)}", error)

    def close_workers(self) -> None:
        for worker in list(self._workers):
            worker.close()
