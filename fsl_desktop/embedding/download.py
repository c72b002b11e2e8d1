"""Downloading a model's file from the hub, or only some of its tensors.

The hub's own download cannot be stopped midway, starts again from nothing, and takes whole files.
"""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from http import HTTPStatus
from pathlib import Path

from filelock import FileLock, Timeout

from fsl_desktop.embedding.checkpoints import Checkpoint
from fsl_desktop.errors import Cancelled, ModelUnavailable, cause
from fsl_desktop.support.paths import size_of
from fsl_desktop.support.progress import Progress, Reporter

_TIMEOUT = 30  # seconds
_ACTIVITY = "Downloading the model"
_LENGTH_BYTES, _MOST_HEADER_BYTES = 8, 10**7  # of a safetensors file


def download(checkpoint: Checkpoint, name: str, reporter: Reporter) -> Path:
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    reporter.report(Progress(_ACTIVITY))
    source, cache = checkpoint.source_of(name), _cache_of(checkpoint)
    url = hf_hub_url(checkpoint.repository, source, revision=checkpoint.revision)
    try:
        about = get_hf_file_metadata(url, timeout=_TIMEOUT)
        commit = about.commit_hash or ""
        if not (commit.isalnum() and about.size):
            raise ValueError("the server does not describe the file")
        partial, path = _partial(checkpoint, commit, name), cache / "snapshots" / commit / name
        for folder in (partial.parent, path.parent, cache / "refs"):
            folder.mkdir(parents=True, exist_ok=True)
        with _locked(partial, reporter):
            if not (path.is_file() and checkpoint.is_whole(path)):
                header, wanted = b"", range(about.size)
                if name != source:
                    header, wanted = _part(url, checkpoint.files[name].tensors)
                _fill(partial, header, url, wanted, reporter)
                if not checkpoint.is_whole(partial, name):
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
            f"Check the connection and try again, or get {source} from "
            f"https://huggingface.co/{checkpoint.repository} on another computer and choose the "
            "folder that holds it as the model folder."
        ) from error
    return path


def bytes_left(checkpoint: Checkpoint, name: str) -> int:
    return checkpoint.files[name].size - size_of(_partial(checkpoint, checkpoint.revision, name))


def _cache_of(checkpoint: Checkpoint) -> Path:
    """In the hub's own layout, so that other programs share the files."""
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE, f"models--{checkpoint.repository.replace('/', '--')}")


def _partial(checkpoint: Checkpoint, commit: str, name: str) -> Path:
    return _cache_of(checkpoint) / "blobs" / f"{commit}-{name}.incomplete"


def _locked(partial: Path, reporter: Reporter) -> AbstractContextManager[object]:
    """Another window or command may be downloading the same file."""
    lock = FileLock(partial.with_suffix(".lock"))
    while True:
        reporter.check()
        with suppress(Timeout):
            return lock.acquire(timeout=0.2)


def _part(url: str, prefix: str) -> tuple[bytes, range]:
    """The header of a file with only these tensors, and where they lie in the published one."""
    length = int.from_bytes(b"".join(_received(url, range(_LENGTH_BYTES))), "little")
    if length > _MOST_HEADER_BYTES:
        raise ValueError("the file came damaged")
    data = _LENGTH_BYTES + length
    listed = json.loads(b"".join(_received(url, range(_LENGTH_BYTES, data))))
    tensors = {name: each for name, each in listed.items() if name.startswith(prefix)}
    start, *_, stop = sorted(place for each in tensors.values() for place in each["data_offsets"])
    for each in tensors.values():
        each["data_offsets"] = [place - start for place in each["data_offsets"]]
    text = json.dumps(tensors, sort_keys=True).encode()
    text += b" " * (-len(text) % 8)  # which aligns the numbers
    return len(text).to_bytes(_LENGTH_BYTES, "little") + text, range(data + start, data + stop)


def _fill(partial: Path, header: bytes, url: str, wanted: range, reporter: Reporter) -> None:
    """With the header and then the wanted bytes, after whatever it has of them."""
    size = len(header) + len(wanted)
    with partial.open("ab") as file:
        file.write(header[file.tell() :])
        for part in _received(url, wanted[file.tell() - len(header) :]):
            file.write(part)
            reporter.check()
            reporter.report(Progress(_ACTIVITY, file.tell(), size, "B"))
        if file.tell() < size:
            raise ValueError("the connection was cut")


def _received(url: str, wanted: range) -> Iterator[bytes]:
    from huggingface_hub import get_session
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

    if not wanted:
        return
    headers = {"Range": f"bytes={wanted[0]}-{wanted[-1]}", "Accept-Encoding": "identity"}
    with get_session().stream(
        "GET", url, headers=build_hf_headers() | headers, follow_redirects=True, timeout=_TIMEOUT
    ) as response:
        response.raise_for_status()
        # A proxy may ignore the range, and send the file from its start.
        place = wanted.start * (response.status_code == HTTPStatus.PARTIAL_CONTENT)
        for part in response.iter_bytes(1 << 20):
            yield part[max(0, wanted.start - place) : wanted.stop - place]
            if (place := place + len(part)) >= wanted.stop:
                return
