"""Playing and scrubbing a clip, over its probabilities."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from PySide6.QtCore import QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from fsl_desktop.engine.jobs.workers import Job
from fsl_desktop.engine.learning.fit import Fit
from fsl_desktop.engine.vectors.vectors import Vectors
from fsl_desktop.errors import UnreadableImage
from fsl_desktop.gui.browser.finder import ClassFinder
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.state.pictures import to_qimage
from fsl_desktop.gui.widgets import theme
from fsl_desktop.media.decode import reduced_jpeg
from fsl_desktop.media.video.clip import Clip
from fsl_desktop.project import edits
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Origin
from fsl_desktop.project.sources import COPY_SIZE
from fsl_desktop.support.arrays import ids
from fsl_desktop.support.formatting import clock

_TICK_MS = 50
_SHOWN_SIDE = 1280


class TimeLine(QWidget):
    scrubbed = Signal(float)

    def __init__(self, project: Project) -> None:
        super().__init__()
        self._project = project
        self.classes, self.shares = ids(), np.zeros((0, 0))  # a row for each sampled frame
        self.starts = np.zeros(0)  # of those frames, from 0 to 1
        self.position = 0.0
        self.setFixedHeight(28)
        self.setAccessibleName("Time line")
        self.setToolTip("The probabilities through the clip. Drag to scrub")

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, height = theme.colours(), self.height()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(colours.line))
            edges = pairwise(self.width() * np.r_[self.starts, 1])
            for (left, right), shares in zip(edges, self.shares, strict=False):
                top = float(height)
                for label, share in zip(
                    self.classes.tolist(), shares / max(1, shares.sum()), strict=True
                ):
                    if (each := self._project.classes.get(label)) and not each.is_background:
                        top -= share * height
                        painter.fillRect(
                            QRectF(left, top, right - left + 0.5, share * height),
                            QColor(each.colour),
                        )
            painter.fillRect(
                QRectF(self.position * (self.width() - 2), 0, 2, height), QColor(colours.text)
            )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.scrubbed.emit(min(max(event.position().x() / self.width(), 0), 1))


class Player(QWidget):
    """It shows itself for a clip, and starts at the deciding frame."""

    showed = Signal(QImage)

    def __init__(self, controller: ProjectController) -> None:
        super().__init__()
        self._controller, self._worker = controller, controller.session.worker("clip", awaited=True)
        self._item: int | None = None
        self._open: tuple[Path, Clip] | None = None  # the worker's own
        self.time = self._seconds = self._ticked = 0.0
        self._decoded: float | None = None
        self.line, self.clock = TimeLine(controller.project), theme.label(role="muted")
        self.play = theme.button("Play", self._play)
        self.teach = theme.button("Teach frame…", self._teach)
        self.teach.setToolTip("Make this frame an example of a class")
        for button in (self.play, self.teach):
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setLayout(
            theme.column(self.line, theme.row(self.play, self.clock, None, self.teach), spacing=3)
        )
        self._is_playing = self._is_moved = False
        self._timer = QTimer(self, interval=_TICK_MS)
        self._timer.timeout.connect(self._tick)
        self.line.scrubbed.connect(self._scrub)
        self.hide()

    def show_clip(self, item: int | None, fit: Fit | None, vectors: Vectors) -> None:
        # The frames that a project keeps of a clip have no times, and no file to play.
        frames = (
            vectors.clips.get(item)
            if item and item in vectors and vectors.has_fingerprint[item]
            else None
        )
        self.setVisible(frames is not None)
        if item != self._item or frames is None:
            self._worker.cancel("frame")
            self._set_playing(False)
            self._timer.stop()
            if self._open:  # Windows cannot move a file that is open
                self._worker.submit("close", lambda _: setattr(self, "_open", None))
        if not (item and frames):
            self._item = None
            return
        self._seconds = float(frames.times[-1] + np.diff(frames.times).min(initial=1))
        self.line.starts = frames.times / self._seconds
        self._is_moved &= item == self._item
        if not self._is_moved:
            moment = float(self._controller.table.moment[item])
            self.time = self._decoded = 0 if math.isnan(moment) else moment
        self._item = item
        self.line.classes = fit.classes if fit else ids()
        self.line.shares = np.zeros((0, 0))
        if fit:
            scores, _ = fit.of_parts(vectors, np.full(len(frames.rows), item), frames.rows)
            self.line.shares = scores.probabilities
        self._show_time()

    def is_moved(self, item: int | None) -> bool:
        """Whether the user has left this clip's deciding frame."""
        return self._is_moved and item == self._item

    def show_again(self) -> None:
        self._decoded = None

    def _set_playing(self, is_playing: bool) -> None:
        self._is_playing, self._ticked = is_playing, time.monotonic()
        self.play.setText("Pause" if is_playing else "Play")

    def _play(self) -> None:
        self.time = 0 if self.time >= self._seconds else self.time
        self._set_playing(not self._is_playing)
        self._timer.start()

    def _scrub(self, share: float) -> None:
        self.time = share * self._seconds
        self._timer.start()
        self._show_time()

    def _tick(self) -> None:
        if self._is_playing:
            self.time = min(self.time + time.monotonic() - self._ticked, self._seconds)
            self._set_playing(self.time < self._seconds and self.isVisible())
            self._show_time()
        if self._decoded != self.time and not self._worker.busy("frame"):
            self._decoded, self._is_moved = self.time, True
            self._with_frame("frame", _SHOWN_SIDE, to_qimage, self.showed.emit)

    def _show_time(self) -> None:
        self.clock.setText(clock(self.time))
        self.line.position = self.time / max(self._seconds, 0.01)
        self.line.update()

    def _with_frame(
        self, job: str, side: int, make: Callable[[Image.Image], Any], done: Callable[[Any], object]
    ) -> None:
        project, moment = self._controller.project, self.time
        if not (self._item and (path := project.path_of(project.file_of(self._item)))):
            return

        def work(_job: Job) -> Any:
            with suppress(UnreadableImage):
                if not (self._open and self._open[0] == path):
                    self._open = path, Clip(path)
                if frame := self._open[1].frame_at(moment):
                    (picture := frame.upright()).thumbnail((side, side))
                    return make(picture)
            return None

        def finish(made: Any) -> None:
            if made:
                done(made)

        self._worker.submit(job, work, finish)

    def _teach(self) -> None:
        controller, project = self._controller, self._controller.project
        self._set_playing(False)
        region = project.region_of(project.file_of(self._item or 0))

        def encoded(frame: Image.Image) -> bytes:
            return reduced_jpeg(frame.crop(region.box(*frame.size)), COPY_SIZE, 92)

        def add(name: str, picture: bytes) -> None:
            if controller.edit(
                lambda: edits.add_examples(project, {name: [picture]}, Origin.CORRECTED)
            ):
                controller.said.emit(f"Added the frame to “{name}”")

        ClassFinder(
            project,
            self,
            "",
            lambda name: self._with_frame("teach", _SHOWN_SIDE, encoded, partial(add, name)),
        )
