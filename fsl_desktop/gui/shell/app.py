"""Starting the application."""

import ctypes
import gc
import logging
import os
import platform
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtGui import QFileOpenEvent, QIcon, QPixmapCache
from PySide6.QtWidgets import QApplication

from fsl_desktop.errors import FslError, cause
from fsl_desktop.gui import preferences
from fsl_desktop.gui.shell.commands import COMMANDS
from fsl_desktop.gui.shell.window import Launch, MainWindow
from fsl_desktop.gui.widgets import theme
from fsl_desktop.support.paths import log_file, resource

__all__ = ["Launch", "run", "set_up"]

_ARENA_MAX = -8  # the number of that setting


class Application(QApplication):
    opened = Signal(object)  # a path from the Finder, which gives no arguments

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent) and Path(event.file()).suffix.lower() == ".fsl":
            self.opened.emit(Path(event.file()))
            return True
        return super().event(event)


def run(launch: Launch, first: Callable[[MainWindow], object]) -> int:
    """Show the window, then do `first`."""
    if sys.platform == "linux" and not any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))
    ):
        raise FslError("There is no display for the window. `fsl-desktop label` works without one.")
    _start_log()
    application = Application(["fsl-desktop"])
    set_up(application)
    window = MainWindow(COMMANDS, launch)
    report_unexpected_errors(window)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_DFL)  # every edit is saved already
    application.opened.connect(window.open_path, Qt.ConnectionType.QueuedConnection)
    window.show()
    QTimer.singleShot(50, window, lambda: first(window))
    return application.exec()


def report_unexpected_errors(window: MainWindow) -> None:
    def show_unexpected(
        _kind: type[BaseException], error: BaseException, _trace: TracebackType | None
    ) -> None:
        window.report(
            f"Something went wrong: {cause(error)}. Your labels are saved. See {log_file()}", error
        )

    sys.excepthook = show_unexpected


def set_up(application: QApplication) -> None:
    # A worker gives up the GIL sooner, or each of Qt's calls into Python would wait 5 ms for it.
    # Windows counts whole milliseconds, and at 0 the waiting threads would spin.
    sys.setswitchinterval(0.0011 if sys.platform == "win32" else 0.0002)
    if platform.libc_ver()[0] == "glibc":  # else each of the many threads keeps what it has freed
        ctypes.CDLL(None).mallopt(_ARENA_MAX, 2)
    # A full collection walks every record of a project, and stops all threads meanwhile.
    gc.set_threshold(50_000, 20, 100)
    QPixmapCache.setCacheLimit(64 * 1024)  # KB: a few screens of tiles
    application.setDesktopFileName("fsl-desktop")
    application.setStyle("Fusion")
    application.setWindowIcon(QIcon(str(resource("icon.svg"))))
    theme.apply(preferences.recall("theme", "system"))
    application.styleHints().colorSchemeChanged.connect(
        lambda: theme.apply(preferences.recall("theme", "system"))
    )


def _start_log() -> None:
    with suppress(OSError):  # a read-only home must not stop the window
        log_file().parent.mkdir(parents=True, exist_ok=True)
        handler = RotatingFileHandler(
            log_file(), maxBytes=1_000_000, backupCount=1, encoding="utf-8"
        )
        logging.basicConfig(
            handlers=[handler], format="%(asctime)s %(levelname)s %(name)s: %(message)s"
        )
