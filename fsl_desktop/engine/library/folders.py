"""Keeping the item table in step with the project, and the project with its folders."""

from collections.abc import Callable

import numpy as np

from fsl_desktop.engine.library.folder_scanner import FolderScanner
from fsl_desktop.engine.library.item_table import ItemTable
from fsl_desktop.engine.library.label_follower import LabelFollower, Signatures
from fsl_desktop.engine.library.range_measurer import RangeMeasurer
from fsl_desktop.engine.shared import Shared
from fsl_desktop.media.find import Skipped
from fsl_desktop.project import tracking
from fsl_desktop.support.arrays import Array, is_among


class Folders:
    """The part of a session that finds files and keeps labels on them. For the owner's thread."""

    def __init__(
        self,
        shared: Shared,
        table: ItemTable,
        followed: Callable[[Array], None],
        measured: Callable[[], None],
    ) -> None:
        """`followed` is told of the items whose labels have moved to edited pictures."""
        project, worker = shared.project, shared.worker
        self._shared, self._project, self._table, self._tell = shared, project, table, followed
        self._scanner = FolderScanner(project, worker("scan"), repeat=shared.is_window)
        self._follower = LabelFollower(project, table, worker("follow"), self._followed)
        self.ranges = RangeMeasurer(project, table, worker("measure"), measured)
        self._listed_for: object = None
        self._moves = 0
        self._may_follow = False

    @property
    def missing(self) -> set[int]:
        return self._scanner.missing

    @property
    def skipped(self) -> dict[int, Skipped]:
        return self._scanner.skipped

    @property
    def is_listing(self) -> bool:
        """Whether some folder has not been looked through yet."""
        return self._scanner.is_listing

    @property
    def set_aside(self) -> dict[int, int]:
        """Each decided item whose picture has changed, and the item that is in its place."""
        return self._follower.set_aside

    @property
    def gone(self) -> Array:
        """The decided items whose files have left the folders, or changed."""
        return self._follower.strays()

    # For the session

    @property
    def is_scanning(self) -> bool:
        return self._scanner.is_scanning

    @property
    def is_following(self) -> bool:
        return self._follower.busy

    @property
    def version(self) -> int:
        """Rises when files come, go or are renamed."""
        return self._moves + self._scanner.version

    def scan(self) -> None:
        self._scanner.step()

    def look_again(self) -> None:
        self._scanner.look_again()

    def hold_off(self) -> None:
        self._scanner.hold_off()

    def take_touched(self) -> Array:
        """Update the table, and return the items whose file, folder or decision has changed."""
        project, table, mode = self._project, self._table, self._shared.mode
        touched = project.take_touched()
        state = mode, project.folders.copy(), self.missing, project.tones, project.has_videos
        if self._listed_for != state:
            self._listed_for, touched = state, project.items.ids
        if len(touched):
            self._moves += table.update(project, touched)
            strays = table.content_key[self._strays()]
            self._may_follow |= bool(is_among(table.content_key[touched], strays).any())
        return touched

    def follow_contents(self) -> bool:
        """Move labels to wherever their very bytes now are. Returns whether any moved."""
        if not self._may_follow:
            return False
        table, strays = self._table, self._strays()
        twins = np.flatnonzero(table.listed & ~table.worked_on)
        twins = twins[is_among(table.content_key[twins], table.content_key[strays])]
        strays = strays[is_among(table.content_key[strays], table.content_key[twins])]
        since = (
            dict(zip(e.tolist(), table.since[e].tolist(), strict=True)) for e in (strays, twins)
        )
        moved = tracking.follow_contents(self._project, *since)
        self._moves += moved
        self._may_follow = False
        return moved

    def watch_pictures(
        self, all_read: bool, is_read: Array, signatures: Signatures, may_measure: bool
    ) -> None:
        """Measure the range of deep pictures, and look for labelled ones that were edited."""
        mode, versions = self._shared.mode, self._shared.versions
        if self.is_listing or (self.is_scanning and not self._shared.is_window):
            return
        self.ranges.step((versions.edits, versions.files, mode), may_measure)
        if mode.scans:
            state = versions.edits, versions.files, versions.embeddings
            self._follower.step(state, all_read and not self.ranges.busy, is_read, signatures)

    def _followed(self, moved: Array) -> None:
        self._shared.versions.count_edit()
        self._moves += len(moved)
        self._tell(moved)

    def _strays(self) -> Array:
        table = self._table
        outside = np.flatnonzero(table.worked_on & ~table.listed)
        known: Array = outside[table.content_key[outside] != 0]
        return known
