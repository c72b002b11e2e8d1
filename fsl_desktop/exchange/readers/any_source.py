"""Choosing the reader for a source of labels."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from fsl_desktop.errors import FslError, cause
from fsl_desktop.exchange.camera_traps import package_reader
from fsl_desktop.exchange.formats import PACKAGE_DESCRIPTOR
from fsl_desktop.exchange.readers import (
    class_folders,
    cvat,
    label_studio,
    other_project,
    table,
    teachable_machine,
)
from fsl_desktop.exchange.readers.imported import ImportedLabels
from fsl_desktop.exchange.readers.named import Importing, NamedLabel, matched
from fsl_desktop.exchange.readers.sheets import refuse_too_large
from fsl_desktop.media.find import is_image, require_folder

_QUOTED = 3  # problems, where there is nothing else
_AS_CSV = "Save its sheet as .xlsx or as “CSV UTF-8”."
_AS_TABLE = "Export its labels as a CSV file with the columns file_name and label."
_UNPACK = "Unpack it, and choose the folder or the table that it holds."
_NOT_READ = {
    ".xls": ("a workbook in Excel's old format", _AS_CSV),
    ".xlsb": ("a binary Excel workbook", _AS_CSV),
    ".ods": ("an OpenDocument workbook", _AS_CSV),
    ".numbers": ("a Numbers workbook", _AS_CSV),
    ".ddb": ("a Timelapse database", "In Timelapse, export it as a CSV file."),
    ".jsonl": ("a JSON Lines file", _AS_TABLE),
    ".ndjson": ("a JSON Lines file", _AS_TABLE),
    ".parquet": ("a Parquet file", _AS_TABLE),
    **dict.fromkeys((".yaml", ".yml"), ("a YAML file", "Choose the folder of its images.")),
    **dict.fromkeys((".db", ".sqlite"), ("a database", _AS_TABLE)),
    **dict.fromkeys((".tar", ".gz", ".tgz", ".7z", ".rar"), ("an archive", _UNPACK)),
}


def read(source: Path, reading: Importing) -> ImportedLabels:
    """Safe on a worker. Raises if it has no labels, and Ambiguous if a person must choose."""
    is_widened = "several" in reading.choices.made and not reading.allows_several
    reading = replace(reading, allows_several=reading.allows_several or is_widened, problems=[])
    check = reading.check
    try:
        if reading.keywords is not None:
            from fsl_desktop.exchange.keywords import reading as keywords  # which is slow to load

            require_folder(source)
            found = keywords.read(source, reading, reading.keywords)
        elif descriptor := _descriptor(source):
            found = package_reader.read(descriptor, reading)
        elif source.is_dir():
            found = teachable_machine.samples_in(source, check)
            if not found.labels:
                found = class_folders.read(source, reading.videos, reading.choices, check)
        elif not source.is_file():
            raise FslError(f"{source} {'is not a file' if source.exists() else 'does not exist'}.")
        elif source.suffix.lower() == ".fsl":
            found = other_project.read(source, check, reading.allows_several)
        elif source.suffix.lower() in (".tm", ".zip"):
            found = teachable_machine.read(source, check)
        else:
            found = matched(_named(source, reading), source, reading)
    except OSError as error:
        raise FslError(f"Cannot read {source}: {cause(error)}.") from error
    if reading.allows_several:
        found.join_copies(check)
    if not (found.labels or found.classes):
        raise FslError(" ".join([f"There are no examples in {source}.", *found.problems[:_QUOTED]]))
    found.turns_on_several = is_widened
    return found


def _descriptor(source: Path) -> Path | None:
    """That of a Camtrap DP package, from itself, its folder or its table of observations."""
    is_part = source.name in (PACKAGE_DESCRIPTOR, "observations.csv")
    descriptor = (source.parent if is_part else source) / PACKAGE_DESCRIPTOR
    is_package = source.name == PACKAGE_DESCRIPTOR or (descriptor.parent / "media.csv").is_file()
    return descriptor if is_package and descriptor.is_file() else None


def _named(source: Path, reading: Importing) -> Iterable[NamedLabel]:
    suffix = source.suffix.lower()
    if suffix in _NOT_READ:
        raise FslError("{} is {}, which is not read. {}".format(source, *_NOT_READ[suffix]))
    if is_image(source.name):
        raise FslError(
            f"{source} is an image. Choose a folder that has a subfolder for each class."
        )
    refuse_too_large(source)
    if suffix == ".json":
        return label_studio.read(source, reading)
    if suffix == ".xml":
        return cvat.read(source, reading)
    return table.read(source, reading)
