"""Which images a view shows, and in what order. Runs on a worker."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from fsl_desktop.engine.browsing.copies import best_first, disagree
from fsl_desktop.engine.browsing.mistakes import suspects
from fsl_desktop.engine.browsing.name_filter import NameFilter
from fsl_desktop.engine.browsing.name_order import NameOrder
from fsl_desktop.engine.browsing.query import Order, Query, Tab
from fsl_desktop.engine.browsing.scenes import Scenes
from fsl_desktop.engine.browsing.split_groups import copies_among
from fsl_desktop.engine.browsing.word_search import WordSearch
from fsl_desktop.engine.library.item_table import UNDECIDED, ItemTable
from fsl_desktop.engine.snapshot import Snapshot
from fsl_desktop.media.find import local_times
from fsl_desktop.methods.label_policy import Labels
from fsl_desktop.project.records import Status
from fsl_desktop.review import groups
from fsl_desktop.review.suggest import suggest
from fsl_desktop.support.arrays import Array, ids, is_among, least, unit
from fsl_desktop.support.progress import Check, checked

_GROUP_PREVIEW = 12  # of each group, so that several groups fit on the screen
_SCORED_AT_ONCE, _MOST_TAUGHT = 8192, 1000
_SHUFFLE = np.uint64(0x9E3779B97F4A7C15)  # a fit samples the lowest keys, and a draw must not
Found = TypeVar("Found")


@dataclass(frozen=True)
class Arrangement:
    images: Array
    sections: list[int] = field(default_factory=list)  # the sizes of the groups, if there are any
    members: list[Array] = field(default_factory=list)  # of each, with those that are not shown
    instead: dict[int, Labels] = field(default_factory=dict)  # those that a mistake seems to have
    drawn: Array = field(default_factory=ids)  # those that were chosen at random

    @classmethod
    def of_sections(cls, members: list[Array], most: int | None = None) -> "Arrangement":
        shown = [each[:most] for each in members]
        return cls(np.concatenate([ids(), *shown]), [*map(len, shown)], members)

    def with_whole(self, section: int) -> "Arrangement":
        sizes = [*self.sections]
        sizes[section] = len(self.members[section])
        shown = (each[:size] for each, size in zip(self.members, sizes, strict=True))
        return replace(self, images=np.concatenate([*shown]), sections=sizes)


class Arranger:
    """Remembers what is slow to work out again. For one worker thread."""

    def __init__(self, names: NameOrder | None = None) -> None:
        self._names, self.search = names or NameOrder(), WordSearch()
        self._filter = NameFilter()
        self._by_name: tuple[object, Array] = (None, ids())
        self._found: dict[object, tuple[object, Any]] = {}

    def arrange(self, query: Query, state: Snapshot, check: Check) -> Arrangement:
        table = state.table
        if query.tab is Tab.SPOT_CHECK:
            return Arrangement(ids(key for key in query.only if key in state.items))
        images = self._filtered(query, state, check)
        if query.tab is Tab.NEXT:
            images = state.subjects.to_check(images)
            drawn = at_random(images[table.has(Status.PREDICTED)[images]], query.drawn, table)
            rest, scenes = images[~is_among(images, drawn)], self._compared(Scenes, state, check)
            chosen = _next(rest, query.count - len(drawn), state, scenes.missed(state, check))
            places = np.linspace(1, len(chosen), len(drawn)).astype(int).clip(0, len(chosen))
            return Arrangement(np.insert(chosen, places, drawn), drawn=drawn)
        if query.tab is Tab.GROUPS:
            images = state.subjects.one_each(images[table.open[images]])
            found = _groups(images, query.group_scale, state, check)
            return Arrangement.of_sections(found, _GROUP_PREVIEW)
        if query.tab is Tab.DUPLICATES:
            shown = table.mask(images)
            copies = _copies(state, images, check) if query.only else self.copies(state, check)
            sets = [best_first(group, state) for group in copies if shown[group].any()]
            return Arrangement.of_sections(sorted(sets, key=lambda e: not disagree(e, table)))
        if query.tab is Tab.MISTAKES:
            return _mistakes(images, state, check)
        if query.tab is Tab.UNKNOWN:
            images = images[table.has(Status.UNKNOWN)[images]]
        images = _ordered(images, query, state, check)
        if query.words and state.words and query.tab is Tab.ALL:
            others = self._filtered(replace(query, name=""), state, check)
            named = images if query.name else ids()
            ranked = self.search.ranked(
                others[~is_among(others, named)], query.words, state.words, check
            )
            images = np.concatenate([named, ranked])
        return Arrangement(state.subjects.one_each(images) if query.stacks else images)

    def copies(self, state: Snapshot, check: Check) -> list[Array]:
        return self._compared(_copies, state, check)

    def _named(self, state: Snapshot, check: Check) -> Array:
        if self._by_name[0] != (version := (state.files_version, len(state.items))):
            self._by_name = version, self._names.items(state.files, state.items, check)
        return self._by_name[1]

    def _filtered(self, query: Query, state: Snapshot, check: Check) -> Array:
        table = state.table
        wanted = table.listed.copy()
        if query.statuses or query.only or query.tab is Tab.MISTAKES:
            # Examples from outside the folders too.
            wanted |= (table.decision != UNDECIDED) & ~table.has(Status.ACCEPTED)
        if query.statuses:
            wanted &= table.has(*query.statuses)
        if query.only:
            wanted &= np.isin(np.arange(len(table)), query.only)
        if query.label:
            wanted &= table.with_label(query.label)
        if query.folder:
            wanted &= state.files.folder[state.items.file] == query.folder
        images = self._named(state, check)
        images = images[wanted[images]]
        if query.subfolder:
            paths = checked(state.files.path[state.items.file[images]], check)
            inside = (path.startswith(query.subfolder) for path in paths)
            images = images[np.fromiter(inside, bool, len(images))]
        if query.name:
            files = state.items.file[images]
            images = images[self._filter.matches(state.files, files, query.name, check)]
        return images

    def _compared(
        self, compare: Callable[[Snapshot, Array, Check], Found], state: Snapshot, check: Check
    ) -> Found:
        """What `compare` finds among the fingerprints of all the listed images."""
        marked = np.count_nonzero(state.vectors.has_fingerprint)
        version = (state.files_version, state.embeddings_version, marked)
        if compare not in self._found or self._found[compare][0] != version:
            named = self._named(state, check)
            self._found[compare] = version, compare(state, named[state.table.listed[named]], check)
        found: Found = self._found[compare][1]
        return found


def _copies(state: Snapshot, images: Array, check: Check) -> list[Array]:
    return [images[group] for group in copies_among(state, images, check)]


def at_random(images: Array, count: int, table: ItemTable) -> Array:
    """The same until they are answered, so that nobody can draw again for easier ones."""
    keys = table.content_key[table.subject[images]].astype(np.uint64) * _SHUFFLE
    drawn: Array = images[least(keys, count)] if count else images[:0]
    return drawn


def _next(images: Array, count: int, state: Snapshot, changed: Array) -> Array:
    table = state.table
    if not (state.fit and len(images)):
        return images[:0]
    missed = is_among(images, changed)
    scores = {"margin": table.margin[images], "novelty": table.novelty[images]}
    return images[
        suggest(count, scores, state.novelty_limit, missed, lambda at: state.points(images[at]))
    ]


def _groups(images: Array, scale: float, state: Snapshot, check: Check) -> list[Array]:
    if not len(images):
        return []
    reduce, examples = state.reducer(images), state.fit.examples.items if state.fit else ids()
    reduced, taught = (
        state.each(each, reduce, check) for each in (images, examples[-_MOST_TAUGHT:])
    )
    count = max(1, round(scale * groups.default_count(len(images))))
    return [images[group] for group in groups.similar_groups(reduced, count, taught)]


def _mistakes(images: Array, state: Snapshot, check: Check) -> Arrangement:
    instead = suspects(state, check)
    doubted = ids(instead)
    return Arrangement(doubted[np.isin(doubted, images)], instead=instead)


def _ordered(images: Array, query: Query, state: Snapshot, check: Check) -> Array:
    """`images` come in order of name, which settles ties."""
    table, fit = state.table, state.fit
    keys = np.full(len(images), np.inf)
    read = table.embedded[images]
    if query.order is Order.DATE:
        keys = state.times(images)
        untimed = np.isnat(keys)
        keys[untimed] = local_times(state.files.modified[state.items.file[images[untimed]]])
    elif query.order in (Order.LEAST_SURE, Order.MOST_SURE):
        answered = table.has(Status.PREDICTED, Status.UNKNOWN)[images]
        unknown = table.has(Status.UNKNOWN)[images]
        sign = 1 if query.order is Order.LEAST_SURE else -1
        keys[answered] = sign * (table.probability[images] - unknown)[answered]
    elif query.order is Order.CLASS:
        labels = table.label[images]
        return images[
            np.lexsort((-np.nan_to_num(table.confidence[images], nan=2), labels, labels == 0))
        ]
    elif query.order is Order.LIKENESS and (like := [k for k in query.like if k in state.vectors]):
        target = unit(state.points(np.array(like[:500])).mean(0))
        keys[read] = -state.best(
            images[read], lambda rows: state.space.points(rows) @ target, check
        )
    elif query.order is Order.PROBABILITY and fit and query.order_label in fit.classes:
        column = int(np.searchsorted(fit.classes, query.order_label or 0))
        keys = np.full(len(table), np.inf)
        for some in state.subjects.batches(images[read], _SCORED_AT_ONCE):
            scores, _ = fit.of_items(table, replace(state.vectors, tower=state.tower), some, check)
            keys[some] = -scores.probabilities[:, column]
        return images[np.lexsort((table.novelty[images], keys[images]))]
    return images[np.argsort(keys, kind="stable")]
