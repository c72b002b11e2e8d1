"""A session's labels, as rows for export."""

import math
from collections.abc import Callable

import numpy as np

from fsl_desktop.engine.session import Session
from fsl_desktop.engine.table import STATUSES
from fsl_desktop.exchange.rows import Row
from fsl_desktop.images.find import natural_order
from fsl_desktop.project.records import Status


def rows_later(session: Session) -> Callable[[], list[Row]]:
    """Note the labels as they are now; the function returned lists them, on any thread.

    An image that is still waiting for an answer has no row.
    """
    project, table = session.project, session.table.snapshot()
    images, folders, classes = project.images.copy(), project.folders.copy(), project.classes.copy()

    def rows() -> list[Row]:
        found = []
        for key in np.flatnonzero(table.listed & ~table.has(Status.WAITING)).tolist():
            image, label, confidence = images[key], table.label[key], float(table.confidence[key])
            found.append(
                Row(
                    file_name=image.path,
                    label=classes[label].name if label else "",
                    confidence=None if math.isnan(confidence) else confidence,
                    status=STATUSES[table.status[key]],
                    folder=folders[image.folder or 0].path,
                    taken=image.taken,
                )
            )
        return sorted(found, key=lambda row: (row.folder, natural_order(row.file_name)))

    return rows
