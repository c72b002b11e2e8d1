"""Copies that were mirrored, turned or cropped, found from the pictures' signatures.

Likely pairs come from numbers that no turn changes, and `alignment` then lays one on the other.
To bound the time, fewer crops are looked for in a large folder, and pairs are tried from the
likeliest down only for as long as they yield copies.
"""

import numpy as np
from scipy.fft import dct

from fsl_desktop.media.signature import grids
from fsl_desktop.methods.folds import linked
from fsl_desktop.review import alignment
from fsl_desktop.review.duplicates import tree_of
from fsl_desktop.support.arrays import Array, Rows, chunks, ids, unit
from fsl_desktop.support.progress import Check, checked

# The crops that are looked for first, as their middle's x and y and their half width and height. A
# picture runs from -1 to 1.
_WINDOWS = np.array(
    [(0, 0, 1, 1), (0, 0, 0.9, 0.9), (0, 0, 0.8, 0.8), (0, 0, 0.75, 1), (0, 0, 1, 0.75)]
    + [(x, y, 0.85, 0.85) for x in (-0.12, 0.12) for y in (-0.12, 0.12)]
    + [(0, 0, 0.7, 0.7)]
    + [(x, y, 0.75, 0.75) for x in (-0.25, 0.25) for y in (-0.25, 0.25)],
    np.float32,
)
_MOST_INDEXED, _MOST_GUESSES = 200_000, 400_000  # windows, and pairs
_PATIENCE = 8000  # pairs in a row, of which under a hundredth are copies
_NEIGHBOURS, _TRIED = 24, 4  # for each picture
_COARSE = 8
_LEAST_LIKENESS = 0.8  # of coarse grids, for a pair to be tried
_LEAST_GAIN = 2.0  # how much better a copy must fit once it has been moved
_LARGEST_SET = 24  # more are pictures of one plain pattern, and not copies of one picture
_AT_ONCE = 512
_GUESS = np.dtype(
    [(e, np.int32) for e in ("copy", "source", "window", "turn")] + [("likeness", "f4")]
)


def altered_copies(signatures: Rows, check: Check) -> tuple[Array, Array]:
    """The places of the two pictures of each pair."""
    if (count := len(signatures)) < 2:
        return ids(), ids()
    guesses = _guesses(signatures, check)
    is_unmoved = (guesses["window"] == 0) & (guesses["turn"] == 0)
    guesses = guesses[np.lexsort((-guesses["likeness"], is_unmoved))]
    right, last_yield = [guesses[:0]], 0
    for part in checked(chunks(len(guesses), _AT_ONCE), check):
        right.append(guesses[part][_are_right(guesses[part], signatures)])
        last_yield = part.stop if len(right[-1]) > _AT_ONCE // 100 else last_yield
        if part.stop - last_yield > _PATIENCE:
            break
    found = np.concatenate(right)
    ones, others = found["copy"].astype(np.int64), found["source"].astype(np.int64)
    sets = linked([(ones, others)], count)
    is_small = np.bincount(sets)[sets[ones]] <= _LARGEST_SET
    return ones[is_small], others[is_small]


def _guesses(signatures: Rows, check: Check) -> Array:
    count = len(signatures)
    windows = _WINDOWS[: max(2, _MOST_INDEXED // count)]
    parts = (_described(signatures[e], windows) for e in checked(chunks(count, _AT_ONCE), check))
    coarse, described = map(np.concatenate, zip(*parts, strict=True))
    tree, indexed = tree_of(described.reshape(count * len(windows), -1), is_balanced=False)
    neighbours, found = min(tree.n, int(np.clip(_MOST_GUESSES // count, 5, _NEIGHBOURS))), []
    for part in checked(chunks(count, _AT_ONCE), check):
        near = tree.query(described[part, 0], neighbours, eps=1 + 3 * (neighbours < _NEIGHBOURS))[1]
        near = near.reshape(-1, neighbours)
        copies, (sources, cuts) = np.arange(count)[part], np.divmod(indexed[near], len(windows))
        by_turn = _levelled(coarse[sources, cuts]) @ _levelled(_turns(coarse[part, 0])).mT
        likeness = by_turn.max(2) * (sources != copies[:, None])
        is_worse = likeness[:, :, None] < likeness[:, None]
        likeness[(is_worse & (sources[:, :, None] == sources[:, None])).any(2)] = 0
        ranks = np.argsort(np.argsort(-likeness))
        at = np.nonzero((ranks < _TRIED) & (likeness >= _LEAST_LIKENESS))
        columns = copies[at[0]], sources[at], cuts[at], by_turn[at].argmax(1), likeness[at]
        found.append(np.rec.fromarrays(columns, _GUESS))
    return np.concatenate(found)


def _are_right(guesses: Array, signatures: Rows) -> Array:
    copy, source = (grids(signatures[guesses[side]]) for side in ("copy", "source"))
    grey, colours = (_turns(each)[np.arange(len(each)), guesses["turn"]] for each in copy)
    found = alignment.misfits(
        (grey, colours), source, _WINDOWS[guesses["window"]], guesses["turn"] > 0
    )
    # A fixed camera's frames fit about as well without being moved.
    unmoved = alignment.blurred(copy[0] - source[0])[:, 2:-2, 2:-2].std((1, 2))
    are_right: Array = _LEAST_GAIN * found < unmoved
    return are_right


def _cuts(middles: Array, halves: Array, side: int, cells: int) -> Array:
    """(windows, cells, side): how much each cell of a window takes of each of the picture's."""
    edges = (middles[:, None] + halves[:, None] * np.linspace(-1, 1, cells + 1) + 1) * side / 2
    covered = np.diff((edges[..., None] - np.arange(side)).clip(0, 1), axis=1)
    shares: Array = (covered / covered.sum(2, keepdims=True)).astype(np.float32)
    return shares


def _coarse(pictures: Array, windows: Array) -> Array:
    """(n, windows, cells, cells), from (n, 1, side, side)."""
    across, down = (
        _cuts(windows[:, axis], windows[:, axis + 2], pictures.shape[-1], _COARSE)
        for axis in (0, 1)
    )
    cut: Array = down @ pictures @ across.swapaxes(-1, -2)
    return cut


def _described(signatures: Array, windows: Array) -> tuple[Array, Array]:
    """By picture and window: a coarse grid, and its colour and the strengths of its slow waves."""
    grey, colours = grids(signatures)
    basis = dct(np.eye(_COARSE, dtype=np.float32), norm="ortho", axis=0)[:4]
    coarse = _coarse(grey[:, None], windows)
    waves = np.abs(basis @ coarse @ basis.T) / _COARSE
    down, across = np.triu_indices(4)
    one, other = waves[..., down, across], waves[..., across, down]
    means = [_coarse(colours[:, None, ..., at], windows).mean((2, 3))[..., None] for at in (0, 1)]
    strengths = np.concatenate([one + other, np.abs(one - other)[..., down != across]], 2)
    strengths[..., 0] /= 8  # brightness is often changed too
    return coarse.round().astype(np.uint8), np.concatenate([strengths, *means], 2)


def _turns(pictures: Array) -> Array:
    """(n, 8, side, side, …)."""
    both = (pictures, pictures[:, ::-1])
    return np.stack([np.rot90(each, turn, (1, 2)) for each in both for turn in range(4)], 1)


def _levelled(coarse: Array) -> Array:
    cells = coarse.reshape(*coarse.shape[:2], -1).astype(np.float32)
    return unit(cells - cells.mean(2, keepdims=True))
