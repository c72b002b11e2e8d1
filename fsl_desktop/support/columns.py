"""Tables held as one array a column, with snapshots that cost nothing to take."""

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from fsl_desktop.support.arrays import Array


class Column:
    """Declares a column in a subclass of `Columns`. On a table it reads as a read-only array."""

    def __init__(self, kind: DTypeLike, empty: object = 0) -> None:
        self.kind, self.empty = kind, empty

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, table: "Columns", owner: type) -> Array:
        view = table._arrays[self._name][: len(table)]
        view.flags.writeable = False
        return view


class Columns:
    """Rows are numbered from 0. One thread writes, and others read its snapshots.

    A snapshot shares the arrays. A column is copied only when a row that a snapshot can see is
    about to change, so an edit among a million rows copies just the columns that it touches.
    """

    def __init__(self) -> None:
        self._declared = {n: c for n, c in vars(type(self)).items() if isinstance(c, Column)}
        self._arrays = {name: np.zeros(0, each.kind) for name, each in self._declared.items()}
        self._shared: dict[str, int] = {}  # how many rows of a column a snapshot can see
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def snapshot(self) -> Self:
        self._shared = dict.fromkeys(self._arrays, self._length)
        frozen = copy.copy(self)
        frozen._arrays = self._arrays.copy()
        return frozen

    def grow(self, length: int) -> None:
        for name, array in self._arrays.items():
            if length > len(array):
                declared = self._declared[name]
                larger = np.full(length + length // 4, declared.empty, declared.kind)
                larger[: self._length] = array[: self._length]
                self._arrays[name] = larger
                self._shared.pop(name, None)
        self._length = max(self._length, length)

    def put(self, rows: Array, **columns: Any) -> None:
        """The table grows to hold these rows."""
        if not len(rows):
            return
        self.grow(int(rows.max()) + 1)
        first = rows.min()
        for name, given in columns.items():
            array = self._arrays[name]
            values = np.asarray(given, array.dtype)
            if first < self._shared.get(name, 0):
                if _same(array[rows], values):
                    continue
                array = self._arrays[name] = array.copy()
                del self._shared[name]
            array[rows] = values


def _same(held: Array, values: Array) -> bool:
    return bool(((held == values) | ((held != held) & (values != values))).all())  # NaN too
