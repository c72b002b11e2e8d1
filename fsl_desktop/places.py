"""Where the program keeps things, and how it writes a file whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import resources
from pathlib import Path

import platformdirs

_APP = "fsl-desktop"


def cache_folder() -> Path:
    """Holds only what can be computed again."""
    moved = os.environ.get("FSL_DESKTOP_CACHE")
    return Path(moved) if moved else platformdirs.user_cache_path(_APP, appauthor=False)


def data_folder() -> Path:
    """Holds the settings, the log, and projects that the user has not placed."""
    moved = os.environ.get("FSL_DESKTOP_DATA")
    return Path(moved) if moved else platformdirs.user_data_path(_APP, appauthor=False)


def log_file() -> Path:
    return data_folder() / "fsl-desktop.log"


def resource(name: str) -> Path:
    return Path(str(resources.files("fsl_desktop.resources").joinpath(name)))


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path to write; it takes the target's name only once the block has succeeded."""
    partial = target.with_name(f".{uuid.uuid4().hex[:12]}.partial")
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
