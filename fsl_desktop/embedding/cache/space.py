"""How much room the cache takes, and keeping it within its limit. Safe on any thread."""

from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

from fsl_desktop.embedding.cache import shards
from fsl_desktop.embedding.cache.blobs import BlobCache
from fsl_desktop.embedding.cache.store import stores_folder
from fsl_desktop.support.paths import atomic_file, cache_folder, data_folder, writing

DEFAULT_LIMIT = 10 * 10**9
_BLOBS = ("thumbnails", "predictions", "patches", "models")
_RETIRED = "embeddings.sqlite*"  # where the first release kept them
_SLACK = 0.9  # of the limit, so that not every new picture starts another trim


def limit() -> int:
    """In bytes."""
    try:
        return int(_limit_file().read_bytes())
    except (OSError, ValueError):
        return DEFAULT_LIMIT


def set_limit(size: int) -> None:
    with writing(path := _limit_file()):
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_file(path) as partial:
            partial.write_text(str(size))


def sizes() -> dict[str, int]:
    """Bytes by kind."""
    found = {"embeddings": _size([*stores_folder().glob("*/*"), *cache_folder().glob(_RETIRED)])}
    return found | {name: _size(cache_folder().glob(f"{name}.sqlite*")) for name in _BLOBS}


def trim(most: int | None = None) -> None:
    """Drop what was least recently used. Embeddings that this process is using stay."""
    most = limit() if most is None else most
    _remove(cache_folder().glob(_RETIRED))
    if (total := sum(sizes().values())) <= most:
        return
    uses: list[tuple[float, int, str | Path]] = []
    for name in _BLOBS:
        with closing(BlobCache(name)) as cache:
            uses += [(time, size, name) for time, size in cache.sizes_by_last_use()]
    for shard in set(shards.shards_in(stores_folder())) - shards.in_use():
        with suppress(OSError):
            uses.append((shard.stat().st_mtime, _size(shards.files_of(shard)), shard))
    latest = {}
    for time, size, owner in sorted(uses, key=lambda use: use[0]):
        if total <= _SLACK * most:
            break
        total -= size
        latest[owner] = time
    for owner, time in latest.items():
        if isinstance(owner, Path):
            _remove(shards.files_of(owner))
        else:
            with closing(BlobCache(owner)) as cache:
                cache.drop_until(time)


def _limit_file() -> Path:
    return data_folder() / "cache-limit"


def _size(files: Iterable[Path]) -> int:
    total = 0
    for file in files:
        with suppress(OSError):
            total += file.stat().st_size
    return total


def _remove(files: Iterable[Path]) -> None:
    with suppress(OSError):  # on Windows, another process is reading it
        for file in files:
            file.unlink(missing_ok=True)
