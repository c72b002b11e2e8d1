"""Parting a data set for training, validation and testing, so that no picture's like is in two."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from fsl_desktop.errors import FslError
from fsl_desktop.methods.folds import linked
from fsl_desktop.support.arrays import ids
from fsl_desktop.support.formatting import quoted

Shares = tuple[int, ...]  # per cent, for each of the first NAMES; none for no split
Entry = TypeVar("Entry")
NAMES, USUAL = ("train", "val", "test"), (80, 20)
_LONG_BURST, _MOST_OF_ALL = 10, 0.1  # past both, pictures in quick succession are a day's work


class Member(NamedTuple):
    labels: Sequence[str]
    group: int  # equal for copies, and for the frames of a take or of a burst that is grouped
    burst: int  # even where the project does not group them; 0 for none


def parse_shares(text: str) -> Shares:
    parts = text.replace(",", " ").split()
    shares = tuple(int(each) for each in parts if each.isdecimal() and len(each) < 3)
    if not (len(parts) == len(shares) in (2, 3) and all(shares) and sum(shares) == 100):
        raise FslError(
            "A split is two or three shares that add up to 100, such as 80,20 or 70,15,15."
        )
    return shares


def splits_of(
    members: Sequence[Member], shares: Shares, notify: Callable[[str], None]
) -> list[str]:
    """Each one's. A picture with several labels counts for the rarest."""
    counts = Counter(label for each in members for label in each.labels)
    labels = [min(e.labels, key=lambda name: (counts[name], name), default="") for e in members]
    groups, split_of = _with_bursts(members, labels, len(shares), notify), dict[int, str]()
    if len(set(groups)) < len(shares):
        count = ("two", "three")[len(shares) - 2]
        raise FslError(f"It takes {count} pictures that are not near copies, one for each split.")
    for last in reversed(range(1, len(shares))):
        free = [pair for pair in zip(labels, groups, strict=True) if pair[1] not in split_of]
        held_out = _held_out(free, shares[last] / sum(shares[: last + 1])) or {free[-1][1]}
        split_of |= dict.fromkeys(held_out, NAMES[last])
    if split_of.keys() >= set(groups):
        raise FslError("That split leaves no picture to train on. Give the first share more.")
    return [split_of.get(group, NAMES[0]) for group in groups]


def by_split(entries: Iterable[Entry], split_of: Callable[[Entry], str]) -> dict[str, list[Entry]]:
    """With no split, all are under the empty name."""
    found = defaultdict(list)
    for each in entries:
        found[split_of(each)].append(each)
    return found


def _with_bursts(
    members: Sequence[Member], labels: list[str], least: int, notify: Callable[[str], None]
) -> list[int]:
    """A burst joins its frames' groups, unless their class would then have too few."""
    sizes, most = Counter(e.burst for e in members), max(_LONG_BURST, _MOST_OF_ALL * len(members))

    def joined(apart: set[str]) -> list[int]:
        firsts: dict[object, int] = {}
        pairs = [(at, firsts.setdefault(("group", e.group), at)) for at, e in enumerate(members)]
        for at, each in enumerate(members):
            if each.burst and sizes[each.burst] <= most and labels[at] not in apart:
                pairs.append((at, firsts.setdefault(each.burst, at)))
        ones, others = (ids(pair[side] for pair in pairs) for side in (0, 1))
        found: list[int] = linked([(ones, others)], len(members)).tolist()
        return found

    def counted(groups: list[int]) -> Counter[str]:
        return Counter(label for label, _ in {*zip(labels, groups, strict=True)})

    before, after = counted(joined(set(labels))), counted(joined(set()))
    scarce = {label for label in before if after[label] < min(least, before[label])}
    if named := sorted(scarce - {""}):
        notify(
            f"The pictures of {quoted(named)} were taken so close together that some of one "
            "burst may lie in different splits."
        )
    return joined(scarce)


def _held_out(labels_and_groups: Iterable[tuple[str, int]], share: float) -> set[int]:
    """Whole groups, as near this share of each class as they allow. The rarest picks first."""
    sizes: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for label, group in labels_and_groups:
        sizes[label][group] += 1
    is_held_out: dict[int, bool] = {}
    rng = np.random.default_rng(0)
    for _, groups in sorted(sizes.items(), key=lambda item: (len(item[1]), item[0])):
        free = rng.permutation([group for group in groups if group not in is_held_out]).tolist()
        if free and all(is_held_out.get(group, True) for group in groups):
            free.remove(largest := max(free, key=groups.__getitem__))
            is_held_out[largest] = False
        wanted = share * groups.total()
        taken = sum(size for group, size in groups.items() if is_held_out.get(group))
        for group in free:
            is_held_out[group] = taken + groups[group] / 2 <= wanted
            taken += groups[group] * is_held_out[group]
        if free and not taken:
            is_held_out[min(free, key=groups.__getitem__)] = True
    return {group for group, held_out in is_held_out.items() if held_out}
