"""The heat maps that the window shows, and the tiles that are zoomed to their hot spots."""

from collections import OrderedDict
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage, QPixmap

from fsl_desktop.engine.jobs.workers import Job
from fsl_desktop.engine.output.heat_maps import why_no_heat_maps
from fsl_desktop.engine.session import Session
from fsl_desktop.gui.state.pictures import to_qimage
from fsl_desktop.media.heat_map import HeatMap
from fsl_desktop.project.sources import PictureSources
from fsl_desktop.support.arrays import ids

_HELD = 300
_A_JOB = 12
_SPOT_SIDE = 256
_DECODED_SIDE = 900  # so that a third of the picture still fills a tile


class Heat(QObject):
    changed = Signal()

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self._session, self._worker = session, session.worker("hot spots")
        self.is_shown = self.zooms_tiles = False
        self._spots: OrderedDict[int, tuple[object, QPixmap]] = OrderedDict()
        self._wanted: dict[int, None] = {}
        self._overlay: tuple[object, QImage | None] = (None, None)

    @property
    def problem(self) -> str:
        return why_no_heat_maps(self._session.learning.combination)

    @property
    def looks_closely(self) -> bool:
        """Whether the project looks closely at every picture."""
        return self._session.learning.combination.backbone.is_close

    def toggle(self) -> None:
        self.is_shown = not self.is_shown
        self.changed.emit()

    def toggle_tiles(self) -> None:
        self.zooms_tiles = not self.zooms_tiles
        self.changed.emit()

    def overlay(self, item: int | None) -> QImage | None:
        """To be stretched over the picture. None until the close look has read it."""
        if not (self.is_shown and item) or self.problem:
            return None
        if self._overlay[0] != (state := self._state(item)):
            make = self._map_later(item)
            self._overlay = state, to_qimage(make().overlay()) if make else None
        return self._overlay[1]

    def spot(self, item: int) -> QPixmap | None:
        """Ask at every paint. After a refit the old one serves until the new one is cut."""
        if not self.zooms_tiles or self.problem:
            return None
        state, pixmap = self._spots.get(item, (None, None))
        if state != self._state(item):
            self._wanted[item] = None
        return pixmap

    def step(self) -> None:
        if not self._wanted or self._worker.busy():
            return
        maps = [(item, make) for item in self._wanted if (make := self._map_later(item))]
        self._wanted.clear()
        project = self._session.project
        due = [
            (k, self._state(k), make, PictureSources.of(project, k, self._session.table.moment[k]))
            for k, make in maps[:_A_JOB]
        ]

        def cut(job: Job) -> None:
            for item, state, make, sources in due:
                spot = None
                if picture := sources.picture(_DECODED_SIDE):
                    spot = picture.crop(make().hot_spot(*picture.size))
                    spot.thumbnail((_SPOT_SIDE,) * 2)
                job.post(self._hold, item, state, to_qimage(spot) if spot else QImage())

        if due:
            self._worker.submit("spots", cut, lambda _: self.changed.emit())

    def _state(self, item: int) -> object:
        fit, vectors = self._session.learning.heat_source(ids([item]))
        return item, fit and (id(fit), fit.number), item in vectors, self._session.table.label[item]

    def _map_later(self, item: int) -> Callable[[], HeatMap] | None:
        session, (fit, vectors) = self._session, self._session.learning.heat_source(ids([item]))
        if not (fit and fit.classifier.has_heat_maps and item in vectors):
            return None
        region = session.project.region_of(session.project.file_of(item))
        label = session.table.label
        return partial(
            fit.heat_map, vectors.at(item, session.table.moment[item]), region, int(label[item])
        )

    def _hold(self, item: int, state: object, image: QImage) -> None:
        self._spots[item] = state, QPixmap.fromImage(image)
        self._spots.move_to_end(item)
        if len(self._spots) > _HELD:
            self._spots.popitem(last=False)
