"""A small live chart of a fine-tuning: one line for each stage."""

from PySide6.QtCore import Qt

import pyqtgraph as pg  # isort: skip (it takes whichever Qt binding is imported already)

from fsl_desktop.gui.widgets import theme
from fsl_desktop.training.finetune.plan import FOLDS


class Curves(pg.PlotWidget):  # type: ignore[misc]
    def __init__(self, name: str, dots: bool) -> None:
        colours = theme.colours()
        super().__init__(background=colours.surface, enableMenu=False)
        self._dots = dots
        self.lines: dict[int, tuple[pg.PlotDataItem, list[tuple[int, float]]]] = {}
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMouseEnabled(False, False)
        self.setAntialiasing(True)
        self.setMinimumHeight(110)
        self.hideButtons()
        self.getPlotItem().setContentsMargins(0, 8, 10, 2)
        self.getAxis("left").setWidth(38)
        for side in ("left", "bottom"):
            self.getAxis(side).setPen(colours.edge)
            self.getAxis(side).setTextPen(colours.muted)
            self.getAxis(side).setStyle(maxTickLevel=0)

    def start(self, episodes: int) -> None:
        self.getPlotItem().clear()
        self.lines = {}
        self.setXRange(0, episodes, padding=0.02)

    def add(self, stage: int, episode: int, value: float) -> None:
        if stage not in self.lines:
            colours = theme.colours()
            colour = colours.accent if stage < FOLDS else colours.text
            marks = {"symbol": "o", "symbolSize": 6, "symbolBrush": colour, "symbolPen": None}
            line = self.plot(pen=pg.mkPen(colour, width=1.5), **(marks if self._dots else {}))
            self.lines[stage] = line, []
        line, points = self.lines[stage]
        points.append((episode, value))
        line.setData(*zip(*points, strict=True))
