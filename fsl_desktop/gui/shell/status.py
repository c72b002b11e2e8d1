"""The foot of the window: progress, the counts, and files that need attention."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QToolButton, QWidget

from fsl_desktop.engine.library.item_table import UNDECIDED
from fsl_desktop.gui.browser.tiles import SUGGESTED, YOURS
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import theme
from fsl_desktop.project.records import Status
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.formatting import counted, duration
from fsl_desktop.support.progress import Progress


def described(progress: Progress, rate: float) -> str:
    if not progress.total:
        return f"{progress.activity}…"
    if progress.unit == "B":
        return f"{progress.activity}: {progress.done / 1e6:.0f} of {progress.total / 1e6:.0f} MB"
    left = f" · {duration((progress.total - progress.done) / rate)} left" if rate else ""
    return f"{progress.done:,} of {progress.total:,} read{left}"


def _button(tip: str, clicked: Callable[[], object]) -> QToolButton:
    button = QToolButton()
    button.setToolTip(tip)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    button.clicked.connect(lambda: clicked())
    return button


class StatusLine(QWidget):
    folders_asked = Signal()
    set_aside_asked = Signal()
    tuning_asked = Signal()

    def __init__(self, controller: ProjectController) -> None:
        super().__init__()
        self._controller = controller
        self.text, self.remark = theme.label(), theme.label(role="muted")
        self.remark.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.bar = QProgressBar(textVisible=False)
        self.bar.setFixedWidth(120)
        self.stop = _button("", self._stop_or_resume)
        self.tuning = _button("Open the Fine-tune panel", self.tuning_asked.emit)
        self.problems = _button("See which files, and why", self.folders_asked.emit)
        self.set_aside = _button("Their pictures have changed", self.set_aside_asked.emit)
        buttons = (self.tuning, self.set_aside, self.problems)
        layout = theme.row(
            self.text, self.bar, self.stop, self.remark, *buttons, margins=(8, 0), spacing=10
        )
        layout.setStretch(3, 1)
        self.setLayout(layout)
        self.tuning.hide()
        self._summary, self._was_improving = "", False
        self._remark_timer = QTimer(self, singleShot=True, interval=6000)
        self._remark_timer.timeout.connect(self.remark.clear)
        self._timer = QTimer(self, interval=200)
        self._timer.timeout.connect(self._tick)
        self._timer.start()
        controller.changed.connect(self._summarise)
        controller.said.connect(self._say)
        self._labelled = self._labelled_files()
        controller.changed.connect(self._notice_gone)
        self._summarise()

    def show_tuning(self, text: str) -> None:
        self.tuning.setText(text)
        self.tuning.setVisible(bool(text))

    def stop_ticking(self) -> None:
        self._timer.stop()

    def _say(self, remark: str) -> None:
        self.remark.setText(remark)
        self._remark_timer.start()

    def _labelled_files(self) -> Array:
        table = self._controller.table
        return np.flatnonzero(table.listed & (table.decision != UNDECIDED))

    def _notice_gone(self) -> None:
        table, project = self._controller.table, self._controller.project
        left = self._labelled[~table.listed[self._labelled]].tolist()
        if gone := sum(not project.file_of(key).present for key in left):
            self._say(f"{counted(gone, 'labelled file')} changed or went. The labels are kept.")
        self._labelled = self._labelled_files()

    def _stop_or_resume(self) -> None:
        session = self._controller.session
        if session.reading.state.is_paused:
            session.reading.resume()
        elif session.reading.progress():
            session.reading.pause()
        else:
            session.finding.pause(not session.finding.is_paused)
        self._tick()

    def _summarise(self) -> None:
        controller, table = self._controller, self._controller.table
        statuses = {"yours": YOURS, "suggested": SUGGESTED, "unsure": (Status.UNKNOWN,)}
        counts = {n: np.count_nonzero(table.listed & table.has(*e)) for n, e in statuses.items()}
        parts = (f"{count:,} {name}" for name, count in counts.items() if count)
        self._summary = " · ".join([counted(int(np.count_nonzero(table.listed)), "image"), *parts])
        if not controller.project.shown_folders():
            self._summary = counted(int(controller.table.example_counts().sum()), "example")
        passed = sum(
            scan.passed_over.total() for scan in controller.session.folders.skipped.values()
        )
        closed = sum(len(scan.closed) for scan in controller.session.folders.skipped.values())
        away = len(controller.session.folders.missing)
        problems = {
            "unreadable": np.count_nonzero(
                table.has(Status.UNREADABLE) & (table.listed | (table.decision != UNDECIDED))
            )
            + closed,
            "other file" if passed == 1 else "other files": passed,
            "in the cloud": sum(
                scan.placeholders for scan in controller.session.folders.skipped.values()
            ),
            "blank": len(controller.session.reading.blank),
            "folder away" if away == 1 else "folders away": away,
        }
        self.problems.setText(" · ".join(f"{n:,} {what}" for what, n in problems.items() if n))
        self.problems.setVisible(any(problems.values()))
        changed = len(controller.session.folders.set_aside)
        self.set_aside.setText(f"{counted(changed, 'label')} set aside")
        self.set_aside.setVisible(bool(changed))
        self._tick()

    def _tick(self) -> None:
        session = self._controller.session
        progress, reading = session.reading.progress(), session.reading.state
        is_coming = session.learning.may_improve or session.reading.tower.is_preparing
        is_improving = session.reading.is_improving or (self._was_improving and is_coming)
        if reading.failure:
            progress, text = None, "Stopped"
        elif reading.is_paused:
            text = f"Stopped, with {counted(reading.remaining, 'image')} to read"
        else:
            text = described(progress, reading.rate) if progress else self._summary
        is_paused = reading.is_paused
        if not (progress or reading.failure) and (progress := session.finding.progress):
            is_paused, counts = (
                session.finding.is_paused,
                f"{progress.done:,} of {progress.total:,}",
            )
            text = f"{progress.activity}: {counts}" if progress.total else f"{progress.activity}…"
            text = "Stopped. Only the pictures in view are searched" if is_paused else text
        if session.reading.is_improving and not (reading.failure or reading.preparing):
            text = f"{'Improving the answers' if reading.is_new_model else 'Quick answers'}: {text}"
        elif reading.is_new_model and not session.reading.is_improving:
            text = f"New model: {text}"
        elif self._was_improving and not is_improving:
            self._say("Finished: every answer is final")
        self._was_improving = is_improving
        self.text.setText(text)
        self.bar.setVisible(bool(progress) and not is_paused)
        if progress:
            self.bar.setRange(0, 1000 if progress.total else 0)
            self.bar.setValue(1000 * progress.done // max(1, progress.total))
        self.stop.setText("Resume" if is_paused else "Cancel")
        self.stop.setVisible(bool(progress) or is_paused)
