"""The middle of the window: the views, their filters, and the grid that shows them."""

import time
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtWidgets import QApplication, QTabBar, QToolButton, QWidget

from fsl_desktop.engine.browsing.arranging import Arrangement, Arranger
from fsl_desktop.engine.browsing.copies import best_first, disagree
from fsl_desktop.engine.browsing.name_order import NameOrder
from fsl_desktop.engine.browsing.query import Order, Query, Tab
from fsl_desktop.engine.jobs.workers import Job
from fsl_desktop.engine.learning.spot_checker import FrozenPrediction
from fsl_desktop.engine.library.item_table import UNDECIDED, Kind
from fsl_desktop.gui.browser import guidance, tiles
from fsl_desktop.gui.browser.filters import Filters
from fsl_desktop.gui.browser.finder import ClassFinder
from fsl_desktop.gui.browser.grid import Grid
from fsl_desktop.gui.browser.labelling import Labelling
from fsl_desktop.gui.browser.spot_check_hint import spot_check_hint
from fsl_desktop.gui.browser.threshold import Threshold
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import theme
from fsl_desktop.gui.widgets.banner import Banner, Choice
from fsl_desktop.project import edits, model_choice
from fsl_desktop.project.records import Origin, Status
from fsl_desktop.review.groups import TYPICAL
from fsl_desktop.support.arrays import ids
from fsl_desktop.support.formatting import counted

TABS = tuple(Tab)
_TOP_UP_EVERY, _SEARCHED_EVERY = 0.5, 1.5  # seconds


