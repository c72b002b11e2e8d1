"""The camera's view. The camera is on only while this is open."""

import time
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QFocusEvent, QHideEvent, QImage, QKeyEvent
from PySide6.QtWidgets import QCheckBox, QWidget

from fsl_desktop.engine.live.answers import LiveAnswer, LiveClassifier, LiveModel, sharing_cores
from fsl_desktop.gui import preferences
from fsl_desktop.gui.browser.tiles import counts_in_words
from fsl_desktop.gui.camera.live_boxes import LiveBoxes
from fsl_desktop.gui.camera.live_panel import LivePanel
from fsl_desktop.gui.camera.picture import CameraPicture
from fsl_desktop.gui.camera.presentation import Presentation
from fsl_desktop.gui.camera.recorder import Recorder
from fsl_desktop.gui.camera.sources import SourceCombo
from fsl_desktop.gui.inspector.plot import Plot
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.state.performer import Performer
from fsl_desktop.gui.state.pictures import to_qimage
from fsl_desktop.gui.widgets import number_keys, theme
from fsl_desktop.gui.widgets.banner import Banner
from fsl_desktop.media.framing import WHOLE, Region
from fsl_desktop.media.video import camera
from fsl_desktop.media.video.camera import Capture, Frame
from fsl_desktop.methods.novelty import likeness
from fsl_desktop.project import settings
from fsl_desktop.support.formatting import percent

_TICK_MS = 5
_PATIENCE = 4.0  # seconds without a frame before saying so


