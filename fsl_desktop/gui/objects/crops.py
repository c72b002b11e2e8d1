"""Objects cut out of their pictures, as a list for Qt's views."""

from collections import OrderedDict, defaultdict
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QImage, QPixmap

from fsl_desktop.engine.jobs.workers import Job
from fsl_desktop.engine.objects.teaching import sources_of
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.state.pictures import to_qimage
from fsl_desktop.methods.objects.boxes import centres, sides
from fsl_desktop.project.objects.records import Edges
from fsl_desktop.project.sources import PictureSources

SIDE = 160
_MARGIN, _HELD = 1.15, 1500

Index = QModelIndex | QPersistentModelIndex
ItemBox = tuple[int, Edges]  # an item, and a box in it


class Crop(NamedTuple):
    item: int
    edges: Edges
    label: int  # 0 for none
    chance: float  # that it is an object of that class; NaN where a person has said so


class Crops(QAbstractListModel):
    loaded = Signal()

    def __init__(self, controller: ProjectController) -> None:
        super().__init__(controller)
        self._controller, self._worker = controller, controller.session.worker("crops")
        self.rows: list[Crop] = []
        self._held: OrderedDict[ItemBox, QPixmap] = OrderedDict()
        self._wanted: dict[ItemBox, None] = {}
        controller.pumped.connect(self._load_wanted)

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return len(self.rows)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        project, crop = self._controller.project, self.rows[index.row()]
        if role != Qt.ItemDataRole.AccessibleTextRole:
            return None
        name = project.classes[crop.label].name if crop.label in project.classes else "No class"
        return f"{name} in {project.file_of(crop.item).path}"

    def show_rows(self, rows: list[Crop]) -> None:
        self.beginResetModel()
        self.rows = rows
        self.endResetModel()

    def picture(self, place: ItemBox) -> QPixmap | None:
        """None until it is loaded. What is no longer asked for is not loaded."""
        if place not in self._held:
            self._wanted[place] = None
            return None
        self._held.move_to_end(place)
        return None if self._held[place].isNull() else self._held[place]

    def _load_wanted(self) -> None:
        if self._wanted and not self._worker.busy():
            by_item = defaultdict(list)
            for item, edges in self._wanted.keys() - self._held.keys():
                by_item[item].append(edges)
            self._wanted.clear()
            wanted = {i: (sources_of(self._controller.project, i), e) for i, e in by_item.items()}
            self._worker.submit("crops", partial(self._load, wanted))

    def _load(self, wanted: dict[int, tuple[PictureSources, list[Edges]]], job: Job) -> None:
        for item, (sources, boxes) in wanted.items():
            picture = sources.picture(int(SIDE / sides(np.array(boxes)).max(1).min()))
            cut = {(item, each): _cut(picture, each) if picture else QImage() for each in boxes}
            job.post(self._hold, cut)

    def _hold(self, cut: dict[ItemBox, QImage]) -> None:
        self._held |= {place: QPixmap.fromImage(each) for place, each in cut.items()}
        while len(self._held) > _HELD:
            self._held.popitem(last=False)
        self.loaded.emit()


def _cut(picture: Image.Image, edges: Edges) -> QImage:
    box = np.multiply(edges, picture.size * 2)
    half = _MARGIN * sides(box).max() / 2
    around = np.r_[centres(box) - half, centres(box) + half].clip(0, picture.size * 2)
    width, height = np.maximum(1, sides(around) * SIDE / (2 * half)).astype(int).tolist()
    return to_qimage(picture.resize((width, height), Image.Resampling.BICUBIC, tuple(around)))
