"""The abilities that the guide offers when the project calls for them. A refusal is remembered."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from fsl_desktop.embedding.backbones import AUTO
from fsl_desktop.engine.browsing.query import Query, Tab
from fsl_desktop.engine.browsing.split_groups import copies_across_splits
from fsl_desktop.engine.browsing.survey import Survey, keywords_in, survey
from fsl_desktop.engine.jobs.workers import Job
from fsl_desktop.engine.output.problems import backwards
from fsl_desktop.engine.output.standing import (
    folder_standing,
)
from fsl_desktop.engine.snapshot import Snapshot
from fsl_desktop.engine.subjects.bursts import USUAL_GAP
from fsl_desktop.gui import preferences
from fsl_desktop.gui.dialogs.settings_panel import download_tower
from fsl_desktop.gui.guide.advice import Advice
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets.banner import Choice
from fsl_desktop.project import edits, model_choice, settings
from fsl_desktop.project.classes import class_text
from fsl_desktop.project.model_choice import UPGRADE
from fsl_desktop.project.project import Edit, Project
from fsl_desktop.project.records import Status
from fsl_desktop.support.arrays import Array, ids
from fsl_desktop.support.formatting import byte_size, counted, quoted

_EVERY, _MANY = 1.5, 10_000  # seconds between surveys, and images that double them
_TOWER = "image tower"
_PLAIN_NAMES = ("empty", "good", "ok", "blank", "nothing", "background", "normal", "pass")


class Offers:
    def __init__(
        self,
        controller: ProjectController,
        clean: Callable[[Path], object],
        use_keywords: Callable[[Path], object],
        set_clock: Callable[[int], object],
        changed: Callable[[], object],
    ) -> None:
        self._changed, self._due = changed, 0.0
        self._controller, self._clean, self._set_clock = controller, clean, set_clock
        self._use_keywords, self._keyword_finder = (
            use_keywords,
            controller.session.worker("keywords"),
        )
        self._keywords: dict[Path, list[str]] = {}  # by folder, of those that were looked at
        self._leaks: list[Array] = []
        self._leaks_sought: object = None
        self._leak_finder = controller.session.worker("leaks")
        self._survey = Survey()
        self._surveyed: object = None
        self._offers: dict[str, Callable[[], tuple[str, Choice] | None]] = {
            UPGRADE: self._upgrade,
            _TOWER: self._image_tower,
            "keywords": self._own_keywords,
            "cloud files": self._cloud_files,
            "videos": self._videos,
            "bursts": self._bursts,
            "clock": self._clock,
            "cleaning": self._cleaning,
            "split leaks": self._split_leaks,
            "background": self._background,
            "words": self._words,
        }
        controller.pumped.connect(self._look_over)
        controller.pumped.connect(self._look_for_leaks)
        controller.pumped.connect(self._look_for_keywords)

    def advice(self) -> Advice | None:
        """The first that applies."""
        project = self._controller.project
        batches = {
            f"unlike {key}": partial(self._unlike, key) for key in list(project.shown_folders())[1:]
        }
        for name, offer in (batches | self._offers).items():
            if not settings.is_declined(project, name) and (found := offer()):
                return Advice(found[0], [found[1], ("No, thanks", partial(self._decline, name))])
        return None

    def _look_over(self) -> None:
        """Again and again while the folder is read, since that brings the pictures' times."""
        session, worker = self._controller.session, self._controller.background
        state = (
            session.versions.files,
            session.project.setting("clock shifts"),
            -1 if session.reading.is_done else session.versions.embeddings,
        )
        is_due = session.reading.is_done or time.monotonic() > self._due
        if self._surveyed != state and is_due and not session.folders.is_listing:
            self._surveyed, snapshot = state, session.snapshot()
            self._due = time.monotonic() + _EVERY * (1 + len(snapshot.table) / _MANY)
            worker.submit("survey", lambda job: survey(snapshot, job.check), self._take_survey)

    def _take_survey(self, found: Survey) -> None:
        self._survey = found
        self._changed()

    def _look_for_keywords(self) -> None:
        """Once in each folder, until labels have been imported."""
        session, project = self._controller.session, self._controller.project
        if project.first_labels or session.folders.is_listing:
            return
        for key, each in project.shown_folders().items():
            if (folder := Path(each.path)) not in self._keywords:
                self._keywords[folder] = []
                self._keyword_finder.submit(
                    each.path,
                    partial(_keywords_in, session.snapshot(), key, folder),
                    partial(self._take_keywords, folder),
                )

    def _take_keywords(self, folder: Path, names: list[str]) -> None:
        self._keywords[folder] = names
        self._changed()

    def _own_keywords(self) -> tuple[str, Choice] | None:
        project = self._controller.project
        folder = next(filter(self._keywords.get, project.regions()), None)
        if project.first_labels or not folder:
            return None
        return (
            f"Some pictures have keywords already ({quoted(self._keywords[folder])}). They can be "
            "the examples.",
            ("Use the keywords", partial(self._use_keywords, folder)),
        )

    def _look_for_leaks(self) -> None:
        """Once for each import, and not after every label."""
        session, project = self._controller.session, self._controller.project
        state = len(project.first_labels), session.versions.files
        if project.first_labels and self._leaks_sought != state and session.reading.is_done:
            self._leaks_sought, snapshot = state, session.snapshot()
            self._leak_finder.submit(
                "leaks", lambda job: copies_across_splits(snapshot, job.check), self._take_leaks
            )

    def _take_leaks(self, sets: list[Array]) -> None:
        self._leaks = sets
        self._changed()

    def _split_leaks(self) -> tuple[str, Choice] | None:
        are_examples = self._controller.table.has(Status.CONFIRMED) if self._leaks else ids()
        if not (sets := [each for each in self._leaks if are_examples[each].sum() > 1]):
            return None
        query = Query(Tab.DUPLICATES, only=tuple(np.concatenate(sets).tolist()))
        return (
            f"Copies of {counted(len(sets), 'picture')} lie in more than one of this data set's "
            "splits, so a test on it would look better than it is.",
            ("Show them", lambda: self._controller.show_query(query)),
        )

    def _clock(self) -> tuple[str, Choice] | None:
        session, resets = self._controller.session, self._survey.resets
        if not (resets and (folder := session.project.file_of(resets[0]).folder)):
            return None
        return backwards(session, resets), ("Set the clock…", lambda: self._set_clock(folder))

    def _unlike(self, folder: int) -> tuple[str, Choice] | None:
        controller, fit = self._controller, self._controller.session.learning.fit
        if not (fit and len(fit.classes) > 1 and controller.session.reading.is_done):
            return None
        if not (own := folder_standing(controller.session, folder)).is_unlike:
            return None
        return (
            f"“{Path(controller.project.folders[folder].path).name}” is unlike what was taught: "
            f"{own.unknown:,} of its {own.images:,} images are unsure. Label a few of them.",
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
            "These pictures were taken in bursts. Each can be shown, labelled and counted as one.",
            self._editing("Group the bursts", lambda _: settings.choose_burst_gap(USUAL_GAP)),
        )

    def _cleaning(self) -> tuple[str, Choice] | None:
        project, names = self._controller.project, self._survey.class_names
        if not names or project.classes or len(folders := list(project.regions())) != 1:
            return None
        return (
            f"Are these {len(names):,} subfolders classes ({quoted(names)})? Then their labels "
            "can be checked for mistakes and copies.",
            ("Clean this data set", lambda: self._clean(folders[0])),
        )

    def _decline(self, name: str) -> None:
        if name == _TOWER:  # which is about the computer, and so is asked once for all projects
            preferences.remember(f"declined {name}", True)
        self._controller.attempt(partial(settings.decline, self._controller.project, name))
        self._changed()

    def _editing(self, text: str, build: Callable[[Project], Edit]) -> Choice:
        return text, lambda: self._controller.edit(lambda: build(self._controller.project))

    def _upgrade(self) -> tuple[str, Choice] | None:
        if not model_choice.can_upgrade(self._controller.project):
            return None
        return (
            "A more accurate model is available. It takes longer to read the images. "
            "Your labels stay, and Undo goes back.",
            self._editing("Upgrade", lambda project: model_choice.choose(project, look=AUTO)),
        )

    def _image_tower(self) -> tuple[str, Choice] | None:
        size = self._controller.session.reading.tower.download_size
        if not size or preferences.recall(f"declined {_TOWER}", False):
            return None
        return (
            "A second model makes the answers more accurate. It is a download of "
            f"{byte_size(size)} from huggingface.co, once, and you can go on working.",
            ("Download", partial(download_tower, self._controller)),
        )

    def _background(self) -> tuple[str, Choice] | None:
        project = self._controller.project
        named = (item for item in project.classes.items() if item[1].name.lower() in _PLAIN_NAMES)
        if project.background or not (found := next(named, None)):
            return None
        return (
            f"Is “{found[1].name}” the background, with nothing in it? Then the model looks "
            "closely for what differs from it.",
            self._editing("Yes, it is", lambda project: edits.set_background(project, found[0])),
        )

    def _words(self) -> tuple[str, Choice] | None:
        project, counts = self._controller.project, self._controller.table.example_counts()
        empty = (each for key, each in project.picture_classes.items() if not counts[key])
        named = next((each for each in empty if class_text(each.name, "")), None)
        if not (named and project.shown_folders() and model_choice.can_offer_words(project)):
            return None
        return (
            f"No example of “{named.name}” at hand? Its name can find them.",
            self._editing("Use its name", lambda project: model_choice.choose(project, words=True)),
        )


def _keywords_in(state: Snapshot, key: int, folder: Path, job: Job) -> list[str]:
    return keywords_in(state, key, folder, job.check)
