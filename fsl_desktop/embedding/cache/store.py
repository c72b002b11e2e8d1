"""One encoder's embeddings on disk, found by a picture's content and region."""

import hashlib
import logging
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fsl_desktop.embedding.cache.packing import Packing
from fsl_desktop.embedding.cache.shards import (
    HEADER,
    MOST_ROWS,
    FileShard,
    MemoryShard,
    shards_in,
)
from fsl_desktop.errors import CacheDamaged
from fsl_desktop.media.content import hash_words
from fsl_desktop.media.framing import FINGERPRINT_BYTES, Region
from fsl_desktop.media.signature import SIGNATURE_BYTES
from fsl_desktop.media.tones import NO_TONES, Tones
from fsl_desktop.methods.embeddings import Embeddings, EmbeddingShape
from fsl_desktop.support.arrays import Array, chunks, ids
from fsl_desktop.support.paths import cache_folder

_log = logging.getLogger(__name__)

NO_ROW = -1
_SMALL_SHARD = 1000  # a larger one is left as it is, so that each ages with the work that made it
_READ_AT_ONCE = 128
_LAYOUT = 2  # raised when the rows or their facts change
_END_MARK = 0xA5  # a row's last byte, by which one that was zeroed on disk is known


def stores_folder() -> Path:
    return cache_folder() / "embeddings"


def keys_of(contents: Array, region: Region, tones: Tones = NO_TONES) -> Array:
    """(n, 2) uint64, from content hashes."""
    digest = hashlib.sha256(f"{region}{tones.key}".encode()).digest()
    keys: Array = hash_words(contents) ^ np.frombuffer(digest, np.uint64, 2)
    return keys


def frame_keys(clip_key: Array, count: int) -> Array:
    """For the samples of a clip, from its own (1, 2) key."""
    keys: Array = clip_key + np.arange(1, count + 1, dtype=np.uint64)[:, None]
    return keys


class PictureFacts(NamedTuple):
    """What is kept of some pictures besides their embeddings, a row each."""

    fingerprints: Array | int = 0
    signatures: Array | int = 0
    taken: Array | int = 0
    is_blank: Array | int = 0
    time: Array | int = 0  # this and the rest are for clips: see HEADER
    frames: Array | int = 0
    has_gaps: Array | int = 0


