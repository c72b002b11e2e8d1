"""A number for each set of class ids, so that a column of the item table can hold one.

The numbers hold within this process, and 0 is the empty set. Safe on any thread.
"""

import threading
from collections.abc import Collection, Iterable

import numpy as np

from fsl_desktop.support.arrays import Array, ids

_sets: list[tuple[int, ...]] = [()]
_codes: dict[tuple[int, ...], int] = {(): 0}
_lock = threading.Lock()


def code_of(classes: Iterable[int]) -> int:
    if (key := tuple(sorted(classes))) not in _codes:
        with _lock:
            if key not in _codes:
                _sets.append(key)
                _codes[key] = len(_sets) - 1
    return _codes[key]


def classes_of(code: int) -> tuple[int, ...]:
    return _sets[code]


def codes_of(has: Array, classes: Array) -> Array:
    """From (n, classes) booleans."""
    codes, filled = np.zeros(len(has), int), has.any(1)
    kinds, kind = np.unique(has[filled], axis=0, return_inverse=True)
    codes[filled] = ids(code_of(classes[each].tolist()) for each in kinds)[kind.ravel()]
    return codes


def holding(codes: Array, label: int) -> Array:
    found: Array = np.array([label in each for each in _sets[:]])[codes]
    return found


def within(codes: Array, classes: Collection[int]) -> Array:
    """Each set, less its members that are not among these."""
    kinds, kind = np.unique(codes, return_inverse=True)
    left: Array = ids(code_of(set(_sets[each]) & set(classes)) for each in kinds.tolist())[kind]
    return left


def members(codes: Array) -> tuple[Array, Array]:
    """A pair for each member of each set: the set's place among the codes, and the class."""
    pairs = [(at, key) for at in np.flatnonzero(codes).tolist() for key in _sets[codes[at]]]
    places, classes = np.array(pairs, np.int64).reshape(-1, 2).T
    return places, classes
