"""Finding a pretrained network's files: in the user's folder, on disk, or at the hub."""

from pathlib import Path

from fsl_desktop.embedding.checkpoints import CHECKPOINTS, IMAGE_TEXT, WEIGHTS, Checkpoint
from fsl_desktop.embedding.download import bytes_left, download
from fsl_desktop.errors import ModelUnavailable
from fsl_desktop.support.paths import bundled, size_of
from fsl_desktop.support.progress import Reporter


def fetch(
    checkpoint: Checkpoint, folder: Path | None, reporter: Reporter, name: str = ""
) -> Path | None:
    """One of the model's files, by default its weights. With a `folder`, nothing is downloaded.

    Where the file is a part of a larger one that is at hand, that one is given.
    """
    if not checkpoint.repository:
        return None
    name = name or checkpoint.weights
    if own := bundled(checkpoint.name, name):  # in half precision, so its hash differs
        return own
    if folder:
        return _from_folder(checkpoint, folder, name)
    path = held(checkpoint, name)
    return path if path and checkpoint.is_whole(path) else download(checkpoint, name, reporter)


def missing_bytes(checkpoint: Checkpoint, folder: Path | None, *names: str) -> int:
    """How much `fetch` would download of these files, by default of the weights."""
    absent = (e for e in names or [checkpoint.weights] if not (folder or held(checkpoint, e)))
    return sum(bytes_left(checkpoint, name) for name in absent)


def is_at_hand(checkpoint: Checkpoint, folder: Path | None, *names: str) -> bool:
    """Whether the folder has them or, with no folder, this computer. It does not read them."""
    return all(
        _in_folder(checkpoint, folder, name) if folder else held(checkpoint, name)
        for name in names or [checkpoint.weights]
    )


def held(checkpoint: Checkpoint, name: str) -> Path | None:
    """Where it lies on this computer, whole or not."""
    from huggingface_hub import try_to_load_from_cache

    found = (
        bundled(checkpoint.name, each)
        or try_to_load_from_cache(checkpoint.repository, each, revision=checkpoint.revision)
        for each in (name, checkpoint.source_of(name))
    )
    return next((Path(each) for each in found if isinstance(each, str | Path)), None)


def _subfolder(checkpoint: Checkpoint, folder: Path) -> Path:
    return folder / checkpoint.repository.split("/")[-1]


def _in_folder(checkpoint: Checkpoint, folder: Path, name: str) -> Path | None:
    """In its subfolder named after the model, or in the folder itself."""
    places = [_subfolder(checkpoint, folder)] + [folder] * (not _holds_another(checkpoint, folder))
    paths = (place / each for place in places for each in (name, checkpoint.source_of(name)))
    return next((path for path in paths if path.is_file()), None)


def _from_folder(checkpoint: Checkpoint, folder: Path, name: str) -> Path:
    path, source = _in_folder(checkpoint, folder, name), checkpoint.source_of(name)
    if path is None and _holds_another(checkpoint, folder):
        path = held(checkpoint, name)
    if path is None:
        raise ModelUnavailable(
            f"There is no {source} of {checkpoint.repository} in {folder}. "
            f"Put it in {_subfolder(checkpoint, folder)}, or choose another model folder."
        )
    if not checkpoint.is_whole(path):
        raise ModelUnavailable(
            f"{path} is not the {source} of {checkpoint.repository}, or is incomplete. "
            "Copy it again, or choose another model folder."
        )
    return path


def _holds_another(checkpoint: Checkpoint, folder: Path) -> bool:
    """Two models may be in use, and the folder may have been made for just one."""
    others = CHECKPOINTS.values() if checkpoint == IMAGE_TEXT else [IMAGE_TEXT]
    return any(
        size_of(place / WEIGHTS) == other.files[WEIGHTS].size
        for other in others
        if other.files and size_of(folder / WEIGHTS) in (0, other.files[WEIGHTS].size)
        for place in (folder, _subfolder(other, folder))
    )