class Browser(QWidget):
    """Tiles keep their places when the model refits. New matches join at the end."""

    def __init__(self, controller: ProjectController) -> None:
        super().__init__()
        self._controller = controller
        self._worker = controller.session.worker("arrange")
        names = NameOrder(controller.session.remembered, controller.project.setting("id"))
        self._arranger = Arranger(names)
        self.query, self._shown_tab = Query(), Tab.ALL
        self.tabs = QTabBar(drawBase=False, expanding=False, usesScrollButtons=False)
        self.tabs.setAccessibleName("Views")
        for place, tab in enumerate(TABS):
            self.tabs.addTab(tab)
            self.tabs.setTabToolTip(place, guidance.TAB_TIPS[tab])
        self.refresh_button = QToolButton()
        self.refresh_button.setText("↻")
        self.refresh_button.setAccessibleName("Refresh")
        self.refresh_button.setToolTip("The labels have changed. Filter and sort again (F5)")
        self.filters, self.hint, self.grid = Filters(controller), Banner("hint"), Grid(controller)
        self.labelling = Labelling(controller, lambda: self.query, self.grid.move_on)
        self._count = theme.label(role="muted")
        tools = (self.refresh_button, self._count, self.filters.name, self.filters.toggle)
        top = theme.row(self.tabs, *tools, margins=(6, 0))
        top.setStretch(0, 1)
        # The hint lies under the grid, so that its coming and going moves no tile.
        self.threshold = Threshold(controller)
        parts = (top, self.filters, self.grid, self.threshold, self.hint)
        self.setLayout(theme.column(*parts, spacing=0))
        self._sorted_by_novelty: object = None
        self._searched: object = None
        self._frozen: dict[int, FrozenPrediction] = {}
        self._outdated = self._provisional = False
        self._topped_up = 0.0
        self._named = self._texts()
        self.grid.caption_of, self.grid.heading_of = self._caption, self._heading
        self.grid.numbered.connect(self.labelling.assign_key)
        self.grid.typed.connect(self.find_class)
        self.grid.section_acted.connect(self._act_on_section)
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
        return self._worker.busy() or (self._outdated and not self.query.is_slow)

    def show_query(self, query: Query) -> None:
        self.query = (
            replace(query, only=tuple(self._frozen)) if query.tab is Tab.SPOT_CHECK else query
        )
        self.tabs.blockSignals(True)
        self.tabs.setCurrentIndex(TABS.index(query.tab))
        self.tabs.blockSignals(False)
        self.filters.show_query(query)
        self.filters.setEnabled(query.tab is not Tab.SPOT_CHECK)
        self._filter()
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
        if not self.filters.name.hasFocus():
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
        self.show_query(Query(order=Order.LIKENESS))

    def find_class(self, typed: str = "") -> None:
        if len(self._controller.selection):
            ClassFinder(self._controller.project, self.grid, typed, self.labelling.assign_named)
        else:
            self._controller.said.emit("Select an image first")

    def main_action(self) -> None:
        if self.grid.arrangement.sections:
            self._act_on_section(self.grid.shape.section_of(self.grid.position or 0))
        elif not (self.query.tab is Tab.SPOT_CHECK and self._controller.spot_checker.unanswered()):
            self.hint.choose()  # never Abandon, which costs an attempt

    def _arrange(self, keep_place: bool) -> None:
        controller, query = self._controller, self.query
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
        if (
            not keep_place
            and self.query.only
            and not self.query.about
            and self.query.tab is Tab.ALL
        ):
            self._controller.select(arrangement.images)
        elif not keep_place and self.query.tab is Tab.SPOT_CHECK:
            self._controller.select(self._controller.spot_checker.unanswered()[:1])
        self.refresh_button.setVisible(stale)
        count = sum(arrangement.totals) or len(arrangement.images)
        bursts = self._controller.table.kind[arrangement.images] == Kind.BURST
        is_stacked = self.query.stacks and not arrangement.sections and bursts.any()
        noun = "image" if not is_stacked else "burst" if bursts.all() else "tile"
        self._count.setText(counted(count, noun))
        self._guide()

    def _edited(self) -> None:
        self._frozen, self._provisional = self._controller.spot_checker.frozen_predictions(), False
        if self.query.tab is Tab.SPOT_CHECK and not self._frozen:
            self.show_query(Query())
        self.tabs.setTabVisible(TABS.index(Tab.SPOT_CHECK), bool(self._frozen))
        self._show_new_name()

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
        self._guide()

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
            if self.query in (Query(), odd_first):
                self.show_query(odd_first)

    def _keep_up(self) -> None:
        controller, query = self._controller, self.query
        if query.words and self._found_more():
            self._arrange(keep_place=not self.grid.is_untouched)
        finished = self._provisional and query.is_slow and controller.session.reading.is_done
        if not (self._outdated or finished) or self._worker.busy():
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

    def _guide(self) -> None:
        controller, query = self._controller, self.query
        if not self._worker.busy():
            self.grid.empty_text = guidance.empty_text(controller, query)
            self.grid.viewport().update()
        if said := spot_check_hint(controller, query.tab is Tab.SPOT_CHECK):
            self.hint.say(said[0], *said[1])
        elif query.only:
            self.hint.say(
                f"Showing {query.about or 'what you lassoed in the plot'}.",
                ("Show all", lambda: self.show_query(Query())),
            )
        elif query.words:
            teach = (f"Add to “{query.name[:30]}”", lambda: self.labelling.assign_named(query.name))
            self.hint.say("The best matches come first. Select those that are right.", teach)
        elif (
            query.name
            and not len(self.grid.images)
            and model_choice.can_offer_words(controller.project)
        ):
            turn_on = partial(
                controller.edit, lambda: model_choice.choose(controller.project, words=True)
            )
            self.hint.say(
                "With words, this searches what the pictures show.", ("Use words", turn_on)
            )
        else:
            self.hint.say(
                guidance.hint(controller, query) if len(self.grid.images) else "", *self._choices()
            )

    def _choices(self) -> list[Choice]:
        if self.query.tab is Tab.GROUPS:
            return [
                ("Fewer groups", partial(self._regroup, 1 / 1.5)),
                ("More", partial(self._regroup, 1.5)),
            ]
        if self.query.tab is Tab.DUPLICATES:
            return [("Keep the best of each set", partial(self._keep_best, None))]
        if self.query.tab is Tab.UNKNOWN:
            return [("Group them", lambda: self.show_query(Query(tab=Tab.GROUPS)))]
        if self.query.tab is Tab.ALL and not self._controller.project.classes:
            return [("Suggest groups", lambda: self.show_query(Query(tab=Tab.GROUPS)))]
        return []

    def _regroup(self, factor: float) -> None:
        self.query = replace(self.query, group_scale=self.query.group_scale * factor)
        self.refresh()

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

    def _heading(self, section: int) -> tuple[str, str]:
        members = self.grid.images[self.grid.shape.span(section)]
        total = self.grid.arrangement.totals[section]
        return guidance.heading(
            self._controller, self._shown_tab, section, members[:200].tolist(), total
        )

    def _keep_best(self, section: int | None) -> None:
        """Of all sets, those whose labels disagree are left for a person."""
        controller, grid = self._controller, self.grid
        sections = range(len(grid.arrangement.sections)) if section is None else [section]
        state = controller.session.snapshot()
        sets = [best_first(grid.images[grid.shape.span(each)], state) for each in sections]
        agreed = [each for each in sets if not disagree(each, controller.table)]
        rest = np.concatenate([ids(), *(each[1:] for each in agreed)])
        rest = rest[~controller.table.has(Status.EXCLUDED)[rest]].tolist()
        if section is not None and not agreed:
            grid.select_section(section)
        elif controller.edit(lambda: edits.set_aside(rest, Status.EXCLUDED)):
            left = f" Sets whose labels disagree are left: {len(sets) - len(agreed):,}." * (
                len(sets) > len(agreed)
            )
            controller.said.emit(
                f"Excluded {counted(len(rest), 'copy', 'copies')}. No file is deleted.{left}"
            )

    def _act_on_section(self, section: int) -> None:
        if self._shown_tab is Tab.DUPLICATES:
            self._keep_best(section)
            return
        span = self.grid.shape.span(section)
        typical = self.grid.images[span][:TYPICAL].tolist()
        self._controller.select(typical)

        def named(name: str) -> None:
            if self.labelling.add_examples(name, typical, Origin.GROUPED):
                self.grid.go_to(span.stop)

        ClassFinder(self._controller.project, self.grid, "", named)
