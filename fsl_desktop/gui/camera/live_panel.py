"""The right of the window while the camera is open: record buttons and live bars."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QPushButton, QScrollArea, QSizePolicy, QWidget

from fsl_desktop.engine.live.answers import LiveAnswer
from fsl_desktop.gui import preferences
from fsl_desktop.gui.camera.recorder import COUNTDOWN, TAKE
from fsl_desktop.gui.inspector.bars import Bars
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import theme
from fsl_desktop.project import edits

NOTHING = "Nothing"
_SMOOTHING_STEP = 0.05  # seconds
_IN_ORDER = 9  # up to this many classes keep their places; more are ranked
_RANKED = 5


class LivePanel(QWidget):
    pressed = Signal(int)
    released = Signal(int)

    def __init__(self, controller: ProjectController) -> None:
        super().__init__()
        self._controller = controller
        self.bars = Bars(controller.project)
        self.bars.setToolTip("")
        self.bars.unsetCursor()
        self.smoothing = theme.slider("Smoothing", 20)
        self.smoothing.setValue(preferences.recall("smoothing", 4))
        self.smoothing.valueChanged.connect(partial(preferences.remember, "smoothing"))
        self.hands_free = QCheckBox("Hands free")
        self.hands_free.setToolTip(
            f"One press counts down {COUNTDOWN:.0f} seconds, then records for {TAKE:.0f}"
        )
        self.nothing = theme.button("+ “Nothing”: an empty scene", self._add_nothing)
        self.buttons: dict[int, QPushButton] = {}
        self._list = theme.column(spacing=4)
        self._waiting = theme.label(
            "Record a class or two, and their bars appear here.", "muted", wrap=True
        )
        for control in (self.smoothing, self.hands_free, self.nothing):
            control.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        inner = QWidget()
        heading = theme.row(theme.label("Hold to record", "heading"), None, self.hands_free)
        smoothing = theme.row(theme.label("Smoothing", "muted"), self.smoothing)
        inner.setLayout(theme.column(self._list, self.nothing, None))
        scroll = QScrollArea(widgetResizable=True)
        scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroll.setWidget(inner)
        # Only the buttons scroll, so that the bars stay in sight among many classes.
        self.counts = theme.label(wrap=True)
        live = (theme.label("Live", "heading"), self._waiting, self.bars, self.counts, smoothing)
        self.setLayout(theme.column(heading, scroll, *live, margins=(10, 8)))
        self._classes: object = None
        controller.edited.connect(self._list_classes)

    @property
    def smoothing_seconds(self) -> float:
        return self.smoothing.value() * _SMOOTHING_STEP

    def show_answer(self, answer: LiveAnswer | None, unknown: bool) -> None:
        self._waiting.setVisible(answer is None)
        if answer and len(answer.classes) > _IN_ORDER:
            best = np.argsort(-answer.probabilities)[:_RANKED]
            self.bars.show_shares(answer.classes[best], answer.probabilities[best], unknown)
        elif answer:
            self.bars.show_shares(answer.classes, answer.probabilities, unknown, ranked=False)
        else:
            self.bars.show_shares(np.zeros(0, int), np.zeros(0))

    def _add_nothing(self) -> None:
        project = self._controller.project
        if (
            self._controller.edit(lambda: edits.add_examples(project, {NOTHING: []}))
            and not project.background
        ):
            self._controller.edit(lambda: edits.name_background(project, NOTHING))

    def showEvent(self, event: QShowEvent) -> None:
        self._list_classes()

    def _list_classes(self) -> None:
        classes = sorted(self._controller.project.classes.items())
        if classes == self._classes or not self.isVisible():
            return
        self._classes = classes
        for button in self.buttons.values():
            self._list.removeWidget(button)
            button.deleteLater()
        self.buttons = {}
        for number, (label, each) in enumerate(classes, 1):
            key = f"{number}   " if number <= 9 else ""
            name = self.fontMetrics().elidedText(
                each.name, Qt.TextElideMode.ElideMiddle, self.width() - 105
            )
            button = self.buttons[label] = QPushButton(
                theme.swatch(each.colour), theme.literal(key + name)
            )
            button.setToolTip(theme.tip(each.name))
            button.setStyleSheet("text-align: left")
            button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            button.pressed.connect(partial(self.pressed.emit, label))
            button.released.connect(partial(self.released.emit, label))
            self._list.addWidget(button)
        project = self._controller.project
        self.nothing.setVisible(not (project.background or project.class_named(NOTHING)))
