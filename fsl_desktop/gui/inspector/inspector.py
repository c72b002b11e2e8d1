"""The right of the window: the current image, its probabilities, and the examples most like it."""

import numpy as np
from PIL import Image
from PySide6.QtCore import QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QScrollArea, QSizePolicy, QToolButton, QWidget

from fsl_desktop.gui.browser import tiles
from fsl_desktop.gui.browser.box_painting import paint_boxes
from fsl_desktop.gui.inspector.bars import Bars
from fsl_desktop.gui.inspector.nearest import Nearest
from fsl_desktop.gui.inspector.player import Player
from fsl_desktop.gui.inspector.strip import BurstFrames
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import theme
from fsl_desktop.gui.widgets.painting import fitted, paint_message
from fsl_desktop.project.records import Status
from fsl_desktop.support.arrays import ids

_PREVIEW_SIZE, _MOST_BARS = 700, 9
_MOST_POOLED = 200  # frames; a longer burst would hold up the window, and shows one frame's bars


class Preview(QWidget):
    opened = Signal()

    def __init__(self, controller: ProjectController) -> None:
        super().__init__()
        self._controller = controller
        self.image: QImage | None = None
        self.message, self.is_whole = "", True
        controller.heat.changed.connect(self.update)
        controller.changed.connect(self._overlay_may_differ)
        self.setMinimumHeight(100)
        self.setAccessibleName("Preview")
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def _overlay_may_differ(self) -> None:
        if self._controller.heat.is_shown or self._controller.project.boxes:
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        area, current = QRectF(self.rect()), self._controller.current
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.fillRect(area, QColor(theme.colours().well))
            if self.image:
                painter.drawImage(shown := fitted(QSizeF(self.image.size()), area), self.image)
                if self.is_whole and (overlay := self._controller.heat.overlay(current)):
                    painter.drawImage(shown, overlay)
                if self.is_whole and current and (project := self._controller.project).boxes:
                    objects = self._controller.session.objects.drawn_on(current)
                    paint_boxes(painter, project, objects, shown, 1)
            elif current and self._controller.pictures.thumbnail(current):
                self._controller.pictures.paint(painter, current, area)
            else:
                paint_message(painter, area, self.message)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.opened.emit()


