"""How many objects of each class the pictures hold, at one moment. For any thread."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from fsl_desktop.project.objects.records import PictureBoxes
from fsl_desktop.review.counts import ObjectCount, count_of


@dataclass(frozen=True)
class Tally:
    counts: Mapping[int, Counter[int]]  # by item and class, of the pictures that were searched
    boxes: Mapping[int, PictureBoxes]  # of the complete ones
    strictness: float = 0.0
    bursts: Mapping[int, int] = field(default_factory=dict)  # equal for the frames of one

    @cached_property
    def checked(self) -> list[tuple[Counter[int], Counter[int]]]:
        """The model's counts and the true ones. Those at another strictness say nothing of this."""
        return [
            (Counter(each.draw.classes), Counter(each.classes.tolist()))
            for each in self.boxes.values()
            if each.draw and each.draw.strictness == self.strictness
        ]

    @cached_property
    def totals(self) -> Counter[int]:
        """By class, with every frame of a burst."""
        totals = Counter[int]()
        for each in self.counts.values():
            totals.update(each)
        return totals

    def count(self, label: int | None, items: Iterable[int] | None = None) -> ObjectCount:
        """Of one class or of all. A burst counts as its frame that has the most."""

        def of(counts: Counter[int]) -> int:
            return counts.total() if label is None else counts[label]

        most: dict[int, tuple[int, bool]] = {}
        for item in self.counts.keys() & (self.counts.keys() if items is None else set(items)):
            own = of(self.counts[item]), item in self.boxes
            subject = self.bursts.get(item, item)
            most[subject] = max(own, most.get(subject, own))
        checked = [(of(found), of(true)) for found, true in self.checked]
        sure = sum(count for count, is_complete in most.values() if is_complete)
        return count_of(sure, [count for count, done in most.values() if not done], checked)
