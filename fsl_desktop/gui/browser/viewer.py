"""One image at full size, with zoom and pan. Labelling keys go on working."""

from functools import partial

import numpy as np
from PIL import Image
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPen,
    QPixmap,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import (
    QFrame,
    QGraphicsPixmapItem,
    QGraphicsRectItem,
    QGraphicsScene,
    QGraphicsView,
    QSizePolicy,
    QWidget,
)

from fsl_desktop.gui.browser.grid import Grid
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import number_keys, theme
from fsl_desktop.media.framing import WHOLE, Region
from fsl_desktop.project import edits
from fsl_desktop.project.records import Status

_MOST_ZOOM = 16.0
_LEAST_MARK = 4  # of the scene, which is 1000 wide
ARROWS: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}
_PAN = 80  # pixels on the screen
_LARGEST_SIDE = 8192


class Canvas(QGraphicsView):
    marked = Signal(object)  # the Region that was dragged out

    def __init__(self) -> None:
        super().__init__()
        self.setScene(QGraphicsScene(self))
        self.picture = QGraphicsPixmapItem()
        self.picture.setTransformationMode(Qt.TransformationMode.SmoothTransformation)
        self.scene().addItem(self.picture)
        self.overlay, self.mark = QGraphicsPixmapItem(), QGraphicsRectItem()
        self.overlay.setTransformationMode(Qt.TransformationMode.SmoothTransformation)
        pen = QPen(QColor("white"), 2.5, Qt.PenStyle.DashLine)
        pen.setCosmetic(True)
        self.mark.setPen(pen)
        self.mark.setBrush(QColor(31, 102, 214, 40))
        for item in (self.overlay, self.mark):
            self.scene().addItem(item)
        self.is_marking = False
        self._corner: QPointF | None = None
        self._fitted = True
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAcceptDrops(False)
        self.setDragMode(QGraphicsView.DragMode.ScrollHandDrag)
        self.setTransformationAnchor(QGraphicsView.ViewportAnchor.AnchorUnderMouse)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def show_picture(self, pixmap: QPixmap) -> None:
        """Pictures are scaled to one width, so that zoom and place hold from one to the next."""
        width = max(1, pixmap.width())
        self.setBackgroundBrush(QColor(theme.colours().well))
        self.picture.setPixmap(pixmap)
        self.picture.setScale(1000 / width)
        self.setSceneRect(QRectF(0, 0, 1000, 1000 * max(1, pixmap.height()) / width))
        if self._fitted:
            self.fit()

    def show_over(self, overlay: QImage | None, place: Region) -> None:
        scene = self.sceneRect()
        self.overlay.setVisible(overlay is not None)
        if overlay:
            stretch = scene.width() / overlay.width(), scene.height() / overlay.height()
            self.overlay.setPixmap(QPixmap.fromImage(overlay))
            self.overlay.setTransform(QTransform.fromScale(*stretch))
        if self._corner is None:
            left, top, right, bottom = place.box(scene.width(), scene.height())
            self.mark.setRect(QRectF(QPointF(left, top), QPointF(right, bottom)))
            self.mark.setVisible(place != WHOLE)

    def set_marking(self, is_marking: bool) -> None:
        """Whether a drag marks the subject, or pans."""
        self.is_marking, modes = is_marking, QGraphicsView.DragMode
        self.setDragMode(modes.NoDrag if is_marking else modes.ScrollHandDrag)
        if is_marking:
            self.viewport().setCursor(Qt.CursorShape.CrossCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.is_marking:
            self._corner = self.mapToScene(event.position().toPoint())
        else:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        if self._corner is not None:
            self.mark.setRect(self._dragged(self._corner, event))
            self.mark.show()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        corner, self._corner, scene = self._corner, None, self.sceneRect()
        if corner is not None:
            box = self._dragged(corner, event)
            if min(box.width(), box.height()) >= _LEAST_MARK:
                edges = np.array([box.left(), box.top(), box.right(), box.bottom()])
                shares = edges / ([scene.width(), scene.height()] * 2)
                self.marked.emit(Region(*shares.clip(0, 1).tolist()))

    def _dragged(self, corner: QPointF, event: QMouseEvent) -> QRectF:
        box = QRectF(corner, self.mapToScene(event.position().toPoint())).normalized()
        return box.intersected(self.sceneRect())

    def fit(self) -> None:
        self._fitted = True
        self.fitInView(self.sceneRect(), Qt.AspectRatioMode.KeepAspectRatio)

    def zoom(self, steps: float) -> None:
        factor, shown = 1.25**steps, self.transform().mapRect(self.sceneRect())
        if shown.width() * factor <= self.width() and shown.height() * factor <= self.height():
            self.fit()
        elif factor < 1 or self.transform().m11() * self.picture.scale() < _MOST_ZOOM:
            self._fitted = False
            self.scale(factor, factor)

    def pan(self, across: int, down: int) -> None:
        for bar, step in ((self.horizontalScrollBar(), across), (self.verticalScrollBar(), down)):
            bar.setValue(bar.value() + step)

    def pan_by_key(self, arrow: int) -> None:
        self.pan(*(_PAN * each for each in ARROWS[arrow]))

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(event.angleDelta().y() / 120)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.zoom(5 if self._fitted else -100)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self._fitted:
            self.fit()


class Viewer(QWidget):
    closed = Signal()
    boxes_asked = Signal()

    def __init__(self, controller: ProjectController, grid: Grid) -> None:
        super().__init__()
        self._controller, self._grid = controller, grid
        self._shown: int | None = None
        self._is_played = False
        self.canvas, self.caption = Canvas(), theme.label(role="strong")
        self.caption.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        back = theme.button("‹ Grid", self.closed.emit)
        back.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._keys = theme.label(role="muted")
        self.marking = theme.button("Mark the subject", lambda: None)
        self.marking.setCheckable(True)
        self.marking.setToolTip("Where the heat map is wrong, show the class where to look")
        self.unmark = theme.button("Remove the mark", partial(self._mark, WHOLE))
        self.boxes = theme.button("Box objects", self.boxes_asked.emit)
        self.boxes.setToolTip("Box a few objects, and the rest are found and counted")
        for button in (self.marking, self.unmark, self.boxes):
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        parts = (back, self.caption, self._keys, self.unmark, self.marking, self.boxes)
        top = theme.row(*parts, margins=(8, 5), spacing=10)
        top.setStretch(1, 1)
        self.setLayout(theme.column(top, self.canvas, spacing=0))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Full-size viewer")
        controller.selected.connect(self._update)
        controller.changed.connect(self._update)
        controller.heat.changed.connect(self._update)
        self.marking.toggled.connect(self.canvas.set_marking)
        self.marking.toggled.connect(self._update)
        self.canvas.marked.connect(self._mark)

    def start(self) -> None:
        self._shown = None
        self.canvas.fit()
        self._update()
        self.setFocus()

    def _update(self) -> None:
        controller, image = self._controller, self._controller.current
        if self.isHidden():
            return
        if image is None:
            self.closed.emit()
            return
        name = controller.project.file_of(image).path.rpartition("/")[2]
        self.caption.setText(f"{self._grid.caption_of(image).spoken}  –  {name}")
        if image != self._shown:
            self._shown, self._is_played = image, False
            self.canvas.show_picture(controller.pictures.thumbnail(image) or QPixmap())
            controller.pictures.large("viewer", image, None, self._loaded, bounded)
        self.boxes.setVisible(not controller.session.objects.why_not_boxed(image))
        self._show_place(image)

    def _show_place(self, image: int) -> None:
        project, heat = self._controller.project, self._controller.heat
        decision = project.decisions.get(image)
        place = Region.parse(decision.place if decision else "")
        self.canvas.show_over(None if self._is_played else heat.overlay(image), place)
        is_example = self._controller.table.status_of(image) is Status.CONFIRMED
        can_mark = (
            is_example
            and heat.looks_closely
            and self._controller.table.label[image] != project.background
        )
        self.marking.setVisible(bool(can_mark))
        self.marking.setChecked(bool(can_mark) and self.marking.isChecked())
        self.unmark.setVisible(place != WHOLE)
        usual = "Scroll to zoom · ← → for others" + " · F3 for the heat map" * (not heat.problem)
        self._keys.setText(
            "Drag a box around it" if self.marking.isChecked() else usual * (not can_mark)
        )

    def _mark(self, place: Region) -> None:
        controller, image = self._controller, self._controller.current
        if image and controller.edit(lambda: edits.mark_place(controller.project, image, place)):
            self.marking.setChecked(False)
            self.setFocus()

    def show_frame(self, frame: QImage) -> None:
        """Of a clip that is played. Its heat map belongs to the deciding frame alone."""
        if self.isVisible():
            self._controller.pictures.cancel("viewer")
            self._is_played = True
            self._loaded(frame)

    def _loaded(self, image: QImage | None) -> None:
        if image:
            self.canvas.show_picture(QPixmap.fromImage(image))
            self._update()

    def event(self, event: QEvent) -> bool:
        return number_keys.claims(event) or super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.closed.emit()
        elif event.key() in ARROWS and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.canvas.pan_by_key(event.key())
        else:
            self._grid.keyPressEvent(event)


def bounded(picture: Image.Image) -> Image.Image:
    picture.thumbnail((_LARGEST_SIDE, _LARGEST_SIDE))
    return picture