class EmbeddingStore:
    """An append-only matrix of embeddings, with some facts about each picture.

    A row never changes or moves while the store is open, so a snapshot is just an array of row
    numbers. Safe on any thread. `find` checks each row that it gives, so damage on disk only means
    that a picture is read again. A row that is lost after that raises CacheDamaged, and the store
    must be opened anew. Where the disk takes no more, rows stay in memory.
    """

    def __init__(self, name: str, shape: EmbeddingShape, stays_mapped: bool = False) -> None:
        """`stays_mapped` is for a store that is read again and again."""
        self._packing, self._stays_mapped = Packing(shape), stays_mapped
        self._folder = stores_folder() / f"{name}-{_LAYOUT}"
        self._row_bytes = ((self._packing.size + FINGERPRINT_BYTES + SIGNATURE_BYTES) // 8 + 1) * 8
        self._shards: list[FileShard | MemoryShard] = []
        for path in shards_in(self._folder):
            with suppress(OSError):
                self._shards.append(FileShard(path, self._row_bytes))
        sizes = [len(each.headers) for each in self._shards]
        keys = np.concatenate([np.zeros(0, HEADER), *(each.headers for each in self._shards)])[
            "key"
        ][:, 0]
        rows = np.concatenate([ids(), *(MOST_ROWS * n + np.arange(s) for n, s in enumerate(sizes))])
        order = np.argsort(keys)
        self._keys, self._rows = keys[order], rows[order]
        self._added: dict[int, int] = {}
        self._on_disk = next((n for n, size in enumerate(sizes) if size < _SMALL_SHARD), None)
        self._in_memory: int | None = None
        self._is_writable, self.is_damaged = True, False
        self._lock = threading.Lock()

    def find(self, keys: Array) -> Array:
        """Each key's row, or NO_ROW."""
        rows = ids(self._added.get(key, NO_ROW) for key in keys[:, 0].tolist())
        places = np.searchsorted(self._keys, keys[:, 0])
        due = np.flatnonzero(rows == NO_ROW)
        while len(due := due[places[due] < len(self._keys)]):  # a damaged row has a later twin
            due = due[self._keys[places[due]] == keys[due, 0]]
            found = self._rows[places[due]]
            sound = self._are_sound(found, keys[due])
            rows[due[sound]] = found[sound]
            due = due[~sound]
            places[due] += 1
        return rows

    def add(self, keys: Array, embeddings: Embeddings, facts: PictureFacts) -> Array:
        """Returns their rows."""
        headers, data = self._with_facts(self._packing.pack(embeddings), facts)
        headers["key"] = keys
        for name in facts._fields[2:]:
            headers[name] = getattr(facts, name)
        headers["checksum"] = _checksums(headers, data)
        with self._lock:
            rows = self._append(headers, data, to_disk=True)
            self._added.update(zip(keys[:, 0].tolist(), rows.tolist(), strict=True))
        return rows

    def hold(self, packed: bytes) -> Array:
        """Rows for what `packed` gave elsewhere. They are not saved, and have no fingerprint."""
        embeddings = np.frombuffer(packed, np.uint8).reshape(-1, self._packing.size)
        with self._lock:
            return self._append(*self._with_facts(embeddings, PictureFacts()), to_disk=False)

    def packed(self, rows: Array) -> Array:
        """The embeddings as bytes, a line each, to be compared or kept."""
        return self._read(rows, 0, self._packing.size)

    def embeddings(self, rows: Array) -> Embeddings:
        return self._packing.unpack(self.packed(rows))

    def matrix(self, rows: Array) -> Array:
        """As `embeddings(rows).matrix`, without reading any segments."""
        return self._read(rows, 0, self._packing.matrix_size).view(np.float16)

    def fingerprints(self, rows: Array) -> Array:
        return self._read(rows, self._packing.size, FINGERPRINT_BYTES)

    def signatures(self, rows: Array) -> Array:
        return self._read(rows, self._packing.size + FINGERPRINT_BYTES, SIGNATURE_BYTES)

    def headers(self, rows: Array) -> Array:
        """See HEADER."""
        found = np.zeros(len(rows), HEADER)
        for shard, places, offsets in self._by_shard(rows, MOST_ROWS):
            found[places] = shard.headers[offsets]
        return found

    def _by_shard(
        self, rows: Array, most: int
    ) -> Iterator[tuple[FileShard | MemoryShard, Array, Array]]:
        numbers, offsets = np.divmod(rows, MOST_ROWS)
        for number in np.unique(numbers).tolist():
            assert number >= 0, "an image has no embedding"
            shard, places = self._shards[number], np.flatnonzero(numbers == number)
            for part in chunks(len(places), most):
                yield shard, places[part], offsets[places[part]]
                if not self._stays_mapped:
                    shard.release()

    def _read(self, rows: Array, start: int, count: int) -> Array:
        found = np.empty((len(rows), count), np.uint8)
        most = MOST_ROWS if self._stays_mapped else _READ_AT_ONCE
        for shard, places, offsets in self._by_shard(rows, most):
            part: Array = self._checked_data(shard, offsets)[offsets, start : start + count]
            if len(part) == len(rows):
                return part
            found[places] = part
        return found

    def _checked_data(self, shard: FileShard | MemoryShard, offsets: Array) -> Array:
        with suppress(OSError):
            if ((data := shard.data())[offsets, -1] == _END_MARK).all():
                return data
        self.is_damaged = True
        raise CacheDamaged

    def _are_sound(self, rows: Array, keys: Array) -> Array:
        sound, used = np.zeros(len(rows), bool), set()
        for shard, places, offsets in self._by_shard(rows, _READ_AT_ONCE):
            with suppress(OSError):
                headers = shard.headers[offsets]
                is_whole = headers["checksum"] == _checksums(headers, shard.data()[offsets])
                sound[places] = is_whole & (headers["key"] == keys[places]).all(1)
                used.add(shard)
        for shard in used:
            if isinstance(shard, FileShard):
                shard.note_use()
        return sound

    def _with_facts(self, packed: Array, facts: PictureFacts) -> tuple[Array, Array]:
        data, end = np.zeros((len(packed), self._row_bytes), np.uint8), self._packing.size
        data[:, :end], data[:, -1] = packed, _END_MARK
        data[:, end : (end := end + FINGERPRINT_BYTES)] = facts.fingerprints
        data[:, end : end + SIGNATURE_BYTES] = facts.signatures
        return np.zeros(len(data), HEADER), data

    def _append(self, headers: Array, data: Array, to_disk: bool) -> Array:
        rows: list[int] = []
        while (done := len(rows)) < len(data):
            write = self._to_disk if to_disk and self._is_writable else self._to_memory
            rows += write(headers[done:], data[done:])
        return ids(rows)

    def _to_disk(self, headers: Array, data: Array) -> list[int]:
        is_new = self._on_disk is None
        try:
            if self._on_disk is None:
                self._on_disk = self._take_in(FileShard.new(self._folder, self._row_bytes))
            rows = self._write(self._on_disk, headers, data)
        except OSError as error:
            rows = []
            if is_new:  # else the shard may just have been dropped
                _log.warning("The cache at %s cannot be written: %s", self._folder, error)
                self._is_writable = False
        self._on_disk = self._on_disk if rows else None
        return rows

    def _to_memory(self, headers: Array, data: Array) -> list[int]:
        if self._in_memory is None:
            self._in_memory = self._take_in(MemoryShard(self._row_bytes))
        rows = self._write(self._in_memory, headers, data)
        self._in_memory = self._in_memory if rows else None
        return rows

    def _take_in(self, shard: FileShard | MemoryShard) -> int:
        self._shards.append(shard)
        return len(self._shards) - 1

    def _write(self, number: int, headers: Array, data: Array) -> list[int]:
        return [MOST_ROWS * number + row for row in self._shards[number].append(headers, data)]


def _checksums(headers: Array, data: Array) -> Array:
    words = np.ascontiguousarray(headers).view(np.uint64).reshape(len(headers), -1)
    sums: Array = data.view(np.uint64).sum(1) + words[:, :-1].sum(1)
    return sums
