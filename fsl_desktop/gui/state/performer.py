"""Doing each class's actions when its event fires."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from PySide6.QtGui import QImage

from fsl_desktop.engine.jobs.workers import Job
from fsl_desktop.engine.live.answers import LiveAnswer
from fsl_desktop.engine.live.events import Event, EventDetector
from fsl_desktop.engine.live.receivers import Message, Receiver
from fsl_desktop.errors import FslError
from fsl_desktop.gui import preferences
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.state.pictures import to_qimage
from fsl_desktop.media import sound
from fsl_desktop.media.decode import decode
from fsl_desktop.media.sound import Speaker
from fsl_desktop.project import actions
from fsl_desktop.project.actions import BUILT_IN_SOUNDS, Actions, EventRule
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import LabelClass

_SHOWN_SIDE = 1600


def _permit(project: Project, kind: str, target: str) -> str:
    return hashlib.sha256(ascii((project.setting("id"), kind, target)).encode()).hexdigest()[:24]


def allow(project: Project, outward: Iterable[tuple[str, str]]) -> None:
    """On this computer, and for these very targets. A project's file cannot grant it."""
    permits = {
        *preferences.recall("allowed actions", "").split(),
        *(_permit(project, *e) for e in outward),
    }
    preferences.remember("allowed actions", " ".join(sorted(permits)))


class Performer:
    """For the GUI thread, while the camera is open."""

    def __init__(self, controller: ProjectController) -> None:
        self._controller, self._worker = controller, controller.session.worker("actions")
        self._detector, self._speaker = EventDetector(), Speaker()
        self._actions: dict[int, Actions] = {}
        self._rule = EventRule()
        self._receivers: dict[tuple[str, str], Receiver] = {}
        self._reported: set[str] = set()
        self.counts: Counter[int] = Counter()
        self.forbidden: list[tuple[str, str]] = []  # kinds and targets that are not allowed yet
        self.words, self.picture = "", QImage()  # of the event that holds
        self._showing = 0  # its class

    @property
    def tallies(self) -> list[tuple[LabelClass, int]]:
        classes = sorted(self._controller.project.classes.items())
        return [
            (each, self.counts[key])
            for key, each in classes
            if self._actions.get(key, Actions()).counts
        ]

    def prepare(self) -> None:
        """At the start, and after an edit."""
        project, notify = self._controller.project, self._controller.session.notices.warn
        self._actions = {k: actions.of_class(project, k) for k in project.classes}
        self._rule = actions.rule(project)
        wanted = {pair for each in self._actions.values() for pair in each.outward.items()}
        permits = preferences.recall("allowed actions", "").split()
        self.forbidden = sorted(pair for pair in wanted if _permit(project, *pair) not in permits)
        for pair in self._receivers.keys() - wanted:
            self._receivers.pop(pair).close(0)
        for pair in wanted - self._receivers.keys() - set(self.forbidden):
            self._receivers[pair] = Receiver(*pair, notify)

    def allow_all(self) -> None:
        allow(self._controller.project, self.forbidden)
        self.prepare()

    def stop(self) -> None:
        while self._receivers:
            self._receivers.popitem()[1].close(0.1)
        self._worker.close(0.5)
        self._speaker.close()
        self._detector, self.words, self.picture = EventDetector(), "", QImage()

    def see(self, answer: LiveAnswer) -> None:
        limit = self._controller.session.learning.novelty_limit
        events = self._detector.see(answer, self._rule, limit)
        if events or self._showing not in self._detector.active:
            self.words, self.picture = "", QImage()
        for event in reversed(events):  # the likeliest last, so that it is what shows
            if own := self._actions.get(event.label):
                self._perform(event, own, answer)

    def _perform(self, event: Event, own: Actions, answer: LiveAnswer) -> None:
        project = self._controller.project
        self.counts[event.label] += 1
        self.words, self._showing = own.words, event.label
        message = Message(project.classes[event.label].name, event.confidence, answer.frame.pixels)
        for pair in own.outward.items() & self._receivers.keys():
            self._receivers[pair].send(message)
        if own.picture:
            content = actions.asset(project, own.picture)
            self._attempt("picture", lambda: _shown(content), partial(self._show, event.label))
        if own.sound:
            self._attempt(
                "sound", partial(self._play, own.sound, actions.asset(project, own.sound))
            )

    def _play(self, name: str, content: bytes) -> None:
        self._speaker.play(
            sound.built_in(name) if name in BUILT_IN_SOUNDS else sound.decoded(content)
        )

    def _show(self, label: int, picture: QImage | None) -> None:
        if picture and label in self._detector.active:
            self.picture = picture

    def _attempt(
        self, name: str, work: Callable[[], Any], done: Callable[[Any], None] = lambda _: None
    ) -> None:
        def guarded(_job: Job) -> Any:
            try:
                return work()
            except FslError as error:
                if name not in self._reported:
                    self._reported.add(name)
                    self._controller.session.notices.warn(f"A class's {name} failed: {error}")
            return None

        self._worker.submit(name, guarded, done)


def _shown(content: bytes) -> QImage:
    return to_qimage(decode(content, _SHOWN_SIDE).image)
