"""Reading a Teachable Machine project, or its zips of samples. Nothing is unpacked to disk."""

import json
import re
import zipfile
import zlib
from pathlib import Path

from fsl_desktop.errors import FslError, UnreadableImage, cause
from fsl_desktop.exchange.readers.imported import ImportedLabel, ImportedLabels
from fsl_desktop.media.decode import decode
from fsl_desktop.media.find import is_clutter, is_image, natural_order, subfolders_of
from fsl_desktop.project.classes import class_name
from fsl_desktop.support.progress import Check

_SEPARATOR = "-!-"
_SAMPLES = re.compile(r"(.+)-samples(?: ?\(\d+\))?\.zip", re.IGNORECASE)
_MOST_ENTRIES = 50_000
_MOST_BYTES, _MOST_BYTES_EACH = 500_000_000, 30_000_000
# zipfile stops at an entry's declared size only with these.
_BOUNDED = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def read(path: Path, check: Check) -> ImportedLabels:
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(archive.infolist(), path)
            if "manifest.json" in archive.namelist() or path.suffix.lower() == ".tm":
                _check_kind(archive, path)
                names = (each for each in archive.namelist() if _SEPARATOR in each)
                return _pictures(archive, {n: n.rpartition(_SEPARATOR)[0] for n in names}, check)
            if not (named := _SAMPLES.fullmatch(path.name)):
                raise FslError(
                    f"{path} is neither a Teachable Machine project nor a class's samples, which "
                    "are named like “cat-samples.zip”. Unpack it, and choose what it holds."
                )
            return _pictures(
                archive, dict.fromkeys(filter(is_image, archive.namelist()), named[1]), check
            )
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        ValueError,
        OverflowError,
    ) as error:
        raise FslError(
            f"{path} is not a Teachable Machine project, or is damaged ({cause(error)})."
        ) from error


def samples_in(folder: Path, check: Check) -> ImportedLabels:
    """From a folder that holds a zip for each class, and no subfolder."""
    found = ImportedLabels()
    for path in [] if subfolders_of(folder) else sorted(folder.iterdir()):
        if _SAMPLES.fullmatch(path.name) and not is_clutter(path.name):
            part = read(path, check)
            found.labels += part.labels
            found.problems += part.problems
    return found


def _check_size(entries: list[zipfile.ZipInfo], path: Path) -> None:
    sizes = [entry.file_size for entry in entries]
    if (
        len(sizes) > _MOST_ENTRIES
        or sum(sizes) > _MOST_BYTES
        or max([0, *sizes]) > _MOST_BYTES_EACH
    ):
        raise FslError(
            f"{path} is too large. The limits are {_MOST_ENTRIES:,} files, "
            f"{_MOST_BYTES_EACH // 10**6} MB each and {_MOST_BYTES // 10**6} MB in all, unpacked."
        )
    if any(entry.compress_type not in _BOUNDED for entry in entries):
        raise ValueError("it is packed in another way")


def _check_kind(archive: zipfile.ZipFile, path: Path) -> None:
    if "manifest.json" not in archive.namelist():
        raise ValueError("it has no manifest.json")
    manifest = json.loads(_bytes(archive, archive.getinfo("manifest.json")))
    kind = manifest.get("type") if isinstance(manifest, dict) else None
    if kind != "image":
        raise FslError(f"{path} is a project of type “{kind}”. Only image projects can be read.")


def _bytes(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    with archive.open(entry) as file:
        return file.read(entry.file_size + 1)  # without a size, it would unpack all and then cut


def _pictures(archive: zipfile.ZipFile, classes: dict[str, str], check: Check) -> ImportedLabels:
    """`classes` has the class of each entry that is wanted."""
    found = ImportedLabels()
    entries = (each for each in archive.infolist() if each.filename in classes)
    for entry in sorted(entries, key=lambda each: natural_order(each.filename)):
        check()
        folder, slash, name = entry.filename.partition("/")
        if slash and is_clutter(folder) and name.startswith("._"):
            continue
        try:
            decode(picture := _bytes(archive, entry), 64)
            found.labels.append(ImportedLabel(picture, (class_name(classes[entry.filename]),)))
        except UnreadableImage as error:
            found.problems.append(f"Cannot read {entry.filename}: {error}")
        except FslError as error:
            found.problems.append(f"{entry.filename}: {error}")
    return found
