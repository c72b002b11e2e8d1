"""The plot of a project's objects."""

import numpy as np
from PySide6.QtCore import QRectF, Signal
from PySide6.QtGui import QPainter

from fsl_desktop.engine.browsing.object_plotting import ObjectPlotting
from fsl_desktop.gui.inspector.scatter import Scatter
from fsl_desktop.gui.objects.canvas import as_edges
from fsl_desktop.gui.objects.crops import Crops, ItemBox
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets.painting import paint_picture
from fsl_desktop.methods.objects.boxes import are_alike
from fsl_desktop.support.arrays import Array


class ObjectPlot(Scatter):
    """A key is a row of the placed objects. The examples come first, so none of the rest has 0."""

    opened = Signal(int, object)  # an item, and the Edges of a box in it
    caught = Signal(object)  # a list of Places
    empty_text = "Objects appear here as they are found.\nSimilar ones lie close together."

    def __init__(self, controller: ProjectController, crops: Crops) -> None:
        super().__init__(controller.project)
        self.plotting, self._crops = ObjectPlotting(controller.session), crops
        self._placed = self.plotting.placed
        self._marked: ItemBox | None = None
        self.setAccessibleName("Plot of objects")
        controller.pumped.connect(self._step)
        crops.loaded.connect(self.picture_loaded)

    @property
    def is_arranging(self) -> bool:
        return self.plotting.is_arranging

    def choose(self, key: int) -> None:
        self.opened.emit(*self._place_of(key))

    def choose_all(self, keys: Array) -> None:
        self.caught.emit([*map(self._place_of, keys.tolist())])

    def paint_tile(self, painter: QPainter, key: int, place: QRectF) -> None:
        paint_picture(
            painter, self._crops.picture(self._place_of(key)), place.adjusted(0, 0, 0, -20)
        )

    def show_object(self, place: ItemBox | None) -> None:
        self._marked, (item, edges) = place, place or (-1, (0, 0, 0, 0))
        is_own = (self._placed.items == item) & are_alike(np.array(edges), self._placed.edges)
        self.mark(self._placed.positions[is_own][:1])

    def _place_of(self, key: int) -> ItemBox:
        return int(self._placed.items[key]), as_edges(self._placed.edges[key])

    def _step(self) -> None:
        if not (self.isVisible() and self.is_due(object())):
            return
        self.plotting.step()
        if self._placed is not self.plotting.placed:
            items, _, classes, positions, layout = self._placed = self.plotting.placed
            self.show_dots(positions, classes, items == 0)
            own = ((key, positions[(classes == key) & (items == 0)]) for key in np.unique(classes))
            self.show_stars([(key, np.median(each, 0)) for key, each in own if len(each)])
            self.offer(np.flatnonzero(items), positions[items > 0], layout)
            self.show_object(self._marked)
