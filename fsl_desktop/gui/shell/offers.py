"""The strip that offers an ability when the project calls for it. A refusal is remembered."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fsl_desktop.embedding.backbones import CLOSE, FULL, QUICK
from fsl_desktop.engine.vectors.timing import seconds_to_read
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets.banner import Banner, Choice
from fsl_desktop.methods import catalogue
from fsl_desktop.project import edits, settings
from fsl_desktop.project.classes import class_text
from fsl_desktop.project.project import Edit, Project
from fsl_desktop.project.sources import PictureSources
from fsl_desktop.support.formatting import duration

_CLOSE_COST = {FULL: 2.8, QUICK: 6.5}  # in the time of these looks
_PLAIN_NAMES = ("empty", "good", "ok", "blank", "nothing", "background", "normal", "pass")


class Offers(Banner):
    """It shows the first that applies."""

    def __init__(self, controller: ProjectController) -> None:
        super().__init__("hint")
        self._controller = controller
        self._close_time = ""
        self._offers: dict[str, Callable[[], tuple[str, Choice] | None]] = {
            "upgrade": self._upgrade,
            "background": self._background,
            "close look": self._close_look,
            "words": self._words,
        }
        controller.changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        project = self._controller.project
        for name, offer in self._offers.items():
            if not settings.is_declined(project, name) and (found := offer()):
                self.say(*found, ("No, thanks", partial(self._decline, name)))
                return
        self.say("")

    def _decline(self, name: str) -> None:
        self._controller.attempt(partial(settings.decline, self._controller.project, name))
        self._show()

    def _editing(self, text: str, build: Callable[[Project], Edit]) -> Choice:
        return text, lambda: self._controller.edit(lambda: build(self._controller.project))

    def _upgrade(self) -> tuple[str, Choice] | None:
        if not settings.can_upgrade(self._controller.project):
            return None
        return (
            "A more accurate model is available. It reads the images again, at half the "
            "speed. Your labels stay, and Undo goes back.",
            self._editing("Upgrade", lambda project: settings.choose_look(project, FULL)),
        )

    def _background(self) -> tuple[str, Choice] | None:
        project = self._controller.project
        named = (item for item in project.classes.items() if item[1].name.lower() in _PLAIN_NAMES)
        if project.background or not (found := next(named, None)):
            return None
        return (
            f"Is “{found[1].name}” the background, with nothing in it? Then the model looks for "
            "what differs from it.",
            self._editing("Yes, it is", lambda project: edits.set_background(project, found[0])),
        )

    def _words(self) -> tuple[str, Choice] | None:
        project, counts = self._controller.project, self._controller.table.example_counts()
        empty = (each for key, each in project.classes.items() if not counts[key])
        named = next((each for each in empty if class_text(each.name, "")), None)
        if not (named and project.shown_folders() and settings.can_have_words(project)):
            return None
        return (
            f"No example of “{named.name}” at hand? With words, its name finds them.",
            self._editing("Use words", lambda project: settings.choose_words(project, True)),
        )

    def _close_look(self) -> tuple[str, Choice] | None:
        session, project = self._controller.session, self._controller.project
        fit = session.checked_fit
        is_open = settings.has_looks(project) and settings.method(project) == catalogue.DEFAULT
        if not (fit and is_open and fit.needs_closer_look) or self._controller.heat.is_possible:
            return None
        if not self._close_time:
            self._time_close_look()
            return None
        return (
            "These pictures are much alike, so what matters may be small. A close look finds it, "
            f"and shows where. It takes about {self._close_time}, and you can go on working.",
            self._editing("Look closer", lambda project: settings.choose_look(project, CLOSE)),
        )

    def _time_close_look(self) -> None:
        session, project = self._controller.session, self._controller.project
        embedder, listed = session.embedder, np.flatnonzero(session.table.listed)
        if not embedder or self._controller.background.busy("timing"):
            return
        pictures = [
            (PictureSources.of(project, item), project.region_of(project.file_of(item)))
            for item in listed[:: 1 + len(listed) // 6].tolist()
        ]
        cost = _CLOSE_COST.get(session.backbone.look, 1)

        def timed(seconds: float) -> None:
            self._close_time = duration(seconds)
            self._show()

        self._controller.background.submit(
            "timing", lambda _: seconds_to_read(embedder, pictures, len(listed), cost), timed
        )
