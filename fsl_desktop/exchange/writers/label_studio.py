"""Label Studio's tasks, with the labelling configuration that they match."""

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

from fsl_desktop.exchange.rows import ExportItem, Row, class_names
from fsl_desktop.exchange.writers.copies import Copier
from fsl_desktop.project.records import Status
from fsl_desktop.support.formatting import valid_text


def write(entries: Sequence[ExportItem], copier: Copier) -> None:
    copies = ((entry.row, copier.copy(entry, Path("images"))) for entry in entries)
    copier.write_json("tasks.json", [_task(row, path) for row, path in copies if path])
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Image", name="image", value="$image")
    choice = "multiple" if entries[0].allows_several else "single"
    choices = ElementTree.SubElement(view, "Choices", name="label", toName="image", choice=choice)
    for name in class_names(entries):
        ElementTree.SubElement(choices, "Choice", value=name)
    ElementTree.indent(view)
    ElementTree.ElementTree(view).write(copier.root / "config.xml", "utf-8", xml_declaration=False)


def _task(row: Row, path: str) -> dict[str, object]:
    """Only what a person looked at is an annotation."""
    names = {"from_name": "label", "to_name": "image", "type": "choices"}
    answer = {"result": [names | {"value": {"choices": row.labels}}] * bool(row.labels)}
    source = valid_text(row.file_name)
    data = {"image": f"/data/local-files/?d={quote(path)}", "source": source, "status": row.status}
    data |= {"split": row.split} if row.split else {}
    if row.status in (Status.CONFIRMED, Status.NONE):
        return {"data": data, "annotations": [answer]}
    score = {} if row.confidence is None else {"score": row.confidence}
    return {"data": data, "predictions": [{**answer, **score, "model_version": "fsl-desktop"}]}
