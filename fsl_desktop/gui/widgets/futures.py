"""Waiting for another thread without holding up the window."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from PySide6.QtCore import QObject, QTimer

Result = TypeVar("Result")


def when_done(
    future: Future[Result], owner: QObject, then: Callable[[Future[Result]], object]
) -> None:
    """On the window's thread, unless the owner has gone by then."""
    if future.done():
        then(future)
    else:
        QTimer.singleShot(30, owner, lambda: when_done(future, owner, then))
