"""How a label given in the window was made. Only some kinds can grade the model."""

from collections.abc import Mapping

from fsl_desktop.engine.browsing.query import Order, Query, Tab
from fsl_desktop.engine.library.item_table import ItemTable
from fsl_desktop.engine.subjects.subjects import Subjects
from fsl_desktop.project.records import Origin, Status
from fsl_desktop.support.arrays import ids

_FIRST_EXAMPLES = 5


def origin_in(query: Query) -> Origin | None:
    """Of any label given in this view, if the model had a say in what it shows."""
    if query.tab is Tab.SPOT_CHECK:
        return Origin.SPOT_CHECK
    if query.tab is Tab.MISTAKES:
        return Origin.KEPT
    if query.tab is Tab.GROUPS or query.only:
        return Origin.GROUPED
    by_model = query.tab in (Tab.NEXT, Tab.UNKNOWN) or query.label or query.words
    one_sided = len({Status.PREDICTED, Status.UNKNOWN} & set(query.statuses)) == 1
    is_plain = query.order in (Order.NAME, Order.DATE) and not (by_model or one_sided)
    return None if is_plain else Origin.SUGGESTED


def with_origins(
    table: ItemTable, query: Query, labels: Mapping[int, tuple[int, ...]], is_agreeing: bool
) -> dict[int, tuple[tuple[int, ...], Origin]]:
    """`is_agreeing` is for labels that a person took as shown, and did not name."""
    by_view, subjects = origin_in(query), Subjects(table)
    counts = subjects.example_counts()
    is_bulk = len(subjects.one_each(ids(labels))) > 1 and by_view is not Origin.KEPT

    def origin(item: int, label: tuple[int, ...]) -> Origin:
        agrees = set(table.labels_of(item)) == set(label)
        if is_bulk and agrees and (is_agreeing or by_view):
            return Origin.BULK
        if by_view:
            return by_view
        # A class's first examples are picked for what they are, not for what the model said.
        if label and counts[label[-1]] < _FIRST_EXAMPLES and not is_agreeing:
            return Origin.DROPPED
        return Origin.REVIEWED if agrees or label == (table.guess[item],) else Origin.CORRECTED

    return {item: (label, origin(item, label)) for item, label in labels.items()}
