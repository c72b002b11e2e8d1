"""The page that shows every object as a tile, for naming and checking many at once."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from PySide6.QtCore import QEvent, QRectF, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPen
from PySide6.QtWidgets import (
    QFrame,
    QListView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTabBar,
    QWidget,
)

from fsl_desktop.gui.browser import tiles
from fsl_desktop.gui.browser.finder import ClassFinder
from fsl_desktop.gui.objects.canvas import as_edges
from fsl_desktop.gui.objects.crops import Crop, Crops, Index, ItemBox
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import number_keys, theme
from fsl_desktop.gui.widgets.painting import paint_picture
from fsl_desktop.gui.widgets.value_combo import ValueCombo
from fsl_desktop.methods.objects.boxes import are_alike
from fsl_desktop.project import box_edits
from fsl_desktop.project.records import Status
from fsl_desktop.support.formatting import counted, percent

_TILE, _GAP = 104, 4
_CHECKED_AT_ONCE = 24
_TABS = {
    "All objects": "By class, the surest first",
    "Check next": "The objects that the model is least sure of",
    "Unknown": "Objects like none of the classes, which count for none",
}
_ALL, _NEXT, _UNKNOWN = range(3)


class _Tiles(QStyledItemDelegate):
    def __init__(self, grid: "CropGrid") -> None:
        super().__init__(grid)
        self._grid = grid

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(_TILE, _TILE + option.fontMetrics.height() + 8)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        crop, rect = self._grid.crops.rows[index.row()], QRectF(option.rect)
        rect.adjust(_GAP, _GAP, -_GAP, -_GAP)
        picture = QRectF(rect.topLeft(), QSize(_TILE - 2 * _GAP, _TILE - 2 * _GAP))
        painter.save()
        painter.setRenderHints(
            QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
        )
        painter.setFont(theme.sized(option.font, 0.92))
        paint_picture(painter, self._grid.crops.picture(crop[:2]), picture)
        strip = QRectF(picture.bottomLeft(), rect.bottomRight())
        tiles.paint_caption(painter, strip, self._grid.caption_of(crop))
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setPen(QPen(QColor(theme.colours().accent), 3))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(rect.adjusted(-2, -2, 2, 2), 4, 4)
        painter.restore()


class _View(QListView):
    def event(self, event: QEvent) -> bool:
        return number_keys.claims(event) or super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """It only moves and selects. Other keys are the page's."""
        if event.text() and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            event.ignore()
        else:
            super().keyPressEvent(event)


