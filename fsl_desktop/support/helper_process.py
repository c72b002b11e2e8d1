"""Running a job in a process of its own, where it cannot hold the GIL and can be killed.

`multiprocessing` would import the caller's main script again, which breaks any script that uses
`Labeler` without a main guard.
"""

import os
import pickle
import pkgutil
import queue
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO, Any

from fsl_desktop.errors import FslError, cause

FROZEN_FLAG = "--private-worker"


def run(job: str, *arguments: Any, check: Callable[[], None] = lambda: None) -> Iterator[Any]:
    """Yield what the generator function `module:name` yields. `check` may raise to kill it."""
    request = pickle.dumps((job, arguments), protocol=5)
    frozen = getattr(sys, "frozen", False)
    command = [sys.executable, *([FROZEN_FLAG] if frozen else ["-P", "-m", __name__])]
    messages: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
    with tempfile.TemporaryFile() as log:
        child = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        talker = threading.Thread(target=_talk, args=(child, request, messages), daemon=True)
        talker.start()
        try:
            yield from _results(messages, check, log)
        finally:
            child.kill()
            talker.join()
            with suppress(OSError), child:
                pass


def _results(
    messages: "queue.SimpleQueue[tuple[str, Any]]", check: Callable[[], None], log: IO[bytes]
) -> Iterator[Any]:
    while True:
        check()
        try:
            kind, value = messages.get(timeout=0.05)
        except queue.Empty:
            continue
        if kind == "value":
            yield value
        elif kind == "end":
            return
        elif kind == "error":
            raise value
        else:
            log.seek(0)
            error = FslError("A helper process stopped. The computer may be out of memory.")
            error.add_note(log.read().decode(errors="replace")[-4000:])
            raise error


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

    # On Windows a pending read of a pipe can block the loading of a DLL.
    if sys.platform != "win32":
        threading.Thread(target=end_with_parent, daemon=True).start()
    try:
        job, arguments = pickle.loads(request)
        for value in pkgutil.resolve_name(job)(*arguments):
            reply("value", value)
        reply("end")
    except FslError as error:
        reply("error", error)
    except Exception as error:
        failure = RuntimeError(cause(error))
        failure.add_note(traceback.format_exc())
        reply("error", failure)
    os._exit(0)


if __name__ == "__main__":
    serve()
