"""What the program has had to tell its user."""

import logging
import time
from typing import NamedTuple

_log = logging.getLogger(__name__)
_log.addHandler(logging.NullHandler())  # the commands print their notices themselves


class Notice(NamedTuple):
    time: float
    text: str
    is_error: bool  # something could not be done; else it is only worth knowing


class Notices:
    """Every notice is logged and kept. Any thread may add one, and one reader takes them."""

    def __init__(self) -> None:
        self.all: list[Notice] = []
        self._taken = 0

    def warn(self, text: str) -> None:
        _log.warning("%s", text)
        self.all.append(Notice(time.time(), text, False))

    def error(self, text: str, unexpected: BaseException | None = None) -> None:
        _log.error("%s", text, exc_info=unexpected)
        self.all.append(Notice(time.time(), text, True))

    def take_new(self) -> list[Notice]:
        new = self.all[self._taken :]
        self._taken += len(new)
        return new
