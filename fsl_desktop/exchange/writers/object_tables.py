"""The table of objects, and the table of counts."""

from collections import Counter
from collections.abc import Iterator, Sequence

from fsl_desktop.exchange.rows import BoxedItem
from fsl_desktop.exchange.writers.csv_table import path_cell, text_cell
from fsl_desktop.project.records import Status

Lines = Iterator[Sequence[object]]


def object_lines(pictures: Sequence[BoxedItem]) -> Lines:
    """A row for each object, after the header."""
    yield "file_name", "label", "left", "top", "right", "bottom", "confidence", "status", "folder"
    for picture in (each for each in pictures if each.size):
        row = picture.item.row
        for each, pixels in zip(picture.objects, picture.pixels, strict=True):
            confidence = "" if each.confidence is None else f"{each.confidence:.4f}"
            edges = (f"{edge:.1f}" for edge in pixels)
            name, label = path_cell(row.file_name), text_cell(each.label)
            yield name, label, *edges, confidence, each.status, row.folder


def count_lines(pictures: Sequence[BoxedItem], classes: Sequence[str]) -> Lines:
    """A row for each picture and class. A picture that could not be searched has no count."""
    yield "file_name", "label", "count", "status", "folder", "taken"
    for picture in pictures:
        row, counts = picture.item.row, Counter(each.label for each in picture.objects)
        for label in classes:
            count = "" if row.status is Status.UNREADABLE else counts[label]
            yield (
                path_cell(row.file_name),
                text_cell(label),
                count,
                row.status,
                row.folder,
                row.taken,
            )
