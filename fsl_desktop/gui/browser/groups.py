"""Naming the groups of similar images, one after another."""

from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Signal

from fsl_desktop.engine.browsing.nouns import proposed_noun
from fsl_desktop.gui.browser.finder import ClassFinder
from fsl_desktop.gui.browser.grid import Grid, Heading
from fsl_desktop.gui.browser.labelling import Labelling
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.project.records import Origin, Status
from fsl_desktop.review.groups import TYPICAL
from fsl_desktop.support.arrays import Array, ids
from fsl_desktop.support.formatting import counted

_SURE, _MOST = 0.9, 0.8  # the confidence and the share of members that make a repeat


class Groups(QObject):
    """A group's most typical members are selected, so any way of labelling names it."""

    all_named = Signal()

    def __init__(
        self,
        controller: ProjectController,
        grid: Grid,
        labelling: Labelling,
        split_finer: Callable[[], None],
    ) -> None:
        super().__init__(grid)
        self._controller, self._grid, self._labelling = controller, grid, labelling
        self.split_finer = split_finer
        self._nouns: dict[tuple[int, ...], str] = {}

    @property
    def current(self) -> int | None:
        """The selected one, unless it has a name."""
        if not self._grid.arrangement.sections:
            return None
        section = self._grid.shape.section_of(self._grid.position or 0)
        return self._next() if self._label(section) else section

    def start(self) -> None:
        sections = range(len(self._grid.arrangement.sections))
        self._controller.session.reading.tower.urgent = np.concatenate(
            [ids(), *map(self._typical, sections)]
        )
        self._select(self._next())

    def move_on(self) -> None:
        if (section := self._next()) is None:
            self.all_named.emit()
        self._select(section)

    def is_repeat(self, section: int) -> bool:
        """Whether nearly all its members surely have one class."""
        table, fit = self._controller.table, self._controller.session.learning.answering_fit
        members = self._grid.arrangement.members[section]
        sure = np.bincount(table.label[members[table.confidence[members] >= _SURE]], minlength=1)
        return bool(fit and fit.has_probabilities and sure.max() >= _MOST * len(members))

    def heading(self, section: int) -> Heading:
        arrangement, label = self._grid.arrangement, self._label(section)
        shown, size = arrangement.sections[section], len(arrangement.members[section])
        name = self._controller.project.classes[label].name if label else f"Group {section + 1}"
        actions = {"Rename…" if label else "Name it…": partial(self.ask_name, section)}
        if shown < size:
            whole = partial(self._grid.arrange, arrangement.with_whole(section), keep_place=True)
            actions[f"Show all {size:,}"] = whole
        return Heading(
            f"{name} · {f'{shown} of ' * (shown < size)}{counted(size, 'image')}", actions
        )

    def proposal(self, section: int) -> str:
        """An everyday noun. One that fits most groups, such as "hand", tells none apart."""
        nouns = [*map(self._noun, range(len(self._grid.arrangement.sections)))]
        return nouns[section] * (nouns.count(nouns[section]) <= max(1, len(nouns) / 2))

    def ask_name(self, section: int) -> None:
        self._select(section)
        ClassFinder(self._controller.project, self._grid, "", partial(self.name, section), True)

    def name(self, section: int, name: str) -> None:
        """The selection becomes its examples, since a person may have corrected that."""
        chosen, members = self._controller.selection, self._grid.arrangement.members[section]
        if len(chosen) < 2 or not np.isin(chosen, members).all():
            self._select(section)
        frames = self._labelling.with_frames(self._controller.selection)
        if self._labelling.add_examples(name, frames, Origin.GROUPED):
            self.move_on()

    def _next(self) -> int | None:
        """The first without a name, but repeats come last."""
        sections = range(len(self._grid.arrangement.sections))
        return min(
            (each for each in sections if not self._label(each)), key=self.is_repeat, default=None
        )

    def _noun(self, section: int) -> str:
        tower = self._controller.session.reading.tower.vectors
        read = tuple(each for each in self._typical(section).tolist() if tower and each in tower)
        if tower and read and read not in self._nouns:
            self._nouns[read] = proposed_noun(tower[ids(read)])
        return self._nouns.get(read, "")

    def _typical(self, section: int) -> Array:
        return self._grid.arrangement.members[section][:TYPICAL]

    def _label(self, section: int) -> int | None:
        """That which a person has given most of its typical members."""
        table, typical = self._controller.table, self._typical(section).tolist()
        given = Counter(
            int(table.label[e]) for e in typical if table.status_of(e) is Status.CONFIRMED
        )
        return given.most_common(1)[0][0] if 2 * given.total() > len(typical) else None

    def _select(self, section: int | None) -> None:
        if section is not None:
            self._controller.select(self._typical(section))
            self._grid.verticalScrollBar().setValue(int(self._grid.shape.tops[section]))
