"""The views' tabs, with their counts."""

import numpy as np
from PySide6.QtWidgets import QTabBar

from fsl_desktop.engine.browsing.arranging import Arranger
from fsl_desktop.engine.browsing.query import Tab
from fsl_desktop.engine.browsing.tab_counts import TabCounts, tab_counts
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.project.records import Status

_TIPS = {
    Tab.ALL: "Every image in the project's folders",
    Tab.GROUPS: "Similar images together, those least like your examples first",
    Tab.NEXT: "The images whose answers teach the most, and a few at random to measure the model",
    Tab.UNKNOWN: "Images like none of the classes",
    Tab.DUPLICATES: "Exact, near, mirrored and cropped copies",
    Tab.MISTAKES: "Your labels that disagree with the rest",
    Tab.SPOT_CHECK: "The random sample that is being checked",
}
TABS = tuple(_TIPS)
_OF_LABELS = (Tab.GROUPS, Tab.NEXT, Tab.UNKNOWN, Tab.MISTAKES)  # of no use to a count of objects
_MOST_COMPARED = 50_000  # images whose copies are counted unasked


class Tabs(QTabBar):
    def __init__(self, controller: ProjectController) -> None:
        super().__init__(drawBase=False, expanding=False, usesScrollButtons=False)
        self._controller, self._worker = controller, controller.session.worker("count")
        self._arranger, self.found = Arranger(), TabCounts()
        self._counts: dict[Tab, int | None] = {}
        self._counted: object = None
        self.setAccessibleName("Views")
        for place, (tab, tip) in enumerate(_TIPS.items()):
            self.addTab(tab)
            self.setTabToolTip(place, tip)
        controller.changed.connect(self._show)
        controller.pumped.connect(self._count)

    @property
    def busy(self) -> bool:
        return self._worker.busy()

    def has_work(self, tab: Tab) -> bool:
        """False where it has a count, and that is nought."""
        return self._counts.get(tab) != 0

    def _count(self) -> None:
        session = self._controller.session
        versions, learning = session.versions, session.learning
        state = versions.files, versions.embeddings, versions.edits, learning.checked_fit
        if (
            state == self._counted
            or self.busy
            or not (session.reading.is_done and learning.is_current)
        ):
            return
        self._counted, snapshot = state, session.snapshot()
        with_copies = bool(session.project.first_labels) or len(snapshot.table) <= _MOST_COMPARED
        self._worker.submit(
            "count",
            lambda job: tab_counts(snapshot, self._arranger, with_copies, job.check),
            self._take,
        )

    def _take(self, found: TabCounts) -> None:
        self.found = found
        self._show()

    def _show(self) -> None:
        controller, table = self._controller, self._controller.table
        unsure = np.flatnonzero(table.listed & table.has(Status.UNKNOWN))
        self._counts = {
            Tab.UNKNOWN: len(controller.subjects.one_each(unsure) if controller.stacks else unsure),
            Tab.DUPLICATES: self.found.duplicates,
            Tab.MISTAKES: self.found.mistakes,
            Tab.SPOT_CHECK: len(controller.spot_checker.unanswered()),
        }
        for tab in _OF_LABELS:
            self.setTabVisible(TABS.index(tab), not controller.counts_objects)
        for tab, count in self._counts.items():
            if self.tabText(TABS.index(tab)) != (text := f"{tab} {count:,}" if count else tab):
                self.setTabText(TABS.index(tab), text)