class Inspector(QWidget):
    def __init__(self, controller: ProjectController) -> None:
        super().__init__()
        self._controller = controller
        self.preview = Preview(controller)
        self.bars = Bars(controller.project)
        self.nearest = Nearest(controller)
        self.frames, self.player = BurstFrames(controller), Player(controller)
        self.player.showed.connect(self._show_frame)
        self.title, self.state = theme.label(role="strong"), theme.label(role="muted")
        for label in (self.title, self.state):
            label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.heat = QToolButton()
        self.heat.setText("Heat map")
        self.heat.setProperty("role", "over")
        self.preview.setLayout(theme.column(theme.row(None, self.heat), None, margins=(3, 3)))
        self.heat.setToolTip("Show where the model looked (F3)")
        self.heat.setCheckable(True)
        self.heat.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._scroll = QScrollArea(widgetResizable=True)
        self._scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._scroll.setWidget(self.bars)
        self._nearest_heading = theme.label(role="muted")
        words = theme.column(self.title, self.state, spacing=0)
        details = theme.column(
            self.player,
            self.frames,
            words,
            self._scroll,
            self._nearest_heading,
            self.nearest,
            margins=(10, 4),
            spacing=3,
        )
        layout = theme.column(self.preview, details, spacing=2)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.setMinimumWidth(240)
        self._shown: object = None
        self._scored: object = None
        self.heat.clicked.connect(controller.heat.toggle)
        controller.heat.changed.connect(self._update)
        controller.selected.connect(self._update)
        controller.changed.connect(self._update)
        controller.pictures.loaded.connect(self._picture_loaded)
        self._update()

    def _update(self) -> None:
        controller, image = self._controller, self._controller.current
        heat = controller.heat
        self.heat.setVisible(image is not None and (heat.looks_closely or heat.is_shown))
        self.heat.setChecked(heat.is_shown)
        self._load_preview(image)
        self.frames.show_burst(image)
        self._score(image)
        if image is None:
            self.title.clear()
            self.state.clear()
            self.preview.message = "Select an image to see it here."
            return
        file, text = controller.project.file_of(image), tiles.caption(controller, image)
        name = self.fontMetrics().elidedText(
            file.path, Qt.TextElideMode.ElideLeft, self.title.width() - 16
        )
        count = len(controller.selection)
        self.title.setText(f"{count:,} selected" if count > 1 else name)
        self.title.setToolTip(theme.tip(str(controller.project.path_of(file) or file.path)))
        state = "Like none of the classes" if text.status is Status.UNKNOWN else text.spoken
        state += " · file gone or changed" * (not file.present)
        width = self.state.width()
        self.state.setText(
            self.fontMetrics().elidedText(state, Qt.TextElideMode.ElideMiddle, width)
        )
        self.state.setToolTip(theme.tip(state))
        error = controller.session.reading.errors.get(image)
        self.preview.message = f"Cannot read this file: {error}" if error else ""

    def _picture_loaded(self) -> None:
        if self.preview.image is None:
            self.preview.update()

    def _load_preview(self, image: int | None) -> None:
        controller = self._controller
        region = controller.project.region_of(controller.project.file_of(image)) if image else None
        backbone = controller.session.reading.backbone
        moment = image and str(controller.table.moment[image])
        size = backbone.size if controller.shows_model_view else 0
        if self._shown == (state := (image, size, region, controller.project.tones, moment)):
            return
        self._shown = state
        if self.player.is_moved(image) and not size:
            self.player.show_again()
            return
        self.preview.is_whole = not size
        self._show_preview(None)
        if image is None or region is None:
            controller.pictures.cancel("preview")
            return

        def prepared(picture: Image.Image) -> Image.Image:
            if size:
                return Image.fromarray(backbone.frame(picture, region))
            picture.thumbnail((2 * _PREVIEW_SIZE,) * 2)
            return picture

        least = region.least_side(size) if size else _PREVIEW_SIZE
        controller.pictures.large("preview", image, least, self._show_preview, prepared)

    def _show_preview(self, image: QImage | None) -> None:
        self.preview.image = image
        self.preview.update()

    def _show_frame(self, frame: QImage) -> None:
        self._controller.pictures.cancel("preview")
        self.preview.is_whole = False  # the heat map is of the deciding frame
        self._show_preview(frame)

    def _score(self, image: int | None) -> None:
        session = self._controller.session
        fit, vectors = session.learning.scorer_of(image)
        is_read = image in vectors
        checked = session.learning.checked_fit
        size = self._controller.stack_size(image) if image else 1
        is_stack = 1 < size <= _MOST_POOLED and not self._controller.is_single_frame
        state = (fit, checked, image, is_read, size, is_stack, session.versions.edits)
        if state == self._scored:
            return
        self._scored = state
        self.player.show_clip(image, fit, vectors)
        has_bars = fit is not None and fit.has_probabilities
        # An example vouches for itself, so its bars show what the others make of it.
        held_out = checked.left_out_shares(image) if checked and image else None
        if checked and has_bars and held_out is not None:
            self.bars.show_shares(checked.classes, held_out)
        elif fit and has_bars and image and is_read:
            items = session.subjects.members(ids([image])) if is_stack else ids([image])
            items = ids(item for item in items.tolist() if item in vectors)
            (shares, novelty), _ = fit.of_items(session.table, vectors, items)
            is_unknown = bool(novelty[0] > session.learning.novelty_limit)
            self.bars.show_shares(fit.classes, shares[0], is_unknown)
        else:
            self.bars.show_shares(np.zeros(0, int), np.zeros(0))
        rows = min(len(fit.classes), _MOST_BARS) if fit and has_bars else 0
        self._scroll.setFixedHeight(rows * (self.fontMetrics().height() + 5))
        for part in (self._nearest_heading, self.nearest):
            part.setVisible(
                bool(fit and len(fit.examples))
                and self.frames.isHidden()
                and self.player.isHidden()
            )
        self._nearest_heading.setText("Most similar examples" if is_read else "")
        self.nearest.look_for(image)
