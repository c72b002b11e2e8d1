"""Array types and the few operations that every layer needs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from array_api_compat import array_namespace
from numpy.typing import NDArray

Array = NDArray[Any]


def unit(rows: Array) -> Array:
    """Rows scaled to length one; a row of zeros stays as it is."""
    scaled: Array = rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-8)
    return scaled


def softmax(logits: Array) -> Array:
    xp = array_namespace(logits)
    raised = xp.exp(logits - xp.max(logits, axis=-1, keepdims=True))
    shares: Array = raised / xp.sum(raised, axis=-1, keepdims=True)
    return shares


def sigmoid(logits: Array) -> Array:
    shares: Array = (1 + array_namespace(logits).tanh(logits / 2)) / 2
    return shares


def constant(values: Array, beside: Array) -> Array:
    """As the same kind of array as `beside`, which is a torch tensor while a model is exported."""
    converted: Array = array_namespace(beside).asarray(values.astype(np.float32, copy=False))
    return converted


def squared_distances(rows: Array, others: Array) -> Array:
    """(n, d) and (m, d) to (n, m)."""
    lengths = (rows * rows).sum(1)[:, None] + (others * others).sum(1)
    distances: Array = array_namespace(rows).clip(lengths - 2 * (rows @ others.T), min=0.0)
    return distances


def ridge_solve(gram: Array, ridge: float, columns: Array) -> Array:
    """(gram + ridge I)⁻¹ columns, changing `gram`. SciPy's quicker solvers would hold the GIL."""
    gram[np.diag_indices_from(gram)] += ridge
    return np.linalg.solve(gram, columns)


def one_hot(columns: Array, count: int) -> Array:
    marks: Array = columns[:, None] == np.arange(count)
    return marks


def run_starts(ascending: Array) -> Array:
    """Where each run of equal values begins. No value may be negative."""
    return np.flatnonzero(np.diff(ascending, prepend=-1))


def least(keys: Array, count: int) -> Array:
    """The places of so many of the least, in order."""
    places = np.argpartition(keys, count)[:count] if len(keys) > count else np.arange(len(keys))
    ordered: Array = places[np.argsort(keys[places])]
    return ordered


def chunks(count: int, size: int) -> Iterator[slice]:
    for start in range(0, count, size):
        yield slice(start, start + size)


def ids(keys: Iterable[int] = ()) -> Array:
    return np.fromiter(keys, np.int64)


def place_of(value: int | None, values: Array) -> int | None:
    listed = values.tolist()
    return listed.index(value) if value in listed else None


def is_among(values: Array, few: Array) -> Array:
    """As `np.isin` for integers, which would sort them all. Their last bits rule out most."""
    if not len(few):
        return np.zeros(len(values), bool)
    ends, ordered = np.zeros(1 << 16, bool), np.sort(few)
    ends[few.astype(np.uint16)] = True
    places = np.flatnonzero(found := ends.take(values.astype(np.uint16)))
    found[places] = (
        ordered.take(np.searchsorted(ordered, values[places]), mode="clip") == values[places]
    )
    return found


def as_float32(values: Array) -> Array:
    """A new array. Finite half-precision numbers convert five times as fast as by `astype`."""
    if values.dtype != np.float16:
        xp = array_namespace(values)
        converted: Array = xp.astype(values, xp.float32)
        return converted
    bits = values.view(np.int16).astype(np.int32)
    bits <<= 13  # lines up the mantissa
    bits &= ~0x70000000  # clears the copies of the sign bit
    widened = bits.view(np.float32)
    widened *= np.float32(2.0**112)  # the difference of the exponents' biases
    return widened


class Rows(Protocol):
    """An array, or something that fetches rows only when they are indexed."""

    def __len__(self) -> int: ...

    def __getitem__(self, places: Any, /) -> Array: ...


@dataclass(frozen=True)
class LazyRows:
    fetch: Callable[[Array], Array]
    keys: Array

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, places: Any) -> Array:
        wanted = self.keys[places]
        rows = self.fetch(np.atleast_1d(wanted))
        return rows if np.ndim(wanted) else rows[0]
