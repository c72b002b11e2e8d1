"""Reading the tags of CVAT's XML export, "CVAT for images"."""

from collections.abc import Iterator
from pathlib import Path

from defusedxml import ElementTree

from fsl_desktop.errors import FslError, cause
from fsl_desktop.exchange.readers.named import Importing, NamedLabel
from fsl_desktop.project.records import Status


def read(path: Path, reading: Importing) -> Iterator[NamedLabel]:
    try:
        root = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise FslError(f"{path} is not valid XML ({cause(error)}).") from error
    if root.tag != "annotations" or root.find("track") is not None:
        kinds = {"annotation": "a Pascal VOC file", "annotations": "in CVAT's format for video"}
        raise FslError(
            f"{path} is {kinds.get(root.tag, 'XML of an unknown kind')}. Of XML files only "
            "“CVAT for images” is read. Export that, or a CSV file of file_name and label."
        )
    drawn = 0
    for number, image in enumerate(root.findall("image"), 1):
        tags = [tag for tag in image.findall("tag") if tag.get("label", "").strip()]
        own = [tag for tag in tags if tag.get("source") != "auto"]
        drawn += bool(len(image) and not tags)
        status = Status.PREDICTED if tags and not own else Status.CONFIRMED
        labels = [tag.get("label") for tag in own]
        yield NamedLabel("Image", number, image.get("name", "").rstrip(), labels, status=status)
    if drawn:
        reading.problems.append(
            f"Only tags are read. Images with boxes or shapes instead: {drawn:,}."
        )
