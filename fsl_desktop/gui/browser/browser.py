"""The middle of the window: the views, their filters, and the grid that shows them."""

import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QApplication, QToolButton, QWidget

from fsl_desktop.engine.browsing.arranging import Arrangement, Arranger
from fsl_desktop.engine.browsing.name_order import NameOrder
from fsl_desktop.engine.browsing.query import Order, Query, Tab
from fsl_desktop.engine.jobs.workers import Job
from fsl_desktop.engine.learning.spot_checker import FrozenPrediction
from fsl_desktop.engine.library.item_table import UNDECIDED, Kind
from fsl_desktop.engine.output import next_step, standing
from fsl_desktop.errors import FslError
from fsl_desktop.gui.browser import tiles
from fsl_desktop.gui.browser.duplicates import Duplicates
from fsl_desktop.gui.browser.empty_texts import empty_text
from fsl_desktop.gui.browser.filters import Filters
from fsl_desktop.gui.browser.finder import ClassFinder
from fsl_desktop.gui.browser.grid import Grid, Heading
from fsl_desktop.gui.browser.groups import Groups
from fsl_desktop.gui.browser.labelling import Labelling
from fsl_desktop.gui.browser.tabs import TABS, Tabs
from fsl_desktop.gui.browser.threshold import Threshold
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import theme
from fsl_desktop.project.records import Origin, Status
from fsl_desktop.support.formatting import counted

_TOP_UP_EVERY, _SEARCHED_EVERY = 0.5, 1.5  # seconds


