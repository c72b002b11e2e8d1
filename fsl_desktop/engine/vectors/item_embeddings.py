"""A project's embeddings under one encoder, kept in step with its items."""

import math
import time
from contextlib import suppress
from enum import IntEnum
from functools import partial

import numpy as np

from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.cache.store import NO_ROW, EmbeddingStore, keys_of
from fsl_desktop.embedding.embedder import ClipFrames, Embedder, EmbeddingRequest
from fsl_desktop.engine.jobs.workers import Worker
from fsl_desktop.engine.vectors.embedding_worker import EmbeddingWorker
from fsl_desktop.engine.vectors.kept import KeptEmbeddings
from fsl_desktop.engine.vectors.vectors import Vectors
from fsl_desktop.errors import CacheDamaged
from fsl_desktop.media.framing import WHOLE, Region
from fsl_desktop.media.tones import can_be_deep
from fsl_desktop.project import tracking
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import EmbeddingKey
from fsl_desktop.project.sources import PictureSources
from fsl_desktop.support.arrays import Array, ids, is_among
from fsl_desktop.support.columns import Column, Columns

_LOOKED_UP_AT_ONCE = 16_384
_QUEUED = 400
_QUEUED_IN_ORDER = 64  # fewer, since the order changes with the labels
_QUEUED_BATCHES = 6  # enough for a GPU from one pump to the next
_TAKEN_AT_ONCE = 2000
_FIRST_RETRY, _LONGEST_RETRY = 2.0, 600.0  # seconds


class _Due(IntEnum):
    NOTHING = 0
    LOOK_UP = 1  # in the store, by the content that the project knows
    READ = 2
    RESULT = 3


class _State(Columns):
    row = Column(np.int32, NO_ROW)
    has_fingerprint = Column(bool)  # not if it came from the project file
    is_blank = Column(bool)
    has_gaps = Column(bool)
    made_for = Column(np.uint64)  # the first 64 bits of its key in the store
    due = Column(np.int8)


