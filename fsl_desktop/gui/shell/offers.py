"""The strip that offers an ability when the project calls for it. A refusal is remembered."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from fsl_desktop.embedding.backbones import CLOSE, FULL, QUICK
from fsl_desktop.engine.browsing.query import Query, Tab
from fsl_desktop.engine.browsing.survey import Survey, survey
from fsl_desktop.engine.output.standing import (
    estimate_of,
    folder_standing,
    is_good_enough,
)
from fsl_desktop.engine.subjects.bursts import USUAL_GAP
from fsl_desktop.engine.vectors.timing import seconds_to_read
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets.banner import Banner, Choice
from fsl_desktop.project import edits, model_choice, settings
from fsl_desktop.project.classes import class_text
from fsl_desktop.project.project import Edit, Project
from fsl_desktop.project.sources import PictureSources
from fsl_desktop.support.formatting import counted, duration

_CLOSE_COST = {FULL: 2.8, QUICK: 6.5}  # in the time of these looks
_PLAIN_NAMES = ("empty", "good", "ok", "blank", "nothing", "background", "normal", "pass")


class Offers(Banner):
    """It shows the first that applies."""

    def __init__(self, controller: ProjectController, clean: Callable[[Path], object]) -> None:
        super().__init__("hint")
        self._controller, self._clean = controller, clean
        self._survey = Survey()
        self._surveyed: object = None
        self._close_time = ""
        self._offers: dict[str, Callable[[], tuple[str, Choice] | None]] = {
            "upgrade": self._upgrade,
            "cloud files": self._cloud_files,
            "videos": self._videos,
            "bursts": self._bursts,
            "cleaning": self._cleaning,
            "background": self._background,
            "close look": self._close_look,
            "words": self._words,
        }
        controller.changed.connect(self._show)
        controller.pumped.connect(self._look_over)
        self._show()

    def _show(self) -> None:
        project = self._controller.project
        batches = {
            f"unlike {key}": partial(self._unlike, key) for key in list(project.shown_folders())[1:]
        }
        for name, offer in (batches | self._offers).items():
            if not settings.is_declined(project, name) and (found := offer()):
                self.say(*found, ("No, thanks", partial(self._decline, name)))
                return
        self.say("")

    def _look_over(self) -> None:
        session = self._controller.session
        if self._surveyed != session.versions.files and session.reading.is_done:
            self._surveyed, state = session.versions.files, session.snapshot()
            self._controller.background.submit(
                "survey", lambda job: survey(state, job.check), self._take_survey
            )

    def _take_survey(self, found: Survey) -> None:
        self._survey = found
        self._show()

    def _unlike(self, folder: int) -> tuple[str, Choice] | None:
        controller, fit = self._controller, self._controller.session.learning.fit
        if not (fit and len(fit.classes) > 1 and controller.session.reading.is_done):
            return None
        if not (own := folder_standing(controller.session, folder, with_estimate=False)).is_unlike:
            return None
        return (
            f"“{Path(controller.project.folders[folder].path).name}” is unlike what was taught: "
            f"{own.unknown:,} of its {own.images:,} images are unknown. Label a few of them.",
            ("Review it", lambda: controller.show_query(Query(Tab.NEXT, folder=folder))),
        )

    def _cloud_files(self) -> tuple[str, Choice] | None:
        if not (
            count := sum(e.placeholders for e in self._controller.session.folders.skipped.values())
        ):
            return None
        return (
            f"Left out {counted(count, 'picture')} in the cloud. Reading them downloads them to "
            "this computer.",
            self._editing("Download them", lambda _: settings.choose_cloud_files()),
        )

    def _videos(self) -> tuple[str, Choice] | None:
        count = sum(each.videos for each in self._controller.session.folders.skipped.values())
        if not count or self._controller.project.has_videos:
            return None
        return (
            f"The folder also holds {counted(count, 'video')}. Each can get a label, from about a "
            "frame a second.",
            self._editing("Include videos", lambda _: settings.choose_videos(True)),
        )

    def _bursts(self) -> tuple[str, Choice] | None:
        if not self._survey.bursts or settings.burst_gap(self._controller.project) is not None:
            return None
        return (
            f"These pictures were taken in {self._survey.bursts:,} bursts. A burst can be shown, "
            "labelled and counted as one.",
            self._editing("Group the bursts", lambda _: settings.choose_burst_gap(USUAL_GAP)),
        )

    def _cleaning(self) -> tuple[str, Choice] | None:
        project, names = self._controller.project, self._survey.class_names
        if not names or project.classes or len(folders := list(project.regions())) != 1:
            return None
        listed = ", ".join([name[:24] for name in names[:3]] + ["…"] * (len(names) > 3))
        return (
            f"Are these {len(names):,} subfolders classes ({listed})? Then their labels can be "
            "checked for mistakes and copies.",
            ("Clean this data set", lambda: self._clean(folders[0])),
        )

    def _decline(self, name: str) -> None:
        self._controller.attempt(partial(settings.decline, self._controller.project, name))
        self._show()

    def _editing(self, text: str, build: Callable[[Project], Edit]) -> Choice:
        return text, lambda: self._controller.edit(lambda: build(self._controller.project))

    def _upgrade(self) -> tuple[str, Choice] | None:
        if not model_choice.can_upgrade(self._controller.project):
            return None
        return (
            "A more accurate model is available. It reads the images again, at half the "
            "speed. Your labels stay, and Undo goes back.",
            self._editing("Upgrade", lambda project: model_choice.choose(project, look=FULL)),
        )

    def _background(self) -> tuple[str, Choice] | None:
        project = self._controller.project
        named = (item for item in project.classes.items() if item[1].name.lower() in _PLAIN_NAMES)
        if project.background or project.policy.allows_several or not (found := next(named, None)):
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
        if not (named and project.shown_folders() and model_choice.can_offer(project, words=True)):
            return None
        return (
            f"No example of “{named.name}” at hand? With words, its name finds them.",
            self._editing("Use words", lambda project: model_choice.choose(project, words=True)),
        )

    def _close_look(self) -> tuple[str, Choice] | None:
        session, project = self._controller.session, self._controller.project
        fit = session.learning.checked_fit
        if not (fit and fit.needs_closer_look and model_choice.can_offer(project, look=CLOSE)):
            return None
        if is_good_enough(estimate_of(session)):
            return None
        if not self._close_time:
            self._time_close_look()
            return None
        return (
            "These pictures are much alike, so what matters may be small. A close look finds it, "
            f"and shows where. It takes about {self._close_time}, and you can go on working.",
            self._editing("Look closer", lambda project: model_choice.choose(project, look=CLOSE)),
        )

    def _time_close_look(self) -> None:
        session, project = self._controller.session, self._controller.project
        embedder, listed = session.reading.embedder, np.flatnonzero(session.table.listed)
        if not embedder or self._controller.background.busy("timing"):
            return
        pictures = [
            (PictureSources.of(project, item), project.region_of(project.file_of(item)))
            for item in listed[:: 1 + len(listed) // 6].tolist()
        ]
        cost = _CLOSE_COST.get(session.reading.backbone.look, 1)

        def timed(seconds: float) -> None:
            self._close_time = duration(seconds)
            self._show()

        self._controller.background.submit(
            "timing", lambda _: seconds_to_read(embedder, pictures, len(listed), cost), timed
        )
