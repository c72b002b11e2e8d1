"""Keeping the item table in step with the project, and the project with its folders."""

import numpy as np

from fsl_desktop.engine.library.folder_scanner import FolderScanner
from fsl_desktop.engine.library.item_table import UNDECIDED, ItemTable
from fsl_desktop.project import tracking
from fsl_desktop.project.project import Project
from fsl_desktop.support.arrays import Array, is_among


class Library:
    """For the owner's thread."""

    def __init__(self, project: Project, table: ItemTable, scanner: FolderScanner) -> None:
        self._project, self._table, self.scanner = project, table, scanner
        self._seen_folders: object = None
        self._moves = 0
        self._may_follow = False

    @property
    def version(self) -> int:
        """Rises when files come, go or are renamed."""
        return self._moves + self.scanner.version

    def touch_all(self) -> None:
        self._seen_folders = None

    def take_touched(self) -> Array:
        """Update the table, and return the items whose file, folder or decision has changed."""
        project, table = self._project, self._table
        touched = project.take_touched()
        if (
            folders := (project.folders.copy(), self.scanner.missing, project.tones)
        ) != self._seen_folders:
            self._seen_folders, touched = folders, project.items.ids
        if len(touched):
            self._moves += table.update(project, touched)
            strays = table.content_key[self._strays()]
            self._may_follow |= bool(is_among(table.content_key[touched], strays).any())
        return touched

    def note_moves(self, count: int) -> None:
        self._moves += count

    def follow_contents(self) -> bool:
        """Move labels to wherever their pictures now are. Returns whether any moved."""
        if not self._may_follow:
            return False
        table, strays = self._table, self._strays()
        twins = np.flatnonzero(table.listed & (table.decision == UNDECIDED))
        twins = twins[is_among(table.content_key[twins], table.content_key[strays])]
        strays = strays[is_among(table.content_key[strays], table.content_key[twins])]
        since = (
            dict(zip(e.tolist(), table.since[e].tolist(), strict=True)) for e in (strays, twins)
        )
        moved = tracking.follow_contents(self._project, *since)
        self._moves += moved
        self._may_follow = False
        return moved

    def _strays(self) -> Array:
        table = self._table
        outside = np.flatnonzero((table.decision != UNDECIDED) & ~table.listed)
        known: Array = outside[table.content_key[outside] != 0]
        return known
