"""The strip that says what to do next, and leads there."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

from fsl_desktop.engine.browsing.query import Tab
from fsl_desktop.engine.output import next_step
from fsl_desktop.engine.output.next_step import FEW_LEFT, Next, Step
from fsl_desktop.engine.output.standing import Standing, standing_of
from fsl_desktop.gui.browser.browser import Browser
from fsl_desktop.gui.guide.advice import Advice, answer_keys
from fsl_desktop.gui.guide.headline import Headline
from fsl_desktop.gui.guide.object_advice import ObjectAdvice, ObjectNavigation
from fsl_desktop.gui.guide.offers import Offers
from fsl_desktop.gui.guide.spot_check import spot_check_advice
from fsl_desktop.gui.guide.views import search_advice, tab_advice
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import file_dialogs
from fsl_desktop.gui.widgets.banner import Banner, Choice
from fsl_desktop.support.formatting import counted

_SLOWER = 20  # measuring takes at most this part of the time
# A step's view, the sentence that leads there, and the button that does.
_WAYS = {
    Step.NAME_GROUPS: (
        Tab.GROUPS,
        "Much of the folder is unlike your examples. It may hold kinds that have no class yet.",
        "See the groups",
    ),
    Step.CHECK_NEXT: (
        Tab.NEXT,
        "Check some of the suggestions. Your answers teach the model, and show how good it is.",
        "Check next",
    ),
    Step.SEE_UNSURE: (Tab.UNKNOWN, "The unsure images come next.", "See the unsure"),
    Step.SEE_MISTAKES: (Tab.MISTAKES, "Some labels disagree with the rest.", "See the mistakes"),
    Step.SEE_DUPLICATES: (Tab.DUPLICATES, "Some pictures are there twice.", "See the duplicates"),
    Step.ANSWER_SPOT_CHECK: (Tab.SPOT_CHECK, "A spot check is under way.", "Answer it"),
}


class Navigation(ObjectNavigation, Protocol):
    """Where the guide can send a person."""

    @property
    def shows_camera(self) -> bool: ...

    def add_folder(self) -> None: ...

    def clean(self, folder: Path) -> None: ...

    def use_keywords(self, folder: Path) -> None: ...

    def set_clock(self, folder: int) -> None: ...

    def show_tab(self, tab: Tab) -> None: ...

    def show_export(self) -> None: ...


class Guide(Banner):
    """It keeps its height, so that no tile moves when it changes."""

    def __init__(
        self, controller: ProjectController, browser: Browser, navigation: Navigation
    ) -> None:
        super().__init__("hint")
        self._controller, self._browser, self._navigation = controller, browser, navigation
        self.headline = Headline()
        self._offers = Offers(
            controller, navigation.clean, navigation.use_keywords, navigation.set_clock, self.advise
        )
        self.objects = ObjectAdvice(controller, navigation, self.advise)
        self.standing, self.next = Standing(0, 0, None), Next(Step.WAIT)
        self._advice = Advice("")
        self._written: tuple[str, Path] | None = None
        self._may_lead = not (
            controller.project.classes or controller.project.boxes
        )  # to the groups of a new folder
        self._leaves: Tab | None = None  # for the next step's view, once that is known
        self._measured: object = None
        self._due = 0.0
        self.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 14)
        controller.pumped.connect(self._watch)
        controller.edited.connect(self._edited)
        controller.counting.changed.connect(self._show_headline)
        controller.changed.connect(self.advise)
        controller.selected.connect(self.advise)
        controller.wrote.connect(self._show_written)
        browser.arranged.connect(self.advise)
        browser.groups.all_named.connect(partial(self._skip, Step.NAME_GROUPS))
        self._measure()

    @property
    def is_current(self) -> bool:
        return (
            self._measured == self._state
            and not self._leaves
            and self._controller.counting.is_current
        )

    def take_first_choice(self) -> None:
        if self._advice.is_urged:
            self.choose()

    def advise(self) -> None:
        controller, browser = self._controller, self._browser
        sources: list[Callable[[], Advice | None]] = [self._offers.advice]
        if not self._navigation.shows_camera:
            is_checking = browser.query.tab is Tab.SPOT_CHECK
            sources = [
                partial(spot_check_advice, controller, is_checking),
                self._after_writing,
                *sources,
                self.objects.advice,
                partial(search_advice, controller, browser),
                self._in_view,
                self._of_step,
            ]
        if self._navigation.shows_boxes or self._navigation.shows_crops:
            sources = [self.objects.advice]
        self._advice = next(filter(None, (each() for each in sources)), Advice(""))
        self.say(self._advice.text, *self._advice.choices, is_urged=self._advice.is_urged)

    @property
    def _state(self) -> object:
        session = self._controller.session
        return replace(session.versions), session.reading.is_done, self._browser.tabs.found

    def _watch(self) -> None:
        is_due = self._leaves or (time.monotonic() > self._due and self._measured != self._state)
        if is_due and self._controller.session.learning.is_current:
            self._measure()

    def _measure(self) -> None:
        session, browser = self._controller.session, self._browser
        self._measured, started = self._state, time.monotonic()
        self.standing = standing_of(session)
        self.next = next_step.next_step(session, self.standing, browser.tabs.found)
        if self._may_lead and self.next.step is Step.NAME_GROUPS and browser.is_untouched:
            self._may_lead = False
            browser.show_tab(Tab.GROUPS)
        leaves, self._leaves = self._leaves, None
        if leaves is browser.query.tab:
            browser.show_tab(_WAYS[self.next.step][0] if self.next.step in _WAYS else Tab.ALL)
        self._show_headline()
        self._due = started + _SLOWER * (time.monotonic() - started)

    def _show_headline(self) -> None:
        session = self._controller.session
        if self._controller.counts_objects:
            self.headline.show_count(self._controller.counting.tally, session.finding.is_idle)
        else:
            self.headline.show_standing(self.standing, session.reading.is_done)
        self.advise()

    def _edited(self) -> None:
        self._written = None
        self._may_lead &= not self._controller.project.classes
        self.advise()

    def _show_written(self, summary: str, path: Path) -> None:
        self._written = summary, path
        self.advise()

    def _after_writing(self) -> Advice | None:
        if not self._written:
            return None
        summary, path = self._written
        reveal = ("Open folder", partial(file_dialogs.reveal, path))
        return Advice(summary, [reveal, ("Go on", self._edited)])

    def _in_view(self) -> Advice | None:
        """With a way on."""
        browser, tab = self._browser, self._browser.query.tab
        if not (len(browser.grid.images) and browser.tabs.has_work(tab)):
            return None
        if tab is Tab.NEXT:
            return self._checking() if self.next.step is Step.CHECK_NEXT else None
        if not (advice := tab_advice(browser)):
            return None
        own = next(each for each in _WAYS if _WAYS[each][0] is tab)
        can_skip = tab is not Tab.GROUPS or bool(self._controller.project.classes)
        choices: list[Choice] = [*advice.choices, *[("Go on", partial(self._skip, own))] * can_skip]
        return Advice(advice.text, choices, advice.is_urged)

    def _checking(self) -> Advice:
        left, found, keys = self.next.left, self.standing.suggested, answer_keys(self._controller)
        if left <= FEW_LEFT:
            return Advice(f"{counted(left, 'image')} to go. {keys}")
        is_known = bool(found and found.is_checked)
        return Advice(keys, [("Stop and export…", self._navigation.show_export)] * is_known, False)

    def _skip(self, step: Step) -> None:
        """And go to the next one's view."""
        self._controller.attempt(partial(next_step.skip, self._controller.project, step))
        self._leaves = self._browser.query.tab

    def _of_step(self) -> Advice:
        controller, (step, label, _) = self._controller, self.next
        if step is Step.ADD_FOLDER:
            add = ("Add a folder…", self._navigation.add_folder)
            return Advice("Add the folder of images that you want labelled.", [add])
        if step is Step.ADD_EXAMPLES and label in controller.project.classes:
            name = controller.project.classes[label].name[:30]
            return Advice(f"Select three to five pictures of “{name}”, and drag them to its card.")
        if step is Step.FINISH:
            return self._finish()
        if step not in _WAYS:
            is_empty = controller.session.reading.is_done and not controller.table.listed.any()
            return Advice("Drop a folder of images here." if is_empty else "Reading the pictures…")
        tab, text, button = _WAYS[step]
        if step is Step.NAME_GROUPS and not controller.project.classes:
            text = "Select a few pictures of one kind and type its name, or start from the groups."
        sample = "These leaves are drawn by the program. " * bool(
            controller.project.setting("sample")
        )
        return Advice(sample + text, [(button, partial(self._navigation.show_tab, tab))])

    def _finish(self) -> Advice:
        navigation, (_, unsure, found) = self._navigation, self.standing
        if self.next.left and found:
            text = f"The suggestions are good: {found.interval} are right."
            text += f" The {unsure:,} unsure images stay without a label." * bool(unsure)
        else:
            text = "Every image has a label."
        choices: list[Choice] = [
            ("Sort into folders…", partial(navigation.export_as, "sorted")),
            ("Table…", partial(navigation.export_as, "csv")),
            ("Report…", navigation.show_summary),
            ("Model…", partial(navigation.export_as, "onnx")),
        ]
        return Advice(text, choices)
