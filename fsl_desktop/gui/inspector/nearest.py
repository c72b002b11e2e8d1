"""The examples most like the current image."""

from functools import partial

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from fsl_desktop.embedding.cache.store import NO_ROW
from fsl_desktop.engine.jobs.workers import Job
from fsl_desktop.engine.learning.fit import Fit
from fsl_desktop.engine.vectors.vectors import Vectors
from fsl_desktop.gui.browser import tiles
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import theme
from fsl_desktop.gui.widgets.painting import elided
from fsl_desktop.support.arrays import Array, chunks, ids

_NEAREST = 5


class Nearest(QWidget):
    """Why the model answers as it does."""

    def __init__(self, controller: ProjectController) -> None:
        super().__init__()
        self._controller = controller
        self.images: list[int] = []
        self._worker = controller.session.worker("nearest")
        self._points: tuple[Fit | None, Array] = (None, np.zeros(0))  # the worker's own
        self.setFixedHeight(44 + self.fontMetrics().height())
        self.setAccessibleName("Most similar examples")
        self.setToolTip("The examples most like this image. Click one to see it.")

    def look_for(self, image: int | None) -> None:
        session, vectors = self._controller.session, self._controller.session.vectors
        fit = session.checked_fit or session.fit  # the first changes less often, which spares work
        if fit and len(fit.training_set.examples) and image and image in vectors:
            self._worker.submit("nearest", partial(self._find, fit, vectors, image), self._show)
        else:
            self._worker.cancel("nearest")
            self._show([])

    def _find(self, fit: Fit, vectors: Vectors, image: int, job: Job) -> list[int]:
        space, examples = fit.classifier.space, fit.training_set.examples
        if self._points[0] is not fit:
            if (vectors.rows[examples] == NO_ROW).any():
                return []  # they are being read again, and a new fit will follow
            parts = (vectors[examples[part]] for part in chunks(len(examples), 256))
            self._points = fit, np.concatenate([space.points(each) for each in parts])
        likeness = self._points[1] @ space.points(vectors[ids([image])])[0]
        ranked = examples[np.argsort(-likeness)[: _NEAREST + 1]].tolist()
        return [key for key in ranked if key != image][:_NEAREST]

    def _show(self, images: list[int]) -> None:
        self.images = images
        self.update()

    def _slot(self, place: int) -> QRectF:
        pitch = (self.width() + 4) / _NEAREST
        return QRectF(place * pitch, 0, pitch - 4, 42)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.setFont(theme.sized(self.font(), 0.82))
            painter.setPen(QColor(theme.colours().muted))
            for place, image in enumerate(self.images):
                slot, text = self._slot(place), tiles.caption(self._controller, image)
                self._controller.pictures.paint(painter, image, slot, cover=True)
                painter.fillRect(
                    slot.adjusted(0, slot.height() - 1, 0, 2),
                    QColor(text.colour or theme.colours().muted),
                )
                elided(painter, QRectF(slot.x(), 44, slot.width(), self.height() - 44), text.text)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        for place, image in enumerate(self.images):
            if self._slot(place).contains(event.position()):
                self._controller.select([image])
