"""Recording examples from the camera: by holding, by one tap, or hands free after a countdown."""

import math
import time
from dataclasses import dataclass

from fsl_desktop.engine.live.answers import Burst
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.media.camera import Frame
from fsl_desktop.project import edits, settings
from fsl_desktop.project.records import Origin
from fsl_desktop.support.formatting import counted

COUNTDOWN = 3.0
TAKE = 3.0
_TAP = 0.25  # seconds; a shorter press corrects the frame that was showing
_BOUNCE = 0.1  # X11 repeats a held key as releases and presses, which Qt does not always mark


@dataclass
class _Take:
    label: int
    burst: Burst
    starts: float
    ends: float
    held: bool = False  # begun by holding, and not by the countdown


class Recorder:
    def __init__(self, controller: ProjectController) -> None:
        self._controller = controller
        self._take: _Take | None = None

    def press(self, label: int, showing: Frame | None, hands_free: bool) -> None:
        if showing is None:
            self._controller.said.emit("There is no picture to record")
        elif self._take and self._take.held and self._take.label == label:
            self._take.ends = math.inf
        elif self._take is None or self._take.held:
            self.finish()
            burst, now = Burst(settings.camera_region(self._controller.project)), time.monotonic()
            if hands_free:
                self._take = _Take(label, burst, now + COUNTDOWN, now + COUNTDOWN + TAKE)
            else:
                self._take = _Take(label, burst, now, math.inf, held=True)
                burst.offer(showing)

    def release(self, label: int) -> None:
        if self._take and (self._take.label, self._take.ends) == (label, math.inf):
            self._take.ends = time.monotonic() + _BOUNCE

    def step(self, showing: Frame | None) -> None:
        take, now = self._take, time.monotonic()
        if take and showing and take.starts + _TAP <= now < take.ends - _BOUNCE:
            take.burst.offer(showing)
        if take and now >= take.ends:
            self.finish()

    @property
    def state(self) -> tuple[str, str] | None:
        """What to write over the picture, and in which colour."""
        take = self._take
        if not (take and (each := self._controller.project.classes.get(take.label))):
            return None
        if (wait := take.starts - time.monotonic()) > 0:
            return f"{math.ceil(wait)}…  {each.name}", each.colour
        return f"● {each.name}: {len(take.burst.pictures)}", each.colour

    def finish(self) -> None:
        """Keep whatever has been recorded, as one step of undo."""
        take, self._take, controller = self._take, None, self._controller
        if not (take and take.burst.pictures and take.label in controller.project.classes):
            return
        name, pictures = controller.project.classes[take.label].name, take.burst.pictures
        tapped = take.ends < take.starts + _TAP + _BOUNCE
        origin, burst = Origin.CORRECTED if tapped else Origin.RECORDED, time.time_ns()
        if controller.edit(
            lambda: edits.add_examples(controller.project, {name: pictures}, origin, burst)
        ):
            controller.said.emit(f"Added {counted(len(pictures), 'example')} to “{name}”")
