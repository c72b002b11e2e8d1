"""Finding a pretrained network's files: in the user's folder, on disk, or at the hub."""

import functools
import hashlib
from contextlib import AbstractContextManager, suppress
from http import HTTPStatus
from pathlib import Path

from filelock import FileLock, Timeout

from fsl_desktop.embedding.checkpoints import CHECKPOINTS, IMAGE_TEXT, WEIGHTS, Checkpoint
from fsl_desktop.errors import Cancelled, ModelUnavailable, cause
from fsl_desktop.support.paths import bundled
from fsl_desktop.support.progress import Progress, Reporter

_TIMEOUT = 30  # seconds


def fetch(
    checkpoint: Checkpoint, folder: Path | None, reporter: Reporter, name: str = WEIGHTS
) -> Path | None:
    """One of the model's files, if it has any. With a `folder`, nothing is ever downloaded."""
    if not checkpoint.repository:
        return None
    if folder:
        return _in_folder(checkpoint, folder, name)
    held = _held(checkpoint, name)
    return held if held and _is_whole(checkpoint, held) else _download(checkpoint, name, reporter)


def missing_bytes(checkpoint: Checkpoint, folder: Path | None) -> int:
    """How much `fetch` would download of all the model's files."""
    absent = (name for name in checkpoint.files if not (folder or _held(checkpoint, name)))
    return sum(
        checkpoint.files[name].size - _size(_partial(checkpoint, checkpoint.revision, name))
        for name in absent
    )


def _held(checkpoint: Checkpoint, name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    held = bundled(checkpoint.name, name) or try_to_load_from_cache(
        checkpoint.repository, name, revision=checkpoint.revision
    )
    return Path(held) if isinstance(held, str | Path) else None


def _in_folder(checkpoint: Checkpoint, folder: Path, name: str) -> Path:
    """In `folder`, or in its subfolder named after the model."""
    subfolder = folder / checkpoint.repository.split("/")[-1]
    places = [subfolder / name, folder / name]
    if _holds_only_another(checkpoint, folder) and not places[0].is_file():
        places[1:] = filter(None, [_held(checkpoint, name)])
    path = next((place for place in places if place.is_file()), None)
    if path is None:
        raise ModelUnavailable(
            f"There is no {name} of {checkpoint.repository} in {folder}. "
            f"Put it in {subfolder}, or choose another model folder."
        )
    if not _is_whole(checkpoint, path):
        raise ModelUnavailable(
            f"{path} is not the {name} of {checkpoint.repository}, or is incomplete. "
            "Copy it again, or choose another model folder."
        )
    return path


def _holds_only_another(checkpoint: Checkpoint, folder: Path) -> bool:
    """With words there are two models, and the folder may have been made for just one."""
    others = CHECKPOINTS.values() if checkpoint == IMAGE_TEXT else [IMAGE_TEXT]
    return any(
        _size(folder / place / WEIGHTS) == other.files[WEIGHTS].size
        for other in others
        if other.files and _size(folder / WEIGHTS) in (0, other.files[WEIGHTS].size)
        for place in ("", other.repository.split("/")[-1])
    )


def _cache_of(checkpoint: Checkpoint) -> Path:
    """In the hub's own layout, so that other programs share the files."""
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE, f"models--{checkpoint.repository.replace('/', '--')}")


def _partial(checkpoint: Checkpoint, commit: str, name: str) -> Path:
    return _cache_of(checkpoint) / "blobs" / f"{commit}-{name}.incomplete"


def _download(checkpoint: Checkpoint, name: str, reporter: Reporter) -> Path:
    """The hub's own download cannot be stopped midway, and starts again from nothing."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    reporter.report(Progress("Downloading the model"))
    url = hf_hub_url(checkpoint.repository, name, revision=checkpoint.revision)
    try:
        about, cache = get_hf_file_metadata(url, timeout=_TIMEOUT), _cache_of(checkpoint)
        commit = about.commit_hash or ""
        if not (commit.isalnum() and about.size):
            raise ValueError("the server does not describe the file")
        partial, path = _partial(checkpoint, commit, name), cache / "snapshots" / commit / name
        for folder in (partial.parent, path.parent, cache / "refs"):
            folder.mkdir(parents=True, exist_ok=True)
        with _locked(partial, reporter):
            if not (path.is_file() and _is_whole(checkpoint, path)):
                _append(url, partial, about.size, reporter)
                if _size(partial) != about.size or not _is_whole(checkpoint, partial, name):
                    partial.unlink()
                    raise ValueError("the file came damaged")
                partial.replace(path)
        if commit != checkpoint.revision:
            (cache / "refs" / checkpoint.revision).write_text(commit)
    except Cancelled:
        raise
    except Exception as error:  # the hub's client has many kinds, and all mean the same here
        raise ModelUnavailable(
            f"Could not download the model {checkpoint.repository} "
            f"({cause(error).rstrip('.')[:120]}). "
            f"Check the connection and try again, or get {name} from "
            f"https://huggingface.co/{checkpoint.repository} on another computer and choose the "
            "folder that holds it as the model folder."
        ) from error
    return path


def _locked(partial: Path, reporter: Reporter) -> AbstractContextManager[object]:
    """Another window or command may be downloading the same file."""
    lock = FileLock(partial.with_suffix(".lock"))
    while True:
        reporter.check()
        with suppress(Timeout):
            return lock.acquire(timeout=0.2)


def _append(url: str, partial: Path, size: int, reporter: Reporter) -> None:
    from huggingface_hub import get_session
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

    if (start := _size(partial)) >= size:
        return
    headers = build_hf_headers() | {"Range": f"bytes={start}-", "Accept-Encoding": "identity"}
    request = get_session().stream(
        "GET", url, headers=headers, follow_redirects=True, timeout=_TIMEOUT
    )
    with request as response:
        response.raise_for_status()
        with partial.open(
            "ab" if response.status_code == HTTPStatus.PARTIAL_CONTENT else "wb"
        ) as file:
            for part in response.iter_bytes(1 << 20):
                file.write(part)
                reporter.check()
                reporter.report(Progress("Downloading the model", file.tell(), size, "B"))


def _size(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0


def _is_whole(checkpoint: Checkpoint, path: Path, name: str = "") -> bool:
    published, status = checkpoint.files.get(name or path.name), path.stat()
    return not published or (
        status.st_size == published.size and _sha256(path, status.st_mtime_ns) == published.sha256
    )


@functools.cache
def _sha256(path: Path, _modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def held_folder(checkpoint: Checkpoint) -> Path | None:
    """Where its weights lie on this computer, whole or not."""
    return held.parent if (held := _held(checkpoint, WEIGHTS)) else None
