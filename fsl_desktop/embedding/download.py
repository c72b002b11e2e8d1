"""Finding a pretrained network's files: in the user's folder, on disk, or at the hub."""

import hashlib
import io
from pathlib import Path
from typing import Any

from fsl_desktop.embedding.backbones import Checkpoint
from fsl_desktop.errors import Cancelled, ModelUnavailable, cause
from fsl_desktop.support.paths import bundled
from fsl_desktop.support.progress import Progress, Reporter

WEIGHTS = "model.safetensors"


def fetch(checkpoint: Checkpoint, folder: Path | None, reporter: Reporter) -> Path | None:
    """The weights file, if the model has one. It is downloaded only if no copy is here."""
    if not checkpoint.repository:
        return None
    if folder:
        return in_folder(checkpoint, folder)
    if own := bundled(checkpoint.name, WEIGHTS):
        return own
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from tqdm import tqdm

    held = try_to_load_from_cache(checkpoint.repository, WEIGHTS, revision=checkpoint.revision)
    if isinstance(held, str) and _is_whole(checkpoint, Path(held)):
        return Path(held)

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)
            # A windowed build has no terminal to draw on.
            super().__init__(*args, **options | {"file": io.StringIO(), "disable": False})

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            reporter.check()
            if self.total:
                reporter.report(
                    Progress("Downloading the model", int(self.n), int(self.total), "B")
                )

    reporter.report(Progress("Downloading the model"))
    try:
        path = hf_hub_download(
            checkpoint.repository,
            WEIGHTS,
            revision=checkpoint.revision,
            force_download=isinstance(held, str),
            tqdm_class=Bar,
        )
    except Cancelled:
        raise
    except Exception as error:  # the hub's client has many kinds, and all mean the same here
        raise ModelUnavailable(
            f"Could not download the model {checkpoint.repository} "
            f"({cause(error.__cause__ or error).rstrip('.')[:120]}). "
            f"Check the connection and try again, or get {WEIGHTS} from "
            f"https://huggingface.co/{checkpoint.repository} on another computer and choose the "
            "folder that holds it as the model folder."
        ) from error
    return Path(path)


def in_folder(checkpoint: Checkpoint, folder: Path) -> Path:
    """The weights in `folder`, or in its subfolder named after the model."""
    places = [folder / checkpoint.repository.split("/")[-1] / WEIGHTS, folder / WEIGHTS]
    path = next((place for place in places if place.is_file()), None)
    if path is None:
        raise ModelUnavailable(f"There is no {WEIGHTS} in {folder}. Choose another model folder.")
    if not _is_whole(checkpoint, path):
        raise ModelUnavailable(
            f"{path} is not the weights of {checkpoint.repository}, or is incomplete. "
            "Copy it again, or choose another model folder."
        )
    return path


def _is_whole(checkpoint: Checkpoint, path: Path) -> bool:
    if not checkpoint.sha256:
        return True
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == checkpoint.sha256
