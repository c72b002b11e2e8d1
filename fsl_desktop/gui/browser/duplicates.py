"""Settling the sets of copies."""

from functools import partial

import numpy as np

from fsl_desktop.engine.browsing.copies import best_first, disagree
from fsl_desktop.gui.browser.grid import Grid, Heading
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.project import edits
from fsl_desktop.project.records import Status
from fsl_desktop.support.arrays import ids
from fsl_desktop.support.formatting import counted


class Duplicates:
    def __init__(self, controller: ProjectController, grid: Grid) -> None:
        self._controller, self._grid = controller, grid

    def heading(self, section: int) -> Heading:
        members, table = self._grid.arrangement.members[section], self._controller.table
        is_exact = not np.ptp(table.content_key[members])
        title = f"{len(members):,} {'exact' if is_exact else 'near'} copies"
        if disagree(members, table):
            select = partial(self._grid.select_section, section)
            return Heading(f"{title} · their labels disagree", {"Select all": select})
        return Heading(title, {"Keep the best": partial(self.keep_best, section)})

    def keep_best(self, section: int | None = None) -> None:
        """Of one set or of all. Those whose labels disagree are left for a person."""
        controller, members = self._controller, self._grid.arrangement.members
        state = controller.session.snapshot()
        sets = [best_first(e, state) for e in (members if section is None else [members[section]])]
        agreed = [each for each in sets if not disagree(each, controller.table)]
        rest = np.concatenate([ids(), *(each[1:] for each in agreed)])
        rest = rest[~controller.table.has(Status.EXCLUDED)[rest]].tolist()
        if controller.edit(lambda: edits.give_status(rest, Status.EXCLUDED)):
            left = len(sets) - len(agreed)
            controller.said.emit(
                f"Excluded {counted(len(rest), 'copy', 'copies')}. No file is deleted."
                + f" Sets whose labels disagree are left: {left:,}." * bool(left)
            )
