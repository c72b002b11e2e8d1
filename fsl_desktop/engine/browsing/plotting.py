"""Keeping a position in the plot for every image: an instant PCA, then t-SNE in the background."""

from dataclasses import replace
from functools import partial

import numpy as np

from fsl_desktop.engine.jobs.workers import Job
from fsl_desktop.engine.learning.fit import Fit
from fsl_desktop.engine.session import Session
from fsl_desktop.engine.snapshot import Snapshot
from fsl_desktop.media.content import KEY_RANGE
from fsl_desktop.project.records import Status
from fsl_desktop.review.layout import LEAST_FOR_TSNE, MAX_LAID_OUT, Layout
from fsl_desktop.support import helper_process
from fsl_desktop.support.arrays import Array, chunks, unit

_LEAST_FOR_PCA = 3
_MOST_PLACED = 100_000
_MOST_MEMBERS = 50  # of a prototype, enough to place it


class Plotting:
    """For the owner's thread, which calls `step` after each pump."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._quick, self._slow = session.worker("place"), session.worker("layout")
        self.layout: Layout | None = None
        self.positions = np.zeros((0, 2), np.float32)  # by image id; NaN until placed
        self.prototypes: list[tuple[int, Array]] = []  # class id and position
        self.version = 0
        self._rested_at: object = None
        self._model = self._current_model()
        self._pca_of = self._tsne_of = 0  # how many images each was made from
        self._prototypes_of: tuple[Fit | None, Layout | None] = (None, None)

    @property
    def working(self) -> bool:
        return self._slow.busy()

    @property
    def shown(self) -> Array:
        """A mask of the examples and the folders' images; of a huge folder, an even sample."""
        table = self._session.table
        listed = table.listed
        if (count := np.count_nonzero(listed)) > _MOST_PLACED:
            listed = listed & (table.content_key < int(KEY_RANGE * _MOST_PLACED / count))
        wanted: Array = table.embedded & (listed | table.has(Status.CONFIRMED))
        return wanted

    def lay_out_again(self) -> None:
        self._tsne_of = 0

    def step(self) -> None:
        session = self._session
        if self._model != (model := self._current_model()):
            self._quick.cancel("place")
            self._slow.cancel("t-SNE")
            self._model, self._pca_of, self._tsne_of = model, 0, 0
            self._adopt(None)
        self._grow()
        if self._quick.busy() or (session.reading.is_done and not session.learning.is_current):
            return
        state = (
            self.version,
            replace(session.versions),
            session.reading.is_done,
            self._tsne_of,
            self._slow.busy(),
        )
        if self._rested_at == state:
            return
        images = np.flatnonzero(self.shown)
        unplaced = images[np.isnan(self.positions[images, 0])]
        plain = self.layout is None or self.layout.anchors is None
        if plain and len(images) >= max(_LEAST_FOR_PCA, 4 * self._pca_of):
            self._pca_of = len(images)
            self._quick.submit("place", partial(self._pca, session.snapshot(), images))
        elif self.layout and len(unplaced):
            self._quick.submit(
                "place", partial(self._place, session.snapshot(), self.layout, unplaced)
            )
        elif self.layout and self._prototypes_of != (session.learning.fit, self.layout):
            self._prototypes_of = (session.learning.fit, self.layout)
            self._quick.submit(
                "place",
                partial(_prototypes, session.snapshot(), self.layout),
                self._take_prototypes,
            )
        elif (
            session.reading.is_done
            and not self._slow.busy()
            and not self._tsne_of
            and len(images) >= LEAST_FOR_TSNE
        ):
            self._tsne_of = len(images)
            self._slow.submit("t-SNE", partial(self._tsne, session.snapshot(), images))
        else:
            self._rested_at = state

    def _current_model(self) -> tuple[int, list[str]]:
        """Changes when the images get other embeddings."""
        regions = [folder.region for folder in self._session.project.folders.values()]
        return self._session.versions.model, [region for region in regions if region]

    def _grow(self) -> None:
        if (extra := len(self._session.table) - len(self.positions)) > 0:
            self.positions = np.pad(self.positions, ((0, extra), (0, 0)), constant_values=np.nan)

    def _pca(self, state: Snapshot, images: Array, job: Job) -> None:
        layout = Layout(state.reducer(images))
        first = images[:2000]
        job.post(self._adopt, layout, first, state.each(first, layout.place, job.check))

    def _tsne(self, state: Snapshot, images: Array, job: Job) -> None:
        unfavoured = ~state.table.has(Status.CONFIRMED)[images]
        anchors = images[np.lexsort((state.table.content_key[images], unfavoured))[:MAX_LAID_OUT]]
        reduce = state.reducer(images)
        reduced = state.each(anchors, reduce, job.check)
        [positions] = helper_process.run("fsl_desktop.review.layout:tsne", reduced, check=job.check)
        job.post(self._quick.cancel, "place")
        job.post(self._adopt, Layout(reduce, unit(reduced), positions), anchors, positions)

    def _place(self, state: Snapshot, layout: Layout, images: Array, job: Job) -> None:
        for part in chunks(len(images), 20_000):
            job.post(self._placed, images[part], state.each(images[part], layout.place, job.check))

    def _adopt(
        self, layout: Layout | None, images: Array | None = None, positions: Array | None = None
    ) -> None:
        self.layout, self.prototypes = layout, []
        self.positions = np.full_like(self.positions, np.nan)
        self.version += 1
        if images is not None and positions is not None:
            self._placed(images, positions)

    def _placed(self, images: Array, positions: Array) -> None:
        self.positions[images] = positions
        self.version += 1

    def _take_prototypes(self, prototypes: list[tuple[int, Array]]) -> None:
        self.prototypes = prototypes
        self.version += 1


def _prototypes(state: Snapshot, layout: Layout, job: Job) -> list[tuple[int, Array]]:
    if not (fit := state.fit):
        return []
    found = []
    for label, has in zip(fit.classes.tolist(), fit.examples.has.T, strict=True):
        job.check()
        if len(rows := fit.examples.rows[has][:_MOST_MEMBERS]):
            mean = state.vectors.store.matrix(rows).mean(0, np.float32, keepdims=True)
            found.append((label, layout.place(mean)[0]))
    return found
