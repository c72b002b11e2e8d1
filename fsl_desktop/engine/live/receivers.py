"""Where events go: an OSC address, a serial port, or a folder of frames."""

import itertools
import queue
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from fsl_desktop.errors import FslError, cause
from fsl_desktop.exchange.writers.copies import Names
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.paths import unused

OSC_ADDRESS = "/fsl/event"
BAUD_RATE = 115_200  # a micro:bit's own
RESTART = 2.5  # seconds; opening its port restarts many an Arduino, which is deaf until then
_MOST_WAITING = 32
_LAST_WAIT = 1.0  # seconds, at closing


class Message(NamedTuple):
    label: str
    confidence: float
    pixels: Array


Send = Callable[[Message], object]


def host_and_port(target: str) -> tuple[str, int]:
    host, _, port = target.strip().rpartition(":")
    if not (host and port.isdecimal() and len(port) < 6 and 0 < int(port) < 65_536):
        raise FslError(f"“{target}” is not HOST:PORT, such as 127.0.0.1:9000.")
    return host.strip("[]"), int(port)


@contextmanager
def _osc(target: str) -> Iterator[Send]:
    from pythonosc.osc_message_builder import OscMessageBuilder

    found = socket.getaddrinfo(*host_and_port(target), type=socket.SOCK_DGRAM)
    family, kind, *_, address = min(found, key=lambda each: each[0])  # most listen on IPv4 alone
    with socket.socket(family, kind) as link:

        def send(message: Message) -> None:
            builder = OscMessageBuilder(OSC_ADDRESS)
            builder.add_arg(message.label)
            builder.add_arg(message.confidence)
            link.sendto(builder.build().dgram, address)

        yield send


@contextmanager
def _serial(target: str) -> Iterator[Send]:
    import serial

    with serial.Serial(target, BAUD_RATE, write_timeout=1) as port:
        time.sleep(RESTART)  # events wait meanwhile
        yield lambda message: port.write(f"{message.label}\n".encode())


@contextmanager
def _frames(target: str) -> Iterator[Send]:
    def save(message: Message) -> None:
        (folder := Path(target, Names().claim(message.label))).mkdir(exist_ok=True)
        with unused(folder, time.strftime("%Y-%m-%d %H.%M.%S"), ".jpg").open("xb") as file:
            Image.fromarray(message.pixels).save(file, "JPEG", quality=92)

    yield save


_KINDS = {"osc": _osc, "serial": _serial, "frames": _frames}


class Receiver:
    """Sends on a thread of its own, so that it never holds up the camera.

    A failure is reported once, and the next event tries again.
    """

    def __init__(self, kind: str, target: str, notify: Callable[[str], None]) -> None:
        self._open, self._target, self._notify = partial(_KINDS[kind], target), target, notify
        self._waiting: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._has_reported = False
        self._thread = threading.Thread(target=self._serve, name=f"fsl-{kind}", daemon=True)
        self._thread.start()

    def send(self, message: Message) -> None:
        if self._waiting.qsize() < _MOST_WAITING:
            self._waiting.put(message)
        else:
            self._report("it is too slow")

    def close(self, patience: float = _LAST_WAIT) -> None:
        self._waiting.put(None)
        self._thread.join(patience)

    def _serve(self) -> None:
        first: list[Message] = []  # it is opened at once, so that a wrong address shows early
        messages = iter(self._waiting.get, None)
        while True:
            try:
                with self._open() as send:
                    for message in itertools.chain(first, messages):
                        send(message)
                return
            except (OSError, ValueError, FslError) as error:
                self._report(cause(error).rstrip("."))
            if not (first := list(itertools.islice(messages, 1))):
                return

    def _report(self, why: str) -> None:
        if not self._has_reported:
            self._has_reported = True
            self._notify(f"Events cannot go to {self._target}: {why}. The camera goes on.")