class CameraView(QWidget):
    closed = Signal()
    answered = Signal(object)  # each LiveAnswer, as it reaches the bars

    def __init__(self, controller: ProjectController, plot: Plot) -> None:
        super().__init__()
        self._controller, self._plot = controller, plot
        self.capture: Capture | None = None
        self._live: tuple[LiveClassifier, ...] = ()  # by the project's model, and by a quick one
        self.frame: Frame | None = None
        self.answer: LiveAnswer | None = None  # smoothed
        self._raw: LiveAnswer | None = None
        self._acted_on: LiveAnswer | None = None
        self._heard_at = 0.0
        self._advice = ""
        self._presented: object = None
        self.recorder, self.panel = Recorder(controller), LivePanel(controller)
        self.sources, self.picture, self.hint = SourceCombo(), CameraPicture(), Banner("hint")
        self.mirror, self.pause = QCheckBox("Mirror"), QCheckBox("Pause")
        self.mirror.setToolTip("Changes only what you see, not what the model does")
        self.pause.setToolTip("Space")
        self.performer, self.boxes = Performer(controller), LiveBoxes(controller)
        self.presentation = Presentation(controller, self.picture, self.panel.bars, self.performer)
        self._whole = theme.button("Whole picture", partial(self._set_region, WHOLE))
        controls = (
            self.sources,
            self.mirror,
            self.pause,
            self._whole,
            theme.button("Present", self.presentation.start),
            theme.button("Close camera", self.closed.emit),
        )
        for control in controls:
            control.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setLayout(
            theme.column(
                theme.row(*controls, margins=(8, 6), spacing=12), self.picture, self.hint, spacing=0
            )
        )
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Camera")
        self._timer = QTimer(self, interval=_TICK_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        self.sources.chosen.connect(self.start)
        self.mirror.toggled.connect(self.picture.set_mirrored)
        self.pause.toggled.connect(self._pause)
        self.picture.dragged.connect(self._set_region)
        self.panel.pressed.connect(self._press)
        self.panel.released.connect(self.recorder.release)
        controller.edited.connect(self._edited)
        self._edited()

    def start(self, source: str = "") -> None:
        """With no source, the camera used last, or else the first that is found."""
        self.stop()
        self._advise()
        self.performer.prepare()
        self._heard_at = time.monotonic()
        self.sources.show_source(source)
        self._timer.start()
        self.setFocus()
        if source:
            self._open(source)
        self._controller.background.submit("cameras", lambda _: camera.cameras(), self._listed)

    def _listed(self, cameras: dict[str, str]) -> None:
        self.sources.cameras = cameras
        if cameras and not self.capture:
            last = preferences.recall("camera", "")
            self._open(last if last in cameras else next(iter(cameras)))
        self.sources.show_source(self.capture.source if self.capture else "")

    def _open(self, source: str) -> None:
        if source.isdecimal():
            preferences.remember("camera", source)
        self.mirror.setChecked(source.isdecimal())
        self.pause.setChecked(False)
        self.capture = Capture(source)
        self._live = tuple(LiveClassifier(self.capture, is_urgent) for is_urgent in (False, True))

    def stop(self) -> None:
        self._timer.stop()
        self._controller.background.cancel("cameras")
        self.recorder.finish()
        self.performer.stop()
        self.boxes.stop()
        for worker in (self.capture, *self._live):
            if worker:
                worker.close()
        self._controller.session.learning.drop_quick_model()
        self.capture = self.frame = self.answer = self._raw = None
        self._live = ()
        self.picture.show_image(None)
        self.panel.show_answer(None, False)
        self._plot.show_live(None)

    def _pause(self, paused: bool) -> None:
        self._heard_at = time.monotonic()
        if self.capture:
            self.capture.pause(paused)

    def _set_region(self, region: Region) -> None:
        self._controller.edit(lambda: settings.choose_camera_region(region))

    def _edited(self) -> None:
        project = self._controller.project
        self.picture.set_region(settings.camera_region(project))
        self._whole.setEnabled(self.picture.region != WHOLE)
        if self._timer.isActive():
            self.performer.prepare()
            self._advise()

    def _advise(self) -> None:
        counts = self._controller.session.subjects.example_counts()
        if self._controller.counts_objects:
            self._advice = "The boxes follow a moment behind. Correct them on still pictures."
        elif len(takes := counts[counts > 0]) < max(2, len(self._controller.classes)):
            self._advice = (
                "Show an example, and hold its class's number or button. Move it about a little."
            )
        elif takes.min() < 2:
            self._advice = (
                "Record each class again, in another place or light. One take cannot show accuracy."
            )
        else:
            self._advice = (
                "When it is wrong, tap the right number. A class's ⋯ menu has its actions."
            )

    def _press(self, label: int) -> None:
        self.recorder.press(label, self.frame, self.panel.hands_free.isChecked())

    def _tick(self) -> None:
        if self.capture and (newest := self.capture.latest) and newest is not self.frame:
            self.frame, self._heard_at = newest, time.monotonic()
            height, width = newest.pixels.shape[:2]
            image = QImage(
                newest.pixels.data, width, height, 3 * width, QImage.Format.Format_RGB888
            )
            # Qt scales this format twice as fast.
            self.picture.show_image(image.convertToFormat(QImage.Format.Format_RGB32))
        self.recorder.step(self.frame)
        if self._live:
            self._classify(*self._live)
        self.boxes.step(self.frame, self.picture.region)
        self.picture.show_boxes(self._controller.project, self.boxes.objects)
        self._describe()

    def _classify(self, own: LiveClassifier, quick: LiveClassifier) -> None:
        """The bars may show a quick answer, but only the project's own model sets off actions."""
        session = self._controller.session
        if failure := own.failure or quick.failure:  # shown, and retried, as any of the model is
            session.reading.model_failed(failure)
            own.failure = quick.failure = None
        model, best = self._own_model(), own.latest
        faster = session.learning.quick_model if model else None  # asking for it starts it
        own.model, quick.model = sharing_cores(model, faster, best)
        if (newest := quick.latest or best) is not self._raw:
            self._show_answer(newest)
        if best and best is not self._acted_on and not self.recorder.state:
            self.performer.see(best)
        self._acted_on = best

    def _own_model(self) -> LiveModel | None:
        session = self._controller.session
        model, heat = session.learning.model, self._controller.heat
        if not (model and model.embedder.encoder.batch) or session.reading.state.failure:
            return None
        heat_model = session.learning.heat_model if heat.is_shown and not heat.problem else None
        return LiveModel(
            replace(model, tower=None) if session.reading.tower.is_preparing else model,
            self.picture.region,
            self._plot.plotting.layout,
            heat_model if heat_model and heat_model.fit.classifier.has_heat_maps else None,
        )

    def _show_answer(self, newest: LiveAnswer | None) -> None:
        self._raw, overlay = newest, newest and newest.overlay
        self.picture.overlay = to_qimage(overlay) if overlay else QImage()
        self.answer = newest and newest.smoothed(self.answer, self.panel.smoothing_seconds)
        self.panel.show_answer(self.answer, self._unknown)
        self._plot.show_live(newest.position if newest else None)
        if newest:
            self.answered.emit(newest)

    @property
    def _unknown(self) -> bool:
        return (
            self.answer is not None
            and self.answer.novelty > self._controller.session.learning.novelty_limit
        )

    def _verdict(self) -> tuple[str, str]:
        answer, classes = self.answer, self._controller.project.classes
        if not answer and self.boxes.objects:
            return counts_in_words(self._controller, self.boxes.objects), ""
        if not (answer and classes.keys() >= answer.labels.keys()):
            return "", ""
        if self._unknown:
            return "Unsure", ""
        shares = [(classes[key].name, percent(share)) for key, share in answer.labels.items()]
        if not answer.training_set.has_probabilities:
            shares = [(shares[0][0], f"{percent(float(likeness(np.array(answer.novelty))))} alike")]
        text = ",  ".join(f"{name}  {share}" for name, share in shares)
        return text, classes[answer.label].colour

    def _trouble(self) -> str:
        capture = self.capture
        if capture is None:
            looking = self._controller.background.busy("cameras")
            return (
                "" if looking else "No camera was found. Plug one in, or choose a video file above."
            )
        if capture.ended:
            return capture.failure or "The video has ended."
        if self.pause.isChecked() or time.monotonic() < self._heard_at + _PATIENCE:
            return ""
        return (
            "No pictures are coming."
            if self.frame
            else "Still opening. Some cameras take 20 seconds."
        )

    def _describe(self) -> None:
        capture, picture, trouble = self.capture, self.picture, self._trouble()
        on = capture is not None and not capture.ended
        badge = "● Camera on" if on and capture and not capture.recorded else ""
        shown = (self.recorder.state or self._verdict(), badge, trouble or "Opening…")
        if shown != (picture.verdict, picture.badge, picture.message):
            picture.verdict, picture.badge, picture.message = shown
            picture.update()
        self._show_actions()
        if self.performer.forbidden and not trouble:
            targets = ", ".join(target[:60] for _, target in self.performer.forbidden)
            if self.hint.message.text() != (
                asked := f"This project's actions would send to, or save in: {targets}."
            ):
                self.hint.say(asked, ("Allow on this computer", self.performer.allow_all))
        elif self.hint.message.text() != (trouble or self._advice):
            again = (
                "Play again" if capture and capture.ended and not capture.failure else "Try again"
            )
            self.hint.say(trouble or self._advice, *[(again, self._again)] * bool(trouble))

    def _show_actions(self) -> None:
        picture, performer = self.picture, self.performer
        if (
            picture.words != performer.words
            or picture.shown.cacheKey() != performer.picture.cacheKey()
        ):
            picture.words, picture.shown = performer.words, performer.picture
            picture.update()
        self.panel.counts.setText(" · ".join(f"{e.name} × {n:,}" for e, n in performer.tallies))
        if self.presentation.isVisible() and self._presented != (
            state := (id(self.frame), id(self.answer), picture.message)
        ):
            self._presented = state
            self.presentation.update()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self.presentation.close()

    def _again(self) -> None:
        self.start(self.capture.source if self.capture else "")

    def _class_of(self, event: QKeyEvent) -> int | None:
        place, classes = (number_keys.number_of(event) or 0) - 1, self._controller.classes
        return (
            classes[place]
            if 0 <= place < min(9, len(classes)) and not event.isAutoRepeat()
            else None
        )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if label := self._class_of(event):
            self._press(label)
        elif event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self.pause.toggle()
        elif event.key() == Qt.Key.Key_F11:
            self.presentation.start()
        elif event.key() == Qt.Key.Key_Escape:
            self.closed.emit()
        else:
            event.ignore()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if label := self._class_of(event):
            self.recorder.release(label)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        for label in self._controller.classes:  # the key's release will go elsewhere
            self.recorder.release(label)
