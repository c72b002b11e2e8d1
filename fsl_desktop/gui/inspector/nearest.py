"""The examples most like the current image."""

from functools import partial

import numpy as np

from fsl_desktop.engine.jobs.workers import Job
from fsl_desktop.engine.learning.fit import Fit
from fsl_desktop.engine.vectors.vectors import Vectors
from fsl_desktop.gui.inspector.strip import Strip
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.support.arrays import Array, chunks, ids

_NEAREST = 5


class Nearest(Strip):
    """Why the model answers as it does."""

    def __init__(self, controller: ProjectController) -> None:
        super().__init__(controller, _NEAREST)
        self._worker = controller.session.worker("nearest")
        self._points: tuple[Fit | None, Array] = (None, np.zeros(0))  # the worker's own
        self.setAccessibleName("Most similar examples")
        self.setToolTip("The examples most like this image. Click one to see it.")

    def look_for(self, image: int | None) -> None:
        session, vectors = self._controller.session, self._controller.session.reading.vectors
        fit = (
            session.learning.checked_fit or session.learning.fit
        )  # the first changes less often, which spares work
        if fit and len(fit.examples) and image and image in vectors:
            self._worker.submit(
                "nearest", partial(self._find, fit, vectors, image), self.show_images
            )
        else:
            self._worker.cancel("nearest")
            self.show_images([])

    def _find(self, fit: Fit, vectors: Vectors, image: int, job: Job) -> list[int]:
        space, examples = fit.classifier.space, fit.examples
        if self._points[0] is not fit:
            parts = (vectors.store.matrix(examples.rows[e]) for e in chunks(len(examples), 256))
            self._points = fit, np.concatenate([space.points(each) for each in parts])
        likeness = self._points[1] @ space.points(vectors.matrix(ids([image])))[0]
        ranked = dict.fromkeys(examples.items[np.argsort(-likeness)[: 2 * _NEAREST]].tolist())
        return [key for key in ranked if key != image][:_NEAREST]
