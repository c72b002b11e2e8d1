"""Reading Pascal VOC: an XML file for each picture."""

from pathlib import Path

from defusedxml import ElementTree

from fsl_desktop.errors import FslError, cause
from fsl_desktop.exchange.readers.boxes.named import NamedBox, NamedPicture, numbers


def read(path: Path, name: str) -> NamedPicture | None:
    """None for XML of another kind. `name` is its picture's, by the file's own."""
    try:
        root = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise FslError(f"{path.name} is not valid XML ({cause(error)}).") from error
    if root.tag != "annotation":
        return None
    boxes = []
    for number, each in enumerate(root.findall("object"), 1):
        place = f"Object {number} of {path.name}"
        edges = [each.findtext(f"bndbox/{edge}") for edge in ("xmin", "ymin", "xmax", "ymax")]
        boxes.append(NamedBox(place, each.findtext("name", ""), numbers(edges, place)))
    stated = [root.findtext(f"size/{side}", "").strip() or 0 for side in ("width", "height")]
    size = tuple(numbers(stated, f"The size in {path.name}", 2))
    # A picture and its file are often renamed together, and the name inside is then stale.
    names = [name, root.findtext("filename", "").strip()]
    return NamedPicture([*filter(None, names)], boxes, size=size if all(size) else ())