class CropGrid(QWidget):
    """Tiles keep their places when the model refits, until the view is chosen again."""

    closed = Signal()
    opened = Signal(int, object)  # an item, and the Edges of a box in it
    chosen = Signal(object)  # the ItemBox of the current tile, or None

    def __init__(self, controller: ProjectController) -> None:
        super().__init__()
        self._controller, self._objects = controller, controller.session.objects
        self.crops, self.view = Crops(controller), _View()
        self.tabs = QTabBar(drawBase=False, expanding=False)
        for place, (title, tip) in enumerate(_TABS.items()):
            self.tabs.addTab(title)
            self.tabs.setTabToolTip(place, tip)
        self.crops.loaded.connect(self.view.viewport().update)
        self._only: list[ItemBox] = []  # those that the plot's lasso has caught
        self.label, self._count = ValueCombo[int | None]("Class"), theme.label(role="muted")
        back = theme.button("‹ Pictures", self.closed.emit)
        top = theme.row(back, self.tabs, None, self._count, self.label, margins=(8, 3), spacing=10)
        self.setLayout(theme.column(top, self.view, spacing=0))
        self._set_up_view()
        self.label.setSizeAdjustPolicy(self.label.SizeAdjustPolicy.AdjustToContents)
        self.label.setMinimumWidth(130)
        self.setFocusProxy(self.view)
        self.tabs.tabBarClicked.connect(self.show_tab)
        self.tabs.currentChanged.connect(self.show_tab)
        self.label.activated.connect(lambda: self.show_tab(self.tabs.currentIndex()))
        controller.changed.connect(self._changed)
        controller.counting.changed.connect(self._count_unknown)

    def _set_up_view(self) -> None:
        view = self.view
        view.setModel(self.crops)
        view.setItemDelegate(_Tiles(self))
        view.setFlow(QListView.Flow.LeftToRight)
        view.setWrapping(True)
        view.setUniformItemSizes(True)
        view.setResizeMode(QListView.ResizeMode.Adjust)
        view.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        view.setFrameShape(QFrame.Shape.NoFrame)
        view.setAccessibleName("Objects")
        view.doubleClicked.connect(self._open)
        view.selectionModel().currentChanged.connect(self._tell)

    @property
    def is_checking(self) -> bool:
        return self.tabs.currentIndex() == _NEXT

    def start(self, label: int | None = None, only: Sequence[ItemBox] = ()) -> None:
        project = self._controller.project
        own = ((project.classes[key].name, key, None) for key in sorted(project.boxed_classes))
        self.label.offer([("Every class", None, None), *own])
        self.label.choose(label)
        self.show_tab(_ALL, only)

    def show_tab(self, tab: int, only: Sequence[ItemBox] = ()) -> None:
        with QSignalBlocker(self.tabs):
            self.tabs.setCurrentIndex(tab)
        self._only = [*only]
        self.arrange()

    def _every(self) -> Iterator[Crop]:
        if self._only:
            yield from filter(None, (self.now(Crop(*each, 0, 0)) for each in self._only))
            return
        for item in np.flatnonzero(self._objects.stills).tolist():
            edges, classes, confidences, probabilities = self._objects.objects_in(item)
            own = zip(edges, classes.tolist(), (confidences * probabilities).tolist(), strict=True)
            yield from (Crop(item, as_edges(each), key, chance) for each, key, chance in own)

    def arrange(self) -> None:
        """By class with the surest first, or the least sure of all."""
        is_unknown = self.tabs.currentIndex() == _UNKNOWN
        wanted = 0 if is_unknown else self.label.value
        self.label.setVisible(not is_unknown)
        rows = [each for each in self._every() if wanted in (None, each.label)]
        if self.is_checking:
            rows = sorted((e for e in rows if not math.isnan(e.chance)), key=lambda e: e.chance)
            rows = rows[:_CHECKED_AT_ONCE]
        else:
            rows.sort(
                key=lambda e: (not e.label, e.label, -2 if math.isnan(e.chance) else -e.chance)
            )
        self.crops.show_rows(rows)
        self._count.setText(counted(len(rows), "object") + " from the plot" * bool(self._only))
        self.view.setCurrentIndex(self.crops.index(0))
        self.view.setFocus()
        self._tell()

    def now(self, crop: Crop) -> Crop | None:
        """As it is since any correction or refit. None if it is no longer an object."""
        edges, classes, confidences, probabilities = self._objects.objects_in(crop.item)
        same = np.flatnonzero(are_alike(np.array(crop.edges), edges))
        if not len(same):
            return None
        at = same[np.abs(edges[same] - crop.edges).sum(1).argmin()]
        chance = float(confidences[at] * probabilities[at])
        return Crop(crop.item, as_edges(edges[at]), int(classes[at]), chance)

    def caption_of(self, crop: Crop) -> tiles.Caption:
        if not (now := self.now(crop)):
            return tiles.Caption(Status.EXCLUDED, "No object")
        if not (own := self._controller.project.classes.get(now.label)):
            is_named = self._objects.has_answer(now.item)
            return tiles.Caption(
                *((Status.UNKNOWN, "Unknown") if is_named else (Status.WAITING, "No class yet"))
            )
        if math.isnan(now.chance):
            return tiles.Caption(Status.CONFIRMED, own.name, own.colour)
        return tiles.Caption(Status.PREDICTED, own.name, own.colour, percent(now.chance))

    def name(self, label: int | str | None) -> None:
        """The selected objects. With None, each keeps the class that it shows."""
        crops = [now or each for each in self._selected if (now := self.now(each)) or label]
        given = [(e.item, e.edges, label or e.label) for e in crops if label or e.label]
        if given and self._controller.edit(
            lambda: box_edits.name_all(self._controller.project, given)
        ):
            self._move_on()

    def _remove(self) -> None:
        places = [now[:2] for now in map(self.now, self._selected) if now]
        if places and self._controller.edit(
            lambda: box_edits.reject_all(self._controller.project, places)
        ):
            self._move_on()

    @property
    def _selected(self) -> list[Crop]:
        return [self.crops.rows[each.row()] for each in self.view.selectedIndexes()]

    def _move_on(self) -> None:
        following = max(each.row() for each in self.view.selectedIndexes()) + 1
        if following < len(self.crops.rows):
            self.view.setCurrentIndex(self.crops.index(following))
        elif self.is_checking:
            self.arrange()

    def _changed(self) -> None:
        if self.isVisible():
            self.view.viewport().update()
            self._tell()

    def _count_unknown(self) -> None:
        count = self._controller.counting.tally.totals[0]
        self.tabs.setTabText(_UNKNOWN, f"Unknown {count:,}" if count else "Unknown")

    def _current(self) -> Crop | None:
        row = self.view.currentIndex().row()
        return None if row < 0 else self.now(self.crops.rows[row]) or self.crops.rows[row]

    def _tell(self) -> None:
        self.chosen.emit((crop := self._current()) and crop[:2])

    def _open(self) -> None:
        if crop := self._current():
            self.opened.emit(*crop[:2])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, number, classes = event.key(), number_keys.number_of(event), self._controller.classes
        if number == 0 or key in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self._remove()
        elif number and number <= len(classes):
            self.name(classes[number - 1])
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.name(None)
        elif key == Qt.Key.Key_Space:
            self._open()
        elif key == Qt.Key.Key_Escape:
            self.closed.emit()
        elif event.text().isprintable() and event.text().strip() and self._selected:
            typed = "" if number else event.text().removeprefix("/")
            ClassFinder(self._controller.project, self.view, typed, self.name)
        else:
            event.ignore()
