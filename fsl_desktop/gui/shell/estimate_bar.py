"""The one place that says how right the answers are, and what to do next."""

import time
from contextlib import suppress
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPointF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QToolButton, QWidget

from fsl_desktop.engine.output import standing
from fsl_desktop.engine.output.standing import Step
from fsl_desktop.errors import FslError
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import theme
from fsl_desktop.support.formatting import percent

_EVERY = 0.4  # seconds
_TIP = (
    "This is the model's own estimate for the {answers:,} answers that you have not reviewed. "
    "Unknown images do not count. For a guarantee, use Accept with a spot check.\n"
    "The line shows how the estimate has changed as you added examples."
)
_ROUGH = "\nSome classes have under three examples, so the truth may be much lower."
_ADVICE = {
    Step.ADD_FOLDER: "Add a folder",
    Step.TEACH: "Add a class",
    Step.CHECK_NEXT: "Go on checking",
    Step.SEE_UNKNOWN: "See the unknown",
    Step.SEE_MISTAKES: "See the mistakes",
    Step.SPOT_CHECK: "Spot check and finish",
    Step.ANSWER_SPOT_CHECK: "Answer the spot check",
    Step.HAND_OVER: "Hand over",
}


class Course(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.points: list[tuple[int, float]] = []
        self.setFixedSize(56, 22)

    def paintEvent(self, event: QPaintEvent) -> None:
        if len(self.points) < 2:
            return
        counts, values = np.array(self.points).T
        lowest = min(values.min(), 0.8)
        across = 3 + 50 * (counts - counts[0]) / max(1, np.ptp(counts))
        down = 3 + 16 * (1 - values) / (1 - lowest)
        line = [QPointF(x, y) for x, y in zip(across.tolist(), down.tolist(), strict=True)]
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(theme.colours().accent), 1.6))
            painter.drawPolyline(line)
            painter.drawEllipse(line[-1], 1.2, 1.2)


class EstimateBar(QWidget):
    details_asked = Signal()
    step_asked = Signal(object, object)  # a Step, and its class or None

    def __init__(self, controller: ProjectController) -> None:
        super().__init__()
        self._controller = controller
        self.course, self.text = Course(), QToolButton()
        self.advice = theme.button("", lambda: self.step_asked.emit(*self.step), "primary")
        self.step: tuple[Step, int | None] = (Step.TEACH, None)
        for button in (self.text, self.advice):
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setLayout(theme.row(None, self.course, self.text, self.advice, spacing=4))
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self._wordings: tuple[str, ...] = ()  # from the longest
        self._shown: object = None
        self._due = 0.0
        self.text.clicked.connect(self.details_asked)
        controller.pumped.connect(self._watch)
        self._show()

    def _watch(self) -> None:
        session = self._controller.session
        state = (
            replace(session.versions),
            session.learning.checked_fit,
            session.learning.is_current,
            session.reading.is_done,
        )
        if state != self._shown and session.learning.is_current and time.monotonic() > self._due:
            self._shown, self._due = state, time.monotonic() + _EVERY
            self._show()

    def _show(self) -> None:
        session, project = self._controller.session, self._controller.project
        found = standing.estimate_of(session)
        if found:
            share = f"{percent(found.value)} of {found.answers:,} right"
            word, span = ("Perhaps", "rough") if found.is_rough else ("About", found.interval)
            self._wordings = (
                f"{word} {share} ({span})",
                f"{word} {percent(found.value)} right ({span})",
                f"{word} {percent(found.value)}",
            )
            tip = (
                f"{self._wordings[0]}.\n"
                + _TIP.format(answers=found.answers)
                + _ROUGH * found.is_rough
            )
            self.text.setToolTip(theme.tip(tip))
            if session.reading.is_done and not session.reading.is_improving:
                with suppress(FslError):  # the project may be read-only
                    standing.note_course(session, found)
        self.course.points = standing.course(project) if found else []
        self.course.update()
        self.text.setVisible(bool(found))
        self.step = step, label = standing.next_step(session, found)
        name = (
            self.fontMetrics().elidedText(
                project.classes[label].name, Qt.TextElideMode.ElideRight, 80
            )
            if label
            else ""
        )
        self.advice.setText(theme.literal(f"Next: {_ADVICE.get(step, f'Examples of “{name}”')}"))

        self._fit()

    def sizeHint(self) -> QSize:
        """Small, since a tool bar hides a widget that does not fit."""
        return QSize(0, self.advice.sizeHint().height())

    minimumSizeHint = sizeHint

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        room = self.width() - self.advice.sizeHint().width() - self.course.width() - 10
        for wording in self._wordings:
            self.text.setText(wording)
            if self.text.sizeHint().width() <= room:
                break
