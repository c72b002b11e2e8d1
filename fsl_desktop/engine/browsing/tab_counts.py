"""The counts of the views that take some work to find."""

from typing import NamedTuple

from fsl_desktop.engine.browsing.arranging import Arranger
from fsl_desktop.engine.browsing.mistakes import suspects
from fsl_desktop.engine.snapshot import Snapshot
from fsl_desktop.project.records import Status
from fsl_desktop.support.progress import Check


class TabCounts(NamedTuple):
    """None until they are known."""

    mistakes: int | None = None
    duplicates: int | None = None  # sets of which more than one copy is still kept


def tab_counts(state: Snapshot, arranger: Arranger, with_copies: bool, check: Check) -> TabCounts:
    is_kept = ~state.table.has(Status.EXCLUDED)
    sets = arranger.copies(state, check) if with_copies else None
    duplicates = None if sets is None else sum(int(is_kept[each].sum() > 1) for each in sets)
    return TabCounts(len(suspects(state, check)), duplicates)
