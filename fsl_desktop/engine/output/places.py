"""Refusing a place that cannot take a result, before the work on it begins."""

from collections.abc import Iterable
from pathlib import Path

from fsl_desktop.errors import FslError
from fsl_desktop.media.find import is_image
from fsl_desktop.support.paths import is_inside, require_parent


def check_file(path: Path, suffix: str, overwrite: bool) -> None:
    if is_image(path.name) or path.suffix.lower() in (".fsl", ".tm") or path.is_dir():
        raise FslError(f"{path} is not a name for this file. Choose one that ends in .{suffix}.")
    require_parent(path)
    if path.exists() and not overwrite:
        raise FslError(f"{path} exists already. Choose another name, or replace it (--overwrite).")


def check_folder(path: Path, image_folders: Iterable[Path]) -> None:
    require_parent(path)
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise FslError(f"{path} exists already. Choose a new or an empty folder.")
    for folder in image_folders:
        if is_inside(path, folder):
            raise FslError(
                f"{path} is inside {folder}, where the copies would be taken for new "
                "images. Choose a place outside the project's folders."
            )
