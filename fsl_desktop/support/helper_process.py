"""Running a job in a process of its own, where it cannot hold the GIL and can be killed.

`multiprocessing` would import the caller's main script again, which breaks any script that uses
`Labeler` without a main guard.
"""

import math
import os
import pickle
import pkgutil
import queue
import subprocess
import sys
import tempfile
import threading
import time
import traceback
import weakref
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from typing import IO, Any

from fsl_desktop.errors import FslError, cause
from fsl_desktop.support.paths import using_temporary_folder
from fsl_desktop.support.progress import Check

FROZEN_FLAG = "--private-worker"
_END, _LAST_WAIT = object(), 10.0


class HelperLost(FslError):
    """It crashed, or did not answer in time."""


def run(
    job: str, *arguments: Any, check: Check = lambda: None, patience: float = math.inf
) -> Iterator[Any]:
    """Yield what the generator function `module:name` yields. `check` may raise to kill it."""
    with closing(Helper(job, arguments, stays=False)) as helper:
        while (reply := helper.reply(check, patience)) is not _END:
            yield reply


class Helper:
    """A helper process. If it `stays`, its job returns a function, which `ask` then calls."""

    def __init__(self, job: str, arguments: Sequence[Any], stays: bool) -> None:
        request = pickle.dumps((job, arguments, stays), protocol=5)
        frozen = getattr(sys, "frozen", False)
        command = [sys.executable, *([FROZEN_FLAG] if frozen else ["-P", "-m", __name__])]
        self._messages: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        with using_temporary_folder():
            self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._child = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        talker = threading.Thread(
            target=_talk, args=(self._child, request, self._messages), daemon=True
        )
        talker.start()
        self.close = weakref.finalize(self, _stop, self._child, talker, self._log)

    def reply(self, check: Check, patience: float) -> Any:
        """The next one. `patience` is in seconds."""
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline:
            check()
            try:
                kind, value = self._messages.get(timeout=0.05)
            except queue.Empty:
                continue
            if kind == "error":
                raise value
            if kind != "died":
                return _END if kind == "end" else value
            self._log.seek(0)
            error = HelperLost("A helper process stopped. It crashed, or ran out of memory.")
            error.add_note(self._log.read().decode(errors="replace")[-4000:])
            raise error
        self.close()
        raise HelperLost(f"A helper process did not answer in {patience:.0f} seconds.")

    def ask(self, question: Any, patience: float) -> Any:
        assert self._child.stdin
        try:
            pickle.dump(question, self._child.stdin, protocol=5)
            self._child.stdin.flush()
        except (OSError, ValueError) as error:
            raise HelperLost("A helper process stopped.") from error
        return self.reply(lambda: None, patience)


def _stop(child: "subprocess.Popen[bytes]", talker: threading.Thread, log: IO[bytes]) -> None:
    child.kill()
    if talker is not threading.current_thread():
        talker.join(_LAST_WAIT)
    if not talker.is_alive():  # else it is stuck in a driver
        with suppress(OSError), child:
            pass
    log.close()


def _talk(
    child: "subprocess.Popen[bytes]", request: bytes, messages: "queue.SimpleQueue[tuple[str, Any]]"
) -> None:
    assert child.stdin
    assert child.stdout
    try:
        pickle.dump(request, child.stdin, protocol=5)  # as bytes, which always load
        child.stdin.flush()
        while True:
            messages.put(_reply_from(pickle.load(child.stdout)))
    except Exception:  # whatever it is, the caller must not wait for ever
        messages.put(("died", None))


def _reply_from(pickled: bytes) -> tuple[str, Any]:
    try:
        kind, value = pickle.loads(pickled)
    except Exception as error:
        return "error", RuntimeError(f"a helper's result cannot be unpickled ({cause(error)})")
    return kind, value


def serve() -> None:
    """The child's side."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what libraries print must not get among the replies
    sys.stdout = sys.stderr = os.fdopen(2, "w", closefd=False)
    requests = os.fdopen(os.dup(0), "rb")
    request = pickle.load(requests)

    def reply(kind: str, value: Any = None) -> None:
        pickle.dump(pickle.dumps((kind, value), protocol=5), replies, protocol=5)
        replies.flush()

    def end_with_parent() -> None:
        requests.read()
        os._exit(1)

    try:
        job, arguments, stays = pickle.loads(request)
        if stays:
            answer = pkgutil.resolve_name(job)(*arguments)
            reply("value")
            while True:
                reply("value", answer(pickle.load(requests)))
        # On Windows a pending read of a pipe can block the loading of a DLL.
        if sys.platform != "win32":
            threading.Thread(target=end_with_parent, daemon=True).start()
        for value in pkgutil.resolve_name(job)(*arguments):
            reply("value", value)
        reply("end")
    except EOFError:  # the parent has gone
        pass
    except FslError as error:
        reply("error", error)
    except Exception as error:
        failure = RuntimeError(cause(error))
        failure.add_note(traceback.format_exc())
        reply("error", failure)
    os._exit(0)


if __name__ == "__main__":
    serve()
