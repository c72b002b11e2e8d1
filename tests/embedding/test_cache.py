import gc
import mmap
import os
import shutil
import time
from contextlib import closing

import numpy as np
import pytest

from fsl_desktop.embedding.cache import blobs, space
from fsl_desktop.embedding.cache.blobs import BlobCache
from fsl_desktop.embedding.cache.store import NO_ROW, EmbeddingStore, PictureFacts
from fsl_desktop.media.signature import SIGNATURE_BYTES
from fsl_desktop.methods.embeddings import Embeddings, EmbeddingShape
from fsl_desktop.methods.segments import Segments

WIDTH = 512
SHAPE = EmbeddingShape({"whole": WIDTH})


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("FSL_DESKTOP_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def entries(count, seed=0):
    rng = np.random.default_rng(seed)
    return (
        rng.integers(2**63, size=(count, 2), dtype=np.uint64),
        Embeddings(rng.standard_normal((count, WIDTH)).astype(np.float16)),
        PictureFacts(
            rng.integers(256, size=(count, 1024), dtype=np.uint8),
            rng.integers(256, size=(count, SIGNATURE_BYTES), dtype=np.uint8),
            rng.integers(10**9, size=count).astype("datetime64[s]"),
            rng.integers(2, size=count),
        ),
    )


def held(store, keys, vectors, facts):
    """How many the store has. Each must be right."""
    found = store.find(keys)
    rows = found[there := found != NO_ROW]
    read = [each(rows) for each in (store.matrix, store.fingerprints, store.signatures)]
    read += [store.headers(rows)[name] for name in ("taken", "is_blank")]
    for values, expected in zip(read, (vectors.matrix, *facts[:4]), strict=True):
        assert np.array_equal(values, expected[there])
    return there.sum()


def test_views_and_segments_are_packed_as_projects_hold_them():
    rng, shape = np.random.default_rng(0), EmbeddingShape({"a": 2, "b": 3}, patch_width=4)
    matrix = rng.normal(size=(2, 5)).astype(np.float16)
    segments = Segments.joined([Segments.of(rng.normal(size=(8, n, 4))) for n in (7, 9)])
    store = EmbeddingStore("a", shape)
    rows = store.add(entries(2)[0], Embeddings(matrix, shape.views, segments), PictureFacts())
    back = store.embeddings(store.hold(store.packed(rows).tobytes()))
    assert np.array_equal(back.view("b"), matrix[:, 2:])
    np.testing.assert_equal(vars(back.segments), vars(segments))
    levels = segments.levels[0, :, :2] + 16 * segments.levels[0, :, 2:]
    fields = matrix[0], segments.means[0], segments.scales[0], levels, bytes([8, 7])
    assert store.packed(rows)[0].tobytes() == b"".join([*fields, segments.patch_segments[0]])


@pytest.mark.parametrize("step", ["mapping", "measuring"])
def test_rows_that_come_during_a_read_are_not_taken_for_damage(step, monkeypatch):
    first, later = entries(3), entries(4, seed=1)
    EmbeddingStore("a", SHAPE).add(*first)
    store, waiting = EmbeddingStore("a", SHAPE), {step: later}

    def after(this_step, result):
        if batch := waiting.pop(this_step, None):
            store.add(*batch)
        return result

    class InterruptedMap(mmap.mmap):
        def __init__(self, *_arguments, **_options):
            after("mapping", None)

        def size(self):
            return after("measuring", super().size())

    monkeypatch.setattr(mmap, "mmap", InterruptedMap)
    assert (held(store, *first), held(store, *later), store.is_damaged) == (3, 4, False)


def test_two_writers_share_a_store_that_spans_shards():
    EmbeddingStore("a", SHAPE).add(*entries(3))
    writers = [EmbeddingStore("a", SHAPE) for _ in range(2)]
    batches = [entries(count, seed) for seed, count in enumerate((5, 7, 33_000, 9), 1)]
    for turn, batch in enumerate(batches):
        writers[turn % 2].add(*batch)
        assert held(writers[turn % 2], *batch) == len(batch[0])
    assert [held(EmbeddingStore("a", SHAPE), *each) for each in batches] == [5, 7, 33_000, 9]
    assert held(EmbeddingStore("b", SHAPE), *batches[0]) == 0


@pytest.mark.parametrize("suffix", ["data", "headers"])
@pytest.mark.parametrize(
    "harm", [lambda b: b[:500], lambda b: b[:300] + bytes(40) + b[340:], lambda b: b""]
)
def test_a_damaged_store_gives_no_wrong_value_and_recovers(folder, suffix, harm):
    EmbeddingStore("a", SHAPE).add(*(batch := entries(30)))
    [file] = folder.rglob(f"*.{suffix}")
    file.write_bytes(harm(file.read_bytes()))
    store = EmbeddingStore("a", SHAPE)
    assert held(store, *batch) < 30
    store.add(*batch)
    assert held(EmbeddingStore("a", SHAPE), *batch) == 30


@pytest.mark.parametrize("start", [0, 33_000, 170_000])
def test_damaged_blobs_give_no_wrong_value_and_recover(folder, start):
    values = {str(n): bytes([n]) * 5000 for n in range(60)}
    with closing(BlobCache("trial")) as cache:
        for each in values.items():
            cache.put(*each)
        cache.close()
        with (folder / "trial.sqlite").open("r+b") as damaged:
            damaged.seek(start)
            damaged.write(b"\xa5" * 70_000)
        assert {key: found for key in values if (found := cache.get(key))}.items() < values.items()
        for each in 2 * list(values.items()):
            cache.put(*each)
        assert {key: cache.get(key) for key in values} == values


def test_a_cache_that_cannot_be_written_stops_nothing(folder):
    folder.touch()
    (cache := BlobCache("trial")).put("a", b"b")
    assert cache.get("a") is None
    (store := EmbeddingStore("a", SHAPE)).add(*(batch := entries(600)))
    assert held(store, *batch) == 600
    space.trim(0)


def test_the_limit_drops_what_was_least_recently_used(folder, monkeypatch):
    batch, now = entries(1000), time.time()  # 3 MB
    for name, hours in (("oldest", 9), ("old", 7), ("new", 1)):
        EmbeddingStore(name, SHAPE).add(*batch)
        for file in (folder / "embeddings").glob(f"{name}-*/*"):
            os.utime(file, (now - 3600 * hours,) * 2)
    with closing(BlobCache("thumbnails")) as cache, monkeypatch.context() as patch:
        patch.setattr(blobs, "_minute", lambda: int(now / 60) - 300)
        cache.put("stale", bytes(2_000_000))
        cache.put("seen again", bytes(2_000_000))
        patch.undo()
        cache.get("seen again")
    held(EmbeddingStore("oldest", SHAPE), *batch)
    gc.collect()
    space.set_limit(10_000_000)
    space.trim()
    assert sum(space.sizes().values()) < 10_000_000
    assert [held(EmbeddingStore(name, SHAPE), *batch) for name in ("oldest", "old", "new")] == [
        1000,
        0,
        1000,
    ]
    with closing(BlobCache("thumbnails")) as cache:
        assert [bool(cache.get(key)) for key in ("stale", "seen again")] == [False, True]


def test_clearing_spares_what_is_in_use_and_a_writer_goes_on(folder):
    EmbeddingStore("other", SHAPE).add(*(batch := entries(10)))
    (store := EmbeddingStore("open", SHAPE)).add(*batch)
    gc.collect()
    space.trim(0)
    assert [held(EmbeddingStore(name, SHAPE), *batch) for name in ("other", "open")] == [0, 10]
    if os.name != "nt":  # where another process can drop a file that is being read
        shutil.rmtree(folder)
    store.add(*(more := entries(10, seed=1)))
    assert held(store, *batch) == held(EmbeddingStore("open", SHAPE), *more) == 10
