"""What to do about a set of copies."""

import numpy as np

from fsl_desktop.engine.library.item_table import CODE, ItemTable
from fsl_desktop.engine.snapshot import Snapshot
from fsl_desktop.exchange.formats import DECIDED
from fsl_desktop.project.records import Status
from fsl_desktop.support.arrays import Array


def best_first(copies: Array, state: Snapshot) -> Array:
    """A copy that a person has labelled is best, and then the largest file."""
    table, sizes = state.table, state.files.size[state.items.file[copies]]
    decisions = table.decision[copies]
    order = (-sizes, decisions != CODE[Status.CONFIRMED], decisions == CODE[Status.EXCLUDED])
    ordered: Array = copies[np.lexsort(order)]
    return ordered


def disagree(copies: Array, table: ItemTable) -> bool:
    """Whether people have given them different labels."""
    decided = copies[
        np.isin(table.decision[copies], [CODE[each] for each in (*DECIDED, Status.NONE)])
    ]
    return len({frozenset(table.labels_of(item)) for item in decided.tolist()}) > 1
