"""What a view asks to be shown: a tab, filters and an order."""

from dataclasses import dataclass
from enum import StrEnum

from fsl_desktop.project.records import Status

QUEUE_LENGTH = 12


class Tab(StrEnum):
    ALL = "All"
    NEXT = "Check next"
    UNKNOWN = "Unsure"
    GROUPS = "Groups"
    DUPLICATES = "Duplicates"
    MISTAKES = "Mistakes?"
    SPOT_CHECK = "Spot check"


class Order(StrEnum):
    NAME = "Name"
    DATE = "Date taken"
    LEAST_SURE = "Least sure first"
    MOST_SURE = "Most sure first"
    CLASS = "Class"
    LIKENESS = "Like the selection"
    PROBABILITY = "Probability of a class"


@dataclass(frozen=True)
class Query:
    tab: Tab = Tab.ALL
    order: Order = Order.NAME
    label: int | None = None
    statuses: tuple[Status, ...] = ()
    folder: int | None = None
    subfolder: str = ""  # ends in a slash
    name: str = ""
    words: str = ""  # after the files with that name come the images that these fit best
    like: tuple[int, ...] = ()  # for Order.LIKENESS
    order_label: int | None = None  # for Order.PROBABILITY
    group_scale: float = 1.0  # more or fewer groups than the default
    count: int = QUEUE_LENGTH  # for Tab.NEXT
    drawn: int = 0  # how many of those are drawn at random, to measure the model
    only: tuple[int, ...] = ()  # a spot check's sample, a summary's cell, or a lasso in the plot
    about: str = ""  # what `only` holds, in words
    stacks: bool = False  # whether one item stands for its subject

    @property
    def depends_on_labels(self) -> bool:
        plain = self.tab is Tab.ALL and self.order in (Order.NAME, Order.DATE) and not self.words
        return self.tab is not Tab.SPOT_CHECK and not (
            plain and not self.label and not self.statuses
        )

    @property
    def is_slow(self) -> bool:
        """Whether arranging takes a pass over the embeddings."""
        slow_order = self.order in (Order.LIKENESS, Order.PROBABILITY)
        return slow_order or self.tab in (Tab.NEXT, Tab.GROUPS, Tab.DUPLICATES)
