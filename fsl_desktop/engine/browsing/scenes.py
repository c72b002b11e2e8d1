"""The frames that repeat a scene but for something small, found a part at a time."""

import numpy as np

from fsl_desktop.engine.browsing.split_groups import fingerprints_of
from fsl_desktop.engine.snapshot import Snapshot
from fsl_desktop.review.duplicates import frames_with_small_change
from fsl_desktop.review.suggest import missed_changes
from fsl_desktop.support.arrays import Array, chunks
from fsl_desktop.support.progress import Check

_PART, _PARTS_AT_ONCE = 1024, 8


class Scenes:
    """Comparing all of a large folder would keep a person waiting, so each asking goes further."""

    def __init__(self, state: Snapshot, images: Array, _check: Check) -> None:
        """`images` are in order of name."""
        places, self._marks = fingerprints_of(state, images)
        self._images, self._plain = images[places], np.full(len(places), -1)
        parts = [*chunks(len(places), _PART)]
        order = np.random.default_rng(state.fit.number if state.fit else 0).permutation(len(parts))
        self._due = [parts[each] for each in order]

    def missed(self, state: Snapshot, check: Check) -> Array:
        """The items that get the same label as their scene without that thing."""
        for _ in range(min(_PARTS_AT_ONCE, len(self._due))):
            found = frames_with_small_change(self._marks[part := self._due[-1]], check)
            self._plain[part] = np.where(found < 0, -1, found + part.start)
            self._due.pop()
        items: Array = self._images[
            missed_changes(self._plain, state.table.own_guess[self._images])
        ]
        return items
