"""Background threads, and the mailbox that brings their results to the owner's thread."""

import logging
import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from fsl_desktop.engine.jobs import ui_priority
from fsl_desktop.errors import Cancelled

Result = TypeVar("Result")
_log = logging.getLogger(__name__)


class Mailbox:
    def __init__(self) -> None:
        self._posted: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()

    def post(self, action: Callable[..., None], *arguments: Any) -> None:
        """Any thread."""
        self._posted.put(partial(action, *arguments))

    def deliver(self, seconds: float, wait: float = 0) -> None:
        """Owner's thread: run what was posted, in order, until none is left or time is up."""
        with suppress(queue.Empty):
            action = self._posted.get(timeout=wait)
            deadline = time.monotonic() + seconds
            action()
            while time.monotonic() < deadline:
                self._posted.get_nowait()()


class Job:
    """A running job's link to its owner."""

    def __init__(self, mailbox: Mailbox, gives_way: bool) -> None:
        self._mailbox, self._gives_way = mailbox, gives_way
        self.cancelled = False

    def check(self) -> None:
        if self._gives_way:
            ui_priority.give_way()
        if self.cancelled:
            raise Cancelled

    def post(self, action: Callable[..., None], *arguments: Any) -> None:
        """Run `action` on the owner's thread, unless the job is cancelled by then."""
        self.check()
        self._mailbox.post(lambda: None if self.cancelled else action(*arguments))


class Worker:
    """Runs named jobs in turn, on a thread that lasts only while it has some.

    A job is given copies or snapshots, and never the project. Its result, or its error, reaches
    the owner through the mailbox. All methods are for the owner's thread.
    """

    def __init__(
        self, name: str, mailbox: Mailbox, failed: Callable[[Exception], None], is_nice: bool
    ) -> None:
        """`is_nice` leaves the cores to the window, and to what a person sits waiting for."""
        self._name, self._mailbox, self._failed, self._is_nice = name, mailbox, failed, is_nice
        self._jobs: dict[str, Job] = {}
        self._waiting: deque[Callable[[], None]] = deque()
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()

    def busy(self, name: str | None = None) -> bool:
        """Until the result has been delivered."""
        return name in self._jobs if name else bool(self._jobs)

    def submit(
        self,
        name: str,
        work: Callable[[Job], Result],
        done: Callable[[Result], None] = lambda _result: None,
        gives_way: bool = True,
    ) -> None:
        """The newest job of a name wins: an earlier one is cancelled."""
        self.cancel(name)
        job = self._jobs[name] = Job(self._mailbox, gives_way)

        def finish(action: Callable[[Any], None], value: Any) -> None:
            del self._jobs[name]
            action(value)

        def run() -> None:
            try:
                job.check()
                job.post(finish, done, work(job))
            except Cancelled:  # perhaps by something that the job relied on
                self._mailbox.post(lambda: None if job.cancelled else self.cancel(name))
            except Exception as error:
                _log.debug("The job “%s” failed", name, exc_info=True)
                self._mailbox.post(
                    lambda failure: None if job.cancelled else finish(self._failed, failure), error
                )

        with self._lock:
            self._waiting.append(run)
            if self._thread is None:
                self._thread = threading.Thread(
                    target=self._serve, name=f"fsl-{self._name}", daemon=True
                )
                self._thread.start()

    def cancel(self, name: str) -> None:
        if job := self._jobs.pop(name, None):
            job.cancelled = True

    def close(self, patience: float = 5) -> None:
        """A job can be stuck on a drive that has gone; its thread then ends with the process."""
        for name in list(self._jobs):
            self.cancel(name)
        if (thread := self._thread) and thread is not threading.current_thread():
            thread.join(patience)

    def _serve(self) -> None:
        if self._is_nice:
            ui_priority.lower_priority()
        while True:
            with self._lock:
                if not self._waiting:
                    self._thread = None
                    return
            self._waiting.popleft()()
