"""What the panes of one open project share: its session, the selection, and news of changes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from fsl_desktop.abilities import Abilities
from fsl_desktop.embedding.devices import limit_blas
from fsl_desktop.engine.browsing.query import Query
from fsl_desktop.engine.jobs import ui_priority
from fsl_desktop.engine.learning.fit import Fit
from fsl_desktop.engine.output.object_results import counts_objects
from fsl_desktop.engine.session import Session
from fsl_desktop.errors import FslError
from fsl_desktop.gui.state.counting import Counting
from fsl_desktop.gui.state.heat import Heat
from fsl_desktop.gui.state.pictures import Pictures
from fsl_desktop.project import settings
from fsl_desktop.project.project import Edit
from fsl_desktop.review import accuracy
from fsl_desktop.support.arrays import Array

_PUMP_MS = 20
_LATE = 0.03  # seconds after one pump, by which the next is overdue


class ProjectController(QObject):
    """Pumps a session from a timer, and turns its changes into signals. For the GUI thread.

    Each pane reads the session, edits through `edit` or `attempt`, and redraws on these signals.
    The selection is held here too.
    """

    edited = Signal()  # a person's decisions, the classes or the settings
    listed = Signal()  # which files there are
    changed = Signal()  # either of those, or the model's answers
    selected = Signal()
    pumped = Signal()
    noticed = Signal()  # the session may have new notices
    said = Signal(str)  # a passing remark for the status bar
    wrote = Signal(str, object)  # a sentence on what was written, and its Path
    asked_to_show = Signal(object)  # a Query
    asked_to_import = Signal(object)  # the Path of a data set that was dropped

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self.session, self.project, self.table = session, session.project, session.table
        limit_blas()
        self.subjects, self.spot_checker = session.subjects, session.spot_checker
        self.pictures, self.heat = Pictures(session, self), Heat(session, self)
        self.counting = Counting(session, self)
        self.background = session.worker("background")
        self.exports, self.trials = session.worker("export"), session.worker("trials")
        self.selection: Array = np.zeros(0, int)
        self.current: int | None = None
        self.is_single_frame = False  # whether the selection is one frame of a stack
        self.is_pinned = False  # the current picture stays, whatever the grid comes to show
        self.spreads_bursts = self.shows_model_view = False
        self._checked: Fit | None = None
        self._seen = replace(session.versions)
        self._shown: object = None  # what the pictures depend on, besides the files
        self._timer = QTimer(self, interval=_PUMP_MS)
        self._timer.timeout.connect(self._pump)
        self._timer.start()

    @property
    def classes(self) -> list[int]:
        """In the order of the cards, which is that of the number keys."""
        return sorted(self.project.classes)

    @property
    def stacks(self) -> bool:
        """Whether a burst is shown, and labelled, as one."""
        return settings.burst_gap(self.project) is not None and not self.spreads_bursts

    @property
    def has_words(self) -> bool:
        return self.session.learning.combination.has_words

    @property
    def counts_objects(self) -> bool:
        return counts_objects(self.session)

    @property
    def estimates(self) -> dict[int, accuracy.ClassEstimate]:
        return self._checked.estimates if self._checked else {}

    def why_not(self, work: Abilities) -> str:
        """Why the project's model cannot do this. Empty if it can."""
        return self.session.learning.combination.why_not(work)

    def stack_size(self, item: int) -> int:
        return int(self.table.subject_size[item]) if self.stacks else 1

    def close(self) -> None:
        self._timer.stop()
        self.session.close()

    def select(
        self,
        images: Sequence[int] | Array,
        current: int | None = None,
        is_single_frame: bool = False,
    ) -> None:
        ui_priority.expect_window(0)
        self.is_single_frame = is_single_frame
        self.selection = np.array(images, int)
        self.current = int(self.selection[0]) if current is None and len(images) else current
        self.selected.emit()

    def attempt(self, action: Callable[[], object]) -> bool:
        """Run what a person asked for, and show why if it cannot be done."""
        ui_priority.expect_window(0)
        try:
            action()
        except FslError as error:
            self.session.notices.error(str(error))
            return False
        finally:
            self._announce()
        return True

    def show_query(self, query: Query) -> None:
        self._announce()  # the view may be one that the last action has just made
        self.asked_to_show.emit(query)

    def when_final(self, action: Callable[[], object], improved: bool = False) -> None:
        """Attempt it once the scores are final, for what is kept or handed over."""
        self.session.learning.when_final(partial(self.attempt, action), improved)

    def when_searched(self, action: Callable[[], object]) -> None:
        """Attempt it once every picture's objects have been found."""
        self.session.finding.when_done(partial(self.attempt, action))

    def edit(self, build: Callable[[], Edit]) -> bool:
        return self.attempt(lambda: self.session.apply(build()))

    def _pump(self) -> None:
        self.session.pump()
        self.pictures.step()
        self.heat.step()
        self.counting.step()
        self._announce()
        self.pumped.emit()
        ui_priority.expect_window(_LATE)

    def _announce(self) -> None:
        self.noticed.emit()
        seen, self._seen = self._seen, replace(self.session.versions)
        checked, self._checked = self._checked, self.session.learning.checked_fit
        if seen.edits != self._seen.edits:
            self.edited.emit()
        shown, self._shown = self._shown, (self.project.tones, len(self.session.reading.errors))
        if seen.files != self._seen.files or shown != self._shown:
            self.pictures.drop_outdated()
        if seen.files != self._seen.files:
            self.listed.emit()
        if seen != self._seen or checked is not self._checked:
            self.changed.emit()
