"""Which items make up a subject, and counting by subjects."""

from collections.abc import Iterator

import numpy as np

from fsl_desktop.engine.library.item_table import ItemTable
from fsl_desktop.project.records import Status
from fsl_desktop.support.arrays import Array, chunks, is_among, run_starts


class Subjects:
    """A still and a clip are one item each, and a burst is many. On a snapshot, for any thread."""

    def __init__(self, table: ItemTable) -> None:
        self._table = table

    def members(self, items: Array) -> Array:
        """The items, and then the other items of their subjects."""
        table = self._table
        if not len(shared := items[table.subject_size[items] > 1]):
            return items
        others = is_among(table.subject, table.subject[shared])
        others[items] = False
        return np.concatenate([items, np.flatnonzero(others)])

    def one_each(self, items: Array) -> Array:
        """In a subject's first place stands its deciding item, if that is among them."""
        table = self._table
        if not len(places := np.flatnonzero(table.subject_size[items] > 1)):
            return items
        shared = items[places]
        _, firsts = np.unique(subjects := table.subject[shared], return_index=True)
        order = np.lexsort((~table.is_deciding[shared], subjects))
        chosen = items.copy()
        chosen[places[firsts]] = shared[order[run_starts(subjects[order])]]
        return np.delete(chosen, np.delete(places, firsts))

    def to_check(self, items: Array) -> Array:
        """One each of those with an answer that a person has not given, even to a copy."""
        table = self._table
        items = items[(table.open & (table.guess > 0))[items]]
        return self.one_each(items[~table.copies_of_examples(items)])

    def batches(self, items: Array, size: int) -> Iterator[Array]:
        """The read members of these items' subjects, this many subjects at a time."""
        firsts = self.one_each(items)
        for part in chunks(len(firsts), size):
            members = self.members(firsts[part])
            yield members[self._table.embedded[members]]

    def numbered(self, items: Array) -> Array:
        """From 0, equal for those that are scored together. One without a class is alone."""
        table = self._table
        keys = np.where(table.are_without_class(items), -items, table.subject[items])
        numbers: Array = np.unique(keys, return_inverse=True)[1]
        return numbers

    def example_counts(self) -> Array:
        """By class id: its independent examples. A subject counts once, and so does a take."""
        table = self._table
        items = np.flatnonzero(table.has(Status.CONFIRMED))
        sources = np.where(table.take[items], -table.take[items], table.subject[items])
        keys = np.stack([sources, table.label[items], table.others[items]], 1)
        return table.label_counts(items[np.unique(keys, axis=0, return_index=True)[1]])
