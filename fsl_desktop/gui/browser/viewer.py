"""One image at full size, with zoom and pan. Labelling keys go on working."""

from PIL import Image
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPixmap, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import (
    QFrame,
    QGraphicsPixmapItem,
    QGraphicsScene,
    QGraphicsView,
    QSizePolicy,
    QWidget,
)

from fsl_desktop.gui.browser.grid import Grid
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import theme

_MOST_ZOOM = 16.0
_LARGEST_SIDE = 8192


class Canvas(QGraphicsView):
    def __init__(self) -> None:
        super().__init__()
        self.setScene(QGraphicsScene(self))
        self.picture = QGraphicsPixmapItem()
        self.picture.setTransformationMode(Qt.TransformationMode.SmoothTransformation)
        self.scene().addItem(self.picture)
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

    def __init__(self, controller: ProjectController, grid: Grid) -> None:
        super().__init__()
        self._controller, self._grid = controller, grid
        self._shown: int | None = None
        self.canvas, self.caption = Canvas(), theme.label(role="strong")
        self.caption.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        back = theme.button("‹ Grid", self.closed.emit)
        back.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        keys = theme.label("Scroll to zoom · ← → for others", "muted")
        top = theme.row(back, self.caption, keys, margins=(8, 5), spacing=10)
        top.setStretch(1, 1)
        self.setLayout(theme.column(top, self.canvas, spacing=0))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Full-size viewer")
        controller.selected.connect(self._update)
        controller.changed.connect(self._update)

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
            self._shown = image
            self.canvas.show_picture(controller.pictures.thumbnail(image) or QPixmap())
            controller.pictures.large("viewer", image, None, self._loaded, _bounded)

    def _loaded(self, image: QImage | None) -> None:
        if image:
            self.canvas.show_picture(QPixmap.fromImage(image))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        pan = {
            Qt.Key.Key_Left: (-1, 0),
            Qt.Key.Key_Right: (1, 0),
            Qt.Key.Key_Up: (0, -1),
            Qt.Key.Key_Down: (0, 1),
        }
        if event.key() == Qt.Key.Key_Escape:
            self.closed.emit()
        elif event.key() in pan and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            bars = self.canvas.horizontalScrollBar(), self.canvas.verticalScrollBar()
            for bar, step in zip(bars, pan[Qt.Key(event.key())], strict=True):
                bar.setValue(bar.value() + 80 * step)
        else:
            self._grid.keyPressEvent(event)


def _bounded(picture: Image.Image) -> Image.Image:
    picture.thumbnail((_LARGEST_SIDE, _LARGEST_SIDE))
    return picture
