"""Ultralytics' classification layout: class folders under `train` and `val`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from fsl_desktop.errors import FslError
from fsl_desktop.exchange.rows import ExportItem
from fsl_desktop.exchange.writers import class_folders
from fsl_desktop.exchange.writers.copies import Copier

_VALIDATION_SHARE = 0.2


def write(entries: Sequence[ExportItem], copier: Copier) -> None:
    at_hand = []
    for entry in entries:  # now, or a class could lose its only image of one split
        if entry.sources.copy or (entry.sources.path and entry.sources.path.is_file()):
            at_hand.append(entry)
        else:
            copier.reporter.notify(f"Left out {entry.row.file_name}: its file has gone.")
    held_out = validation_groups((entry.row.label, entry.group) for entry in at_hand)
    sides: defaultdict[str, set[bool]] = defaultdict(set)
    for entry in at_hand:
        sides[entry.row.label].add(entry.group in held_out)
    for label in sorted(name for name, found in sides.items() if len(found) < 2):
        copier.reporter.notify(
            f"Left out the class “{label}”: both splits need it, "
            "and it has no two images that are not near copies or of one take."
        )
    kept = [entry for entry in at_hand if len(sides[entry.row.label]) == 2]
    if not kept:
        raise FslError("No class has two different images, one for each split.")
    splits = {
        name: [entry for entry in kept if (entry.group in held_out) == is_held_out]
        for name, is_held_out in (("train", False), ("val", True))
    }
    class_folders.write_splits(splits, copier)


def validation_groups(labels_and_groups: Iterable[tuple[str, int]]) -> set[int]:
    """Whole groups, as near a fifth of each class as they allow. The rarest class picks first."""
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
        wanted = _VALIDATION_SHARE * groups.total()
        taken = sum(size for group, size in groups.items() if is_held_out.get(group))
        for group in free:
            is_held_out[group] = taken + groups[group] / 2 <= wanted
            taken += groups[group] * is_held_out[group]
        if free and not taken:
            is_held_out[min(free, key=groups.__getitem__)] = True
    return {group for group, held_out in is_held_out.items() if held_out}