class Browser(QWidget):
    """Tiles keep their places when the model refits. New matches join at the end."""

    arranged = Signal()
    objects_asked = Signal()

    def __init__(self, controller: ProjectController) -> None:
        super().__init__()
        self._controller = controller
        self._worker = controller.session.worker("arrange")
        names = NameOrder(controller.session.remembered, controller.project.setting("id"))
        self._arranger = Arranger(names)
        self.query, self._shown_tab = Query(), Tab.ALL
        self.tabs = Tabs(controller)
        self.refresh_button = QToolButton()
        self.refresh_button.setText("↻")
        self.refresh_button.setAccessibleName("Refresh")
        self.refresh_button.setToolTip("The labels have changed. Filter and sort again (F5)")
        self.filters, self.grid = Filters(controller), Grid(controller)
        self.labelling = Labelling(controller, lambda: self.query, self._move_on)
        self.groups = Groups(controller, self.grid, self.labelling, self._split_finer)
        self.duplicates = Duplicates(controller, self.grid)
        self._count = theme.label(role="muted")
        self.objects = QToolButton()
        self.objects.setText("Objects ›")
        self.objects.setToolTip("See every object as a tile, to name and check many at once")
        self.objects.clicked.connect(self.objects_asked)
        tools = (
            self.objects,
            self.refresh_button,
            self._count,
            self.filters.name,
            self.filters.toggle,
        )
        top = theme.row(self.tabs, *tools, margins=(6, 0))
        top.setStretch(0, 1)
        self.threshold = Threshold(controller)
        parts = (top, self.filters, self.grid, self.threshold)
        self.setLayout(theme.column(*parts, spacing=0))
        self._sorted_by_novelty: object = None
        self._searched: object = None
        self._frozen: dict[int, FrozenPrediction] = {}
        self._outdated = self._provisional = False
        self._topped_up, self._has_no_example = 0.0, True
        self._named = self._texts()
        self.grid.caption_of, self.grid.heading_of = self._caption, self._heading
        self.grid.numbered.connect(self.labelling.assign_key)
        self.grid.typed.connect(self.find_class)
        self.tabs.currentChanged.connect(lambda place: self.show_tab(TABS[place]))
        self.filters.changed.connect(self._filter)
        QApplication.instance().focusChanged.connect(self._prepare_search)  # type: ignore[union-attr]
        self.filters.name.returnPressed.connect(self.grid.setFocus)
        self.refresh_button.clicked.connect(self.refresh)
        controller.asked_to_show.connect(self.show_query)
        controller.changed.connect(self._changed)
        controller.edited.connect(self._edited)
        controller.pumped.connect(self._keep_up)
        self.refresh_button.hide()
        self._edited()
        self.refresh()

    @property
    def busy(self) -> bool:
        is_due = self._outdated and not self.query.is_slow
        return self._worker.busy() or self.tabs.busy or is_due

    @property
    def is_untouched(self) -> bool:
        """Whether it shows what it opened with, and the user has done nothing there."""
        is_plain = self.query == Query(stacks=self.query.stacks) and self.isVisible()
        return is_plain and not (
            self.grid.position or self.grid.verticalScrollBar().value() or _is_typing()
        )

    def show_query(self, query: Query) -> None:
        self.query = (
            replace(query, only=tuple(self._frozen)) if query.tab is Tab.SPOT_CHECK else query
        )
        with QSignalBlocker(self.tabs):
            self.tabs.setCurrentIndex(TABS.index(query.tab))
        self.filters.show_query(query)
        self.filters.setEnabled(query.tab is not Tab.SPOT_CHECK)
        self._filter()
        if self.isVisible():
            self.grid.setFocus()

    def show_tab(self, tab: Tab) -> None:
        """The folder stays, so that one batch can be reviewed alone."""
        self.show_query(Query(tab, folder=self.query.folder, subfolder=self.query.subfolder))

    def take_proposals(self) -> None:
        if self.grid.arrangement.instead:
            self.labelling.take_proposals(self.grid.arrangement.instead)

    def spread_bursts(self) -> None:
        self._controller.spreads_bursts = not self._controller.spreads_bursts
        self._filter()

    def _filter(self) -> None:
        query = self.filters.applied_to(self.query)
        if query.order is not Order.LIKENESS:
            query = replace(query, like=())
        elif not query.like:
            query = replace(query, like=tuple(self._controller.selection[:500].tolist()))
        if query.tab is not self._shown_tab:  # keys must not act on the old view's tiles meanwhile
            self.grid.empty_text = "Working…"
            self.grid.arrange(Arrangement(np.zeros(0, int)), keep_place=False)
        self.query = query
        self.refresh()
        if not (self.filters.name.hasFocus() or self._controller.is_pinned):
            self.grid.setFocus()

    def refresh(self) -> None:
        self._provisional = not self._controller.session.reading.is_done
        self._arrange(keep_place=False)

    def _prepare_search(self, _old: QWidget, focused: QWidget) -> None:
        """While the user types the first word."""
        if focused is self.filters.name and (words := self._controller.session.reading.words):
            self._worker.submit(
                "prepare", lambda job: self._arranger.search.prepare(words, job.check)
            )

    def more_like_selection(self) -> None:
        self._controller.show_query(Query(order=Order.LIKENESS))

    def find_class(self, typed: str = "") -> None:
        if len(self._controller.selection):
            project, names_group = self._controller.project, self._shown_tab is Tab.GROUPS
            ClassFinder(project, self.grid, typed, self.labelling.assign_named, names_group)
        else:
            self._controller.said.emit("Select an image first")

    def _arrange(self, keep_place: bool) -> None:
        controller, query = self._controller, self.query
        if query.tab is Tab.NEXT:
            query = next_step.planned(controller.session, query)
        state = controller.session.snapshot()
        shown = (
            self.grid.images
            if keep_place
            and (query.depends_on_labels or (query.stacks and not self.grid.is_untouched))
            else None
        )
        self._outdated, self._topped_up = False, time.monotonic()

        def work(job: Job) -> tuple[Arrangement, bool]:
            fresh = self._arranger.arrange(query, state, job.check)
            if shown is None:
                return fresh, False
            there = state.table.listed | (state.table.decision != UNDECIDED)
            kept = covered = shown[there[shown]]
            if query.stacks:
                kept, covered = state.subjects.one_each(kept), state.subjects.members(kept)
            images = np.concatenate([kept, fresh.images[~np.isin(fresh.images, covered)]])
            return replace(fresh, images=images), not np.array_equal(images, fresh.images)

        # With an empty grid, the window has nothing that matters more.
        gives_way = bool(len(self.grid.images))
        self._worker.submit("arrange", work, partial(self._arranged, keep_place), gives_way)

    def _arranged(self, keep_place: bool, result: tuple[Arrangement, bool]) -> None:
        arrangement, stale = result
        self._shown_tab = self.query.tab
        self.grid.arrange(arrangement, keep_place)
        keep_place |= self._controller.is_pinned
        if (
            not keep_place
            and self.query.only
            and not self.query.about
            and self.query.tab is Tab.ALL
        ):
            self._controller.select(arrangement.images)
        elif not keep_place and self.query.tab is Tab.SPOT_CHECK:
            self._controller.select(self._controller.spot_checker.unanswered()[:1])
        elif not keep_place and self.query.tab is Tab.GROUPS:
            self.groups.start()
        with suppress(FslError):  # the project may be read-only
            standing.note_draws(self._controller.session, arrangement.drawn, self.query.folder)
        self.refresh_button.setVisible(stale)
        count = sum(map(len, arrangement.members)) or len(arrangement.images)
        table = self._controller.table
        bursts = table.kind[table.subject[arrangement.images]] == Kind.BURST
        is_stacked = self.query.stacks and not arrangement.sections and bursts.any()
        noun = "image" if not is_stacked else "burst" if bursts.all() else "tile"
        self._count.setText(counted(count, noun))
        self._show_empty_text()
        self.arranged.emit()

    def _edited(self) -> None:
        self._frozen, self._provisional = self._controller.spot_checker.frozen_predictions(), False
        if self.query.tab is Tab.SPOT_CHECK and not self._frozen:
            self.show_query(Query())
        self.tabs.setTabVisible(TABS.index(Tab.SPOT_CHECK), bool(self._frozen))
        self.objects.setVisible(bool(self._controller.project.boxes))
        self._show_new_name()
        self._leave_groups()

    def _leave_groups(self) -> None:
        """Examples that come from elsewhere make them needless."""
        project, had_none = self._controller.project, self._has_no_example
        self._has_no_example = not (project.decisions or project.boxes)
        if had_none and self.query.tab is Tab.GROUPS:
            origins = {each.origin for each in project.decisions.values()}
            if origins - {Origin.GROUPED} or project.boxes:
                self.show_query(Query())

    def _texts(self) -> dict[int, str]:
        return dict(self._controller.session.learning.training_set.texts)

    def _show_new_name(self) -> None:
        """A class that has just got a name or words, and has no example, shows its likeliest."""
        before, self._named = self._named, self._texts()
        counts, classes = self._controller.table.example_counts(), self._controller.project.classes
        new = [
            key for key, text in self._named.items() if before.get(key) != text and not counts[key]
        ]
        if new:
            self.show_query(Query(name=classes[new[0]].name))
        elif self.query.words and not self._controller.has_words:
            self.show_query(Query())
        elif (self.query.words, self.query.stacks) != (
            self.filters.applied_to(self.query).words,
            self._controller.stacks,
        ):
            self._filter()

    def _changed(self) -> None:
        self._outdated = True
        self._sort_by_novelty()
        self._show_empty_text()

    def _sort_by_novelty(self) -> None:
        """Once for each model, when only a background is taught: the oddest images come first."""
        session, odd_first = self._controller.session, Query(order=Order.LEAST_SURE)
        if not (session.learning.fit and session.learning.fit.knows_only_background):
            self._sorted_by_novelty = None
        elif (
            session.reading.is_done
            and session.learning.is_current
            and self._sorted_by_novelty != session.versions.model
        ):
            self._sorted_by_novelty = session.versions.model
            if replace(self.query, stacks=False) in (Query(), odd_first):
                self.show_query(odd_first)

    def _keep_up(self) -> None:
        controller, query = self._controller, self.query
        if query.words and self._found_more():
            self._arrange(keep_place=not self.grid.is_untouched)
        finished = self._provisional and query.is_slow and controller.session.reading.is_done
        if not (self._outdated or finished) or self._worker.busy() or _is_typing():
            return
        if not query.is_slow:
            if time.monotonic() > self._topped_up + _TOP_UP_EVERY or not len(self.grid.images):
                self._arrange(keep_place=True)
        elif controller.session.learning.is_current:
            answered = query.tab is Tab.NEXT and not controller.table.open[self.grid.images].any()
            if finished or answered or not len(self.grid.images):
                self.refresh()
            else:
                self._outdated = False
                self.refresh_button.setVisible(query.tab not in (Tab.NEXT, Tab.DUPLICATES))

    def _found_more(self) -> bool:
        """Whether the image-text model has read more since the search was made."""
        if self._worker.busy() or time.monotonic() < self._topped_up + _SEARCHED_EVERY:
            return False
        words = self._controller.session.reading.words
        before, self._searched = self._searched, words and np.count_nonzero(words.vectors.rows >= 0)
        return before != self._searched

    def _show_empty_text(self) -> None:
        if not self._worker.busy():
            self.grid.empty_text = empty_text(self._controller, self.query)
            self.grid.viewport().update()

    def _split_finer(self) -> None:
        self.query = replace(self.query, group_scale=1.5 * self.query.group_scale)
        self.refresh()

    def _move_on(self) -> None:
        is_group = self._shown_tab is Tab.GROUPS and len(self._controller.selection) > 1
        (self.groups if is_group else self.grid).move_on()

    def _caption(self, image: int) -> tiles.Caption:
        controller = self._controller
        text = tiles.caption(
            controller,
            image,
            self._frozen.get(image) if self._shown_tab is Tab.SPOT_CHECK else None,
        )
        instead = self.grid.arrangement.instead.get(image)
        if instead and text.status is Status.CONFIRMED and not controller.table.is_kept[image]:
            return text._replace(badge=tiles.proposal(controller, image, instead))
        return text

    def _heading(self, section: int) -> Heading:
        return (self.groups if self._shown_tab is Tab.GROUPS else self.duplicates).heading(section)


def _is_typing() -> bool:
    """A name that is being typed is for the selection, which must then stay."""
    return QApplication.activePopupWidget() is not None
