"""Where the program keeps things, and how it writes a file whole or not at all."""

import itertools
import os
import re
import shutil
import tempfile
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import resources
from pathlib import Path

import platformdirs

from fsl_desktop.errors import FslError, cause

_APP = "fsl-desktop"
_RENAME_WAITS = (0.05, 0.1, 0.25, 0.6, 1.0)  # seconds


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


def bundled(model: str, name: str) -> Path | None:
    """A model's file, if this is a standalone build that holds it."""
    path = resource("bundled") / model / name
    return path if path.is_file() else None


def unused(folder: Path, stem: str, suffix: str = "") -> Path:
    names = itertools.chain([stem], (f"{stem} {number}" for number in itertools.count(2)))
    return next(path for name in names if not (path := folder / f"{name}{suffix}").exists())


def short_names(folders: Iterable[str]) -> dict[str, str]:
    """The end of each one's path, as short as tells them all apart."""
    steps = {each: re.findall(r"[^\\/:]+", each) for each in folders}
    for count in range(1, 1 + max(map(len, steps.values()), default=0)):
        names = {each: "/".join(own[-count:]) for each, own in steps.items()}
        if len({name.casefold() for name in names.values()}) == len(names):
            return names
    return {each: "/".join(own) for each, own in steps.items()}


def require_parent(path: Path) -> None:
    if not path.absolute().parent.is_dir():
        raise FslError(f"Cannot write {path}: the folder {path.parent} does not exist.")


@contextmanager
def writing(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FslError(f"Cannot write {target}: {cause(error)}.") from error


@contextmanager
def using_temporary_folder() -> Iterator[None]:
    """For work that writes only there, so that no other place gets the blame."""
    try:
        yield
    except OSError as error:
        raise FslError(
            f"Cannot write in the temporary folder {tempfile.tempdir or ''} ({cause(error)}). "
            "Free some space there, or set TMPDIR to another folder."
        ) from error


def file_identity(path: Path) -> str:
    """Equal for all names of one file or folder, whatever their letter case or links."""
    with suppress(OSError):
        if (status := path.stat()).st_ino:  # some network drives have none
            return f"{status.st_dev} {status.st_ino}"
    return os.path.normcase(os.path.realpath(path))


def is_inside(path: Path, folder: Path | str) -> bool:
    """Or the same. The path need not exist."""
    path = path.resolve()
    return file_identity(Path(folder)) in map(file_identity, (path, *path.parents))


def _rename(partial: Path, target: Path, may_replace: bool = True) -> None:
    """Windows refuses while another program holds either, such as Excel or a virus scanner."""
    problem = f"Cannot replace {target}, which may be open in another program."
    for wait in _RENAME_WAITS:
        if not may_replace and os.path.lexists(target):
            problem = f"{target} has appeared meanwhile, and was left as it is."
            break
        with suppress(PermissionError):
            partial.replace(target)
            return
        time.sleep(wait)
    spare = unused(target.parent, f"{target.stem} (new)", target.suffix)
    try:
        partial.rename(spare)
    except PermissionError:
        (shutil.copytree if partial.is_dir() else shutil.copyfile)(partial, spare)
    raise FslError(f"{problem} The result is kept as {spare}.")


def _partial(target: Path) -> Path:
    return target.absolute().with_name(f".{uuid.uuid4().hex[:12]}.partial")


@contextmanager
def atomic_folder(target: Path) -> Iterator[Path]:
    """As `atomic_file`, for a folder. Only an empty one is ever replaced."""
    target = target.resolve()
    (partial := _partial(target)).mkdir()
    try:
        yield partial
        with suppress(OSError):
            target.rmdir()
        _rename(partial, target, may_replace=False)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


@contextmanager
def atomic_file(target: Path, may_replace: bool = True) -> Iterator[Path]:
    """Yield a path to write; it takes the target's name only once the block has succeeded."""
    partial = _partial(target)
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        _rename(partial, target, may_replace)
    finally:
        with suppress(OSError):
            partial.unlink(missing_ok=True)


def size_of(path: Path) -> int:
    """0 if there is no such file."""
    return path.stat().st_size if path.is_file() else 0
