"""Choosing the reader for a source of boxes."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from fsl_desktop.errors import FslError, cause
from fsl_desktop.exchange.formats import BOX_SOURCES
from fsl_desktop.exchange.readers.boxes import coco, megadetector, table, voc, yolo
from fsl_desktop.exchange.readers.boxes.named import NamedPicture
from fsl_desktop.exchange.readers.named import Importing
from fsl_desktop.media.find import is_clutter, is_image

_MOST_BYTES, _MOST_FILES = 300_000_000, 500_000


def read(source: Path, reading: Importing) -> list[NamedPicture]:
    """Safe on a worker. Its errors follow the source's name."""
    try:
        return _pictures(source, reading)
    except OSError as error:
        raise FslError(f"{cause(error)}.") from error
    except UnicodeDecodeError as error:
        raise FslError("It has text that is not UTF-8. Save that as UTF-8.") from error


def _pictures(source: Path, reading: Importing) -> list[NamedPicture]:
    suffix = source.suffix.lower()
    if source.is_dir() or (suffix in yolo.SETTINGS and source.is_file()):
        return [*_one_file_each(source, reading)]
    if not source.is_file() or is_image(source.name) or suffix in (".zip", ".fsl"):
        raise FslError(f"It is not {BOX_SOURCES}." if source.exists() else "It does not exist.")
    _require_small(source)
    if suffix == ".json":
        return _from_json(source, reading)
    if suffix == ".xml":
        if not (picture := voc.read(source, source.stem)):
            raise FslError("Of XML files, only Pascal VOC's are read for boxes.")
        return [picture]
    return table.read(source, reading)


def _require_small(path: Path) -> None:
    if path.stat().st_size > _MOST_BYTES:
        raise FslError(f"{path.name} is over {_MOST_BYTES // 10**6} MB. Split it.")


def _from_json(source: Path, reading: Importing) -> list[NamedPicture]:
    try:
        content = json.loads(source.read_bytes())
    except (ValueError, RecursionError) as error:
        raise FslError(f"It is not valid JSON ({cause(error)}).") from error
    if not (isinstance(content, dict) and isinstance(content.get("images"), list)):
        raise FslError("It lists no images, as COCO's and MegaDetector's files do.")
    try:
        read = coco.read if "annotations" in content else megadetector.read
        return read(content, reading.problems)
    except KeyError as error:
        raise FslError(f"An entry lacks {error}.") from error
    except (TypeError, AttributeError) as error:
        raise FslError("It is not laid out as COCO's and MegaDetector's files are.") from error


def _one_file_each(source: Path, reading: Importing) -> Iterator[NamedPicture]:
    root, classes = (source if source.is_dir() else source.parent).resolve(), None
    files = [*_files(root, reading)]
    # Some tools save both, and a VOC set has lists of names in text files.
    pictures = [voc.read(e, _picture_name(e, root)) for e in files if e.suffix.lower() == ".xml"]
    for path in () if any(pictures) else files:
        reading.check()
        if path.suffix.lower() == ".txt" and path.name not in yolo.NAME_LISTS:
            classes = yolo.class_names(source.resolve()) if classes is None else classes
            pictures.append(yolo.read(path, _picture_name(path, root), classes))
    if not any(pictures):
        raise FslError("It has no YOLO or Pascal VOC files. For COCO or a table, choose the file.")
    return filter(None, pictures)


def _files(root: Path, reading: Importing) -> Iterator[Path]:
    count = 0
    for folder, subfolders, names in os.walk(root):
        reading.check()
        if (count := count + len(names)) > _MOST_FILES:
            raise FslError(f"It has over {_MOST_FILES:,} files. Choose the folder of the labels.")
        subfolders[:] = sorted(each for each in subfolders if not is_clutter(each))
        for name in sorted(names):
            path = Path(folder, name)
            if path.suffix.lower() in (".xml", ".txt") and not is_clutter(name) and path.is_file():
                _require_small(path)
                yield path


def _picture_name(path: Path, root: Path) -> str:
    """With its folder where that is plain, since the splits of a set may repeat a name."""
    parts = [*path.parent.parts]
    if "labels" in parts:
        parts[len(parts) - 1 - parts[::-1].index("labels")] = "images"
        if Path(*parts).is_dir():
            return str(Path(*parts, path.stem))
    return path.with_suffix("").relative_to(root).as_posix()