class ItemEmbeddings:
    """Decides which items need reading, and from where, and takes in the results.

    An embedding comes from the first of these that has it: the project, which keeps those of its
    last fit; the cache; the item's file; and the project's reduced copy of an example. Embeddings
    from different runtimes are never mixed. For the owner's thread; a worker gets `vectors`.
    """

    def __init__(
        self, project: Project, backbone: Backbone, reader: EmbeddingWorker, lookups: Worker
    ) -> None:
        self._project, self.backbone, self.reader = project, backbone, reader
        self._lookups = lookups
        self.errors: dict[int, str] = {}
        self._retries: dict[int, tuple[float, float]] = {}  # when, and the wait before that
        self.is_paused = False
        self._is_halted = False  # while paused, an example that is dropped is still read
        self._state = _State()
        self._state.grow(len(project.items))
        self._clips: dict[int, ClipFrames] = {}  # replaced and never changed, as `vectors` share it
        self._examples: set[int] = set()  # those that are due
        self._kept = KeptEmbeddings(project, backbone, reader.encoder)
        self._store: EmbeddingStore | None = None
        self._deferred: list[tuple[Array, Array]] = []  # calls of `want` before the store is open
        self._missing_folders: set[int] = set()
        self._changed: list[Array] = []
        self._read: list[Array] = []
        self.opens_folders = True
        self.has_missed_cache = False  # a new project's files may all be in it
        self.order: Array | None = None  # if set, only these are read, and the examples

    @property
    def vectors(self) -> Vectors:
        state = self._state.snapshot()
        return Vectors(self._store, state.row, state.has_fingerprint, self._clips)

    @property
    def remaining(self) -> int:
        return int(np.count_nonzero(self._state.due)) + sum(len(e) for e, _ in self._deferred)

    @property
    def unread(self) -> Array:
        """The items that the cache did not have, and that have no result yet."""
        return np.flatnonzero(self._state.due >= _Due.READ)

    @property
    def is_done(self) -> bool:
        return bool(self._store) and not self.remaining

    def are_embedded(self, items: Array) -> Array:
        embedded: Array = self._state.row[items] != NO_ROW
        return embedded

    def awaited(self, items: Array) -> Array:
        """Those of these that have no embedding yet, and may still get one."""
        if self._store is None:
            return items
        project, due = self._project, items[self._state.due[items] != _Due.NOTHING]
        # Of a clip that is no example, the project keeps only one frame.
        is_part = project.files.is_video[project.items.file[due]] & ~is_among(due, ids(self._clips))
        found: Array = due[is_part | (self._state.row[due] == NO_ROW)]
        return found

    @property
    def blank(self) -> Array:
        return np.flatnonzero(self._state.is_blank & (self._state.row != NO_ROW))

    @property
    def with_gaps(self) -> Array:
        """The clips of which some could not be decoded."""
        return np.flatnonzero(self._state.has_gaps & (self._state.row != NO_ROW))

    def retry(self, at_once: bool) -> None:
        """Files that could not be read may have been locked, or not whole yet."""
        now = math.inf if at_once else time.monotonic()
        if due := [
            item for item, (when, _) in self._retries.items() if when <= now and when < math.inf
        ]:
            self._retries |= {item: (math.inf, self._retries[item][1]) for item in due}
            items = ids(due)
            self._state.put(items[self._state.due[items] == _Due.NOTHING], due=_Due.READ)

    def take_changed(self) -> Array:
        """The items whose embedding or error has changed since the last call."""
        changed, self._changed = self._changed, []
        return np.unique(np.concatenate([ids(), *changed]))

    def take_read(self) -> Array:
        """The items that have got their signatures since the last call."""
        read, self._read = self._read, []
        return np.concatenate([ids(), *read])

    def key_in_project(self, item: int) -> EmbeddingKey:
        assert self.reader.embedder
        runtime = (
            ""
            if self._kept.is_unmarked(item, self._state.row[item])
            else str(self.reader.embedder.runtime)
        )
        return EmbeddingKey(item, self.reader.encoder.key, runtime)

    def want(self, items: Array, are_examples: Array, missing_folders: set[int]) -> None:
        """See that these items are read, if they need to be."""
        self._state.grow(len(self._project.items))
        self._missing_folders = missing_folders
        if self._store is None:
            self._deferred.append((items, are_examples))
            return
        state, (keys, is_known) = self._state, self._keys(items)
        outdated = items[(state.row[items] != NO_ROW) & (state.made_for[items] != keys[:, 0])]
        state.put(outdated, row=NO_ROW, has_fingerprint=False)
        self._changed.append(outdated)
        if self.opens_folders:
            needed, is_had = self._project.are_listed(items), state.has_fingerprint[items]
        else:
            needed, is_had = is_among(items, self._kept.items), state.row[items] != NO_ROW
        needed = (needed | are_examples) & ~is_had
        is_known &= ~self._project.files.is_video[
            self._project.items.file[items]
        ]  # it has many rows
        free = state.due[items] != _Due.RESULT
        state.put(items[free], due=(needed * np.where(is_known, _Due.LOOK_UP, _Due.READ))[free])
        if examples := items[needed & are_examples].tolist():
            self._examples.update(examples)
            self._is_halted = False

    def favour(self, visible: Array) -> None:
        if not self.is_paused and len(self.reader.favoured) < len(visible):
            self.reader.favoured.extendleft(reversed(self._requests(visible)))

    def pause(self) -> None:
        self.is_paused = self._is_halted = True
        self._take_back()

    def hold_back(self) -> None:
        """Read only examples, until there is an `order`."""
        self.order = ids()
        self._take_back()

    def resume(self) -> None:
        """Also tries again after a failure."""
        self.is_paused = self._is_halted = False
        if self.reader.failure:
            self._take_back()
            self.reader.failure = None

    def close(self) -> None:
        self.reader.close()
        self._lookups.close()
        with suppress(CacheDamaged):
            self._take_results(len(self.reader.results))

    def step(self) -> None:
        reader = self.reader
        if self._store and self._store.is_damaged:
            reader.failure = CacheDamaged()
            return
        if self._store is None and reader.embedder:
            self._open(reader.embedder)
        self._take_results(_TAKEN_AT_ONCE)
        if self._store and self.remaining and not (self._is_halted or reader.failure):
            self._examples = {item for item in self._examples if self._state.due[item]}
            examples = ids(sorted(self._examples))
            self._look_up(self._store, examples)
            reader.favoured.extendleft(
                reversed(self._requests(examples, _QUEUED - len(reader.favoured)))
            )
            most = _QUEUED if self.order is None else _QUEUED_IN_ORDER
            most = max(most, _QUEUED_BATCHES * reader.encoder.batch)
            if not self.is_paused and len(reader.queued) < most:
                reader.queued.extend(
                    self._requests(self.unread if self.order is None else self.order, most)
                )
        if not self._is_halted:
            reader.step()

    def _open(self, embedder: Embedder) -> None:
        self._store = embedder.store
        self._hold(self._kept.made_on(str(embedder.runtime)))
        deferred, self._deferred = self._deferred, []
        for items, are_examples in deferred:
            self.want(items, are_examples, self._missing_folders)

    def _hold(self, kept: dict[int, bytes]) -> None:
        assert self._store
        items, rows = ids(kept), self._store.hold(b"".join(kept.values()))
        counts = ids(map(len, kept.values())) // self._kept.size
        starts = counts.cumsum() - counts
        self._clips = self._clips | {
            int(item): ClipFrames(np.full(count, np.nan), rows[start : start + count])
            for item, start, count in np.c_[items, starts, counts][counts > 1]
        }
        self._state.put(items, row=rows[starts + counts // 2], made_for=self._keys(items)[0][:, 0])
        self._changed.append(items)

    def _keys(self, items: Array) -> tuple[Array, Array]:
        """Their keys in the store, and whether their content is known."""
        project = self._project
        files = project.items.file[items]
        contents, folders = project.files.content[files], project.files.folder[files]
        keys = keys_of(contents, WHOLE)
        for key, folder in project.folders.items():
            if folder.region:
                keys[folders == key] = keys_of(
                    contents[folders == key], Region.parse(folder.region)
                )
        if project.tones.key:
            deep = np.fromiter(map(can_be_deep, project.files.path[files]), bool, len(files))
            for key in np.unique(folders[deep]).tolist():
                region = Region.parse(project.folders[key].region if key else "")
                own = deep & (folders == key)
                keys[own] = keys_of(contents[own], region, project.tones)
        return keys, contents != b""

    def _take_back(self) -> None:
        self.reader.stop()
        self._state.put(np.flatnonzero(self._state.due == _Due.RESULT), due=_Due.READ)

    def _look_up(self, store: EmbeddingStore, examples: Array) -> None:
        if self._lookups.busy():
            return
        due = self._state.due == _Due.LOOK_UP
        items = examples[due[examples]] if due[examples].any() else np.flatnonzero(due)
        if len(items := items[:_LOOKED_UP_AT_ONCE]):
            keys = self._keys(items)[0]
            self._lookups.submit(
                "look up", lambda _: store.find(keys), partial(self._looked_up, items, keys)
            )

    def _looked_up(self, items: Array, keys: Array, rows: Array) -> None:
        current = (self._state.due[items] == _Due.LOOK_UP) & (self._keys(items)[0] == keys).all(1)
        found = current & (rows != NO_ROW)
        self._state.put(items[current & ~found], due=_Due.READ)
        self._adopt(items[found], rows[found])

    def _requests(self, items: Array, most: int = _QUEUED) -> list[EmbeddingRequest]:
        """For those of the items that wait to be read, which then count as under way."""
        project, requests = self._project, []
        items = items[self._state.due[items] == _Due.READ][: max(0, most)]
        self._state.put(items, due=_Due.RESULT)
        keys = project.items.file[items]
        for item, key, file in zip(
            items.tolist(), keys.tolist(), project.files.records(keys), strict=True
        ):
            path = None if file.folder in self._missing_folders else project.path_of(file)
            if path:
                requests.append(
                    EmbeddingRequest(
                        path,
                        project.region_of(file),
                        project.tones_of(file),
                        (item, key),
                        file.content,
                    )
                )
            else:
                self._do_without_file(item, "")
        return requests

    def _do_without_file(self, item: int, error: str, tries_copy: bool = True) -> None:
        project, items = self._project, ids([item])
        self._state.put(items, due=_Due.NOTHING)
        if self._state.row[item] != NO_ROW:
            return
        if (unmarked := self._kept.unmarked(item)) is not None:
            self._hold({item: unmarked})
            self._kept.note_unmarked(item, self._state.row[item])
        elif tries_copy and (copy := PictureSources.of(project, item).copy):
            self._state.put(items, due=_Due.RESULT)
            file, tag = project.file_of(item), (item, project.items[item].file)
            request = EmbeddingRequest(copy, project.region_of(file), project.tones_of(file), tag)
            self.reader.favoured.append(request)
        elif error:
            if self.errors.get(item) != error:
                self._changed.append(items)
            self.errors[item] = error
            wait = (
                min(3 * self._retries[item][1], _LONGEST_RETRY)
                if item in self._retries
                else _FIRST_RETRY
            )
            self._retries[item] = time.monotonic() + wait, wait

    def _take_results(self, most: int) -> None:
        project, waiting = self._project, self.reader.results
        results = [waiting.popleft() for _ in range(min(most, len(waiting)))]
        items = ids(result.request.tag[0] for result in results)
        keys, rows, contents = project.items.file[items], {}, {}
        for result, key, file in zip(
            results, keys.tolist(), project.files.records(keys), strict=True
        ):
            source, region, tones, (item, asked_for), _ = result.request
            is_file = not isinstance(source, bytes)
            if (asked_for, region, tones) != (key, project.region_of(file), project.tones_of(file)):
                self._state.put(ids([item]), due=_Due.READ)
            elif result.error:
                self._do_without_file(item, result.error, tries_copy=is_file)
            elif is_file and file.content not in ("", result.content):
                self._state.put(ids([item]), due=_Due.NOTHING)
                tracking.note_replaced(project, key)
            else:
                rows[item] = result.row
                if result.frames:
                    self._clips = self._clips | {item: result.frames}
                    self._changed.append(ids([item]))
                self.has_missed_cache |= result.is_fresh
                if not file.content:
                    contents[item] = result.content
                    if file.folder is None:
                        tracking.note_whole(project, key)
        if contents:
            project.note_contents(ids(contents), list(contents.values()))
        self._adopt(ids(rows), ids(rows.values()))

    def _adopt(self, items: Array, rows: Array) -> None:
        if not (len(items) and self._store):
            return
        self._read.append(items)
        old, differs = self._state.row[items], np.ones(len(items), bool)
        had = old != NO_ROW
        before, after = (self._store.packed(each[had]) for each in (old, rows))
        differs[had] = (before != after).any(1)
        self._changed.append(items[differs])
        keys = self._keys(items)[0][:, 0]
        self._state.put(items, row=rows, has_fingerprint=True, made_for=keys, due=_Due.NOTHING)
        headers = self._store.headers(rows)
        self._state.put(items, is_blank=headers["is_blank"], has_gaps=headers["has_gaps"])
        taken = headers["taken"]
        if (new := ~np.isnat(taken) & (taken != self._project.items.taken[items])).any():
            self._project.note_items(items[new], taken=taken[new])
        for item in self.errors.keys() & items.tolist() if self.errors else ():
            del self.errors[item], self._retries[item]
