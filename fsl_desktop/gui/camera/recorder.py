"""Recording examples from the camera: by holding, by one tap, or hands free after a countdown."""

import math
import time
from dataclasses import dataclass

from fsl_desktop.engine.live.answers import Take
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.media.video.camera import Frame
from fsl_desktop.project import edits, settings
from fsl_desktop.project.records import Origin
from fsl_desktop.support.formatting import counted

COUNTDOWN = 3.0
TAKE = 3.0
_TAP = 0.25  # seconds; a shorter press corrects the frame that was showing
_BOUNCE = 0.1  # X11 repeats a held key as releases and presses, which Qt does not always mark


@dataclass
class _Recording:
    label: int
    take: Take
    starts: float
    ends: float
    held: bool = False  # begun by holding, and not by the countdown


class Recorder:
    def __init__(self, controller: ProjectController) -> None:
        self._controller = controller
        self._recording: _Recording | None = None

    def press(self, label: int, showing: Frame | None, hands_free: bool) -> None:
        if showing is None:
            self._controller.said.emit("There is no picture to record")
        elif self._recording and self._recording.held and self._recording.label == label:
            self._recording.ends = math.inf
        elif self._recording is None or self._recording.held:
            self.finish()
            take, now = Take(settings.camera_region(self._controller.project)), time.monotonic()
            if hands_free:
                self._recording = _Recording(label, take, now + COUNTDOWN, now + COUNTDOWN + TAKE)
            else:
                self._recording = _Recording(label, take, now, math.inf, held=True)
                take.offer(showing)

    def release(self, label: int) -> None:
        if self._recording and (self._recording.label, self._recording.ends) == (label, math.inf):
            self._recording.ends = time.monotonic() + _BOUNCE

    def step(self, showing: Frame | None) -> None:
        recording, now = self._recording, time.monotonic()
        if recording and showing and recording.starts + _TAP <= now < recording.ends - _BOUNCE:
            recording.take.offer(showing)
        if recording and now >= recording.ends:
            self.finish()

    @property
    def state(self) -> tuple[str, str] | None:
        """What to write over the picture, and in which colour."""
        recording = self._recording
        if not (recording and (each := self._controller.project.classes.get(recording.label))):
            return None
        if (wait := recording.starts - time.monotonic()) > 0:
            return f"{math.ceil(wait)}…  {each.name}", each.colour
        return f"● {each.name}: {len(recording.take.pictures)}", each.colour

    def finish(self) -> None:
        """Keep whatever has been recorded, as one step of undo."""
        recording, self._recording, controller = self._recording, None, self._controller
        if not (
            recording and recording.take.pictures and recording.label in controller.project.classes
        ):
            return
        name, pictures = controller.project.classes[recording.label].name, recording.take.pictures
        tapped = recording.ends < recording.starts + _TAP + _BOUNCE
        origin, number = Origin.CORRECTED if tapped else Origin.RECORDED, time.time_ns()
        if controller.edit(
            lambda: edits.add_examples(controller.project, {name: pictures}, origin, number)
        ):
            controller.said.emit(f"Added {counted(len(pictures), 'example')} to “{name}”")
