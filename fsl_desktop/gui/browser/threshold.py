"""With only a background taught: how unlike it the images are, and where "unknown" begins."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import theme
from fsl_desktop.gui.widgets.painting import elided
from fsl_desktop.methods.novelty import strictness_for
from fsl_desktop.project import settings
from fsl_desktop.support.formatting import counted

_BINS = 60
_MOST_NOVELTY = 2.0  # the limit at a strictness just over 0
_MARGIN = 12
_STEP = 0.02


class Threshold(QWidget):
    """A histogram with a line to drag. The line is the project's strictness."""

    def __init__(self, controller: ProjectController) -> None:
        super().__init__()
        self._controller = controller
        self._novelty = np.zeros(0)
        self._dragged: float | None = None
        self.setFixedHeight(44 + self.fontMetrics().height())
        self.setCursor(Qt.CursorShape.SizeHorCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAccessibleName("Threshold")
        self.hide()
        controller.changed.connect(self._update)

    @property
    def limit(self) -> float:
        own = min(self._controller.session.learning.novelty_limit, _MOST_NOVELTY)
        return own if self._dragged is None else self._dragged

    def _update(self) -> None:
        fit, table = self._controller.session.learning.fit, self._controller.table
        self.setVisible(is_wanted := bool(fit and fit.knows_only_background))
        if is_wanted:
            self._novelty = table.novelty[table.open & (table.guess > 0)].clip(0, _MOST_NOVELTY)
            self.update()

    def _x(self, novelty: float) -> float:
        return _MARGIN + novelty / _MOST_NOVELTY * (self.width() - 2 * _MARGIN)

    def paintEvent(self, event: QPaintEvent) -> None:
        project, colours = self._controller.project, theme.colours()
        if not (background := project.classes.get(project.background or 0)):
            return
        counts, edges = np.histogram(self._novelty, _BINS, (0, _MOST_NOVELTY))
        heights = 34 * np.sqrt(counts / max(1, counts.max()))  # so that a few faulty parts show
        unlike = int((self._novelty > self.limit).sum())
        with QPainter(self) as painter:
            for height, start, end in zip(heights, edges, edges[1:], strict=False):
                bar = QRectF(QPointF(self._x(start), 40 - height), QPointF(self._x(end) - 1, 40))
                is_like = (start + end) / 2 <= self.limit
                painter.fillRect(bar, QColor(background.colour if is_like else colours.muted))
            painter.fillRect(
                QRectF(_MARGIN, 40, self.width() - 2 * _MARGIN, 1), QColor(colours.edge)
            )
            line = QColor(colours.accent if self.hasFocus() else colours.text)
            painter.fillRect(QRectF(self._x(self.limit) - 1, 4, 2, 37), line)
            painter.fillRect(QRectF(self._x(self.limit) - 5, 3, 10, 9), line)
            painter.setPen(QColor(colours.muted))
            words = QRectF(_MARGIN, 42, self.width() - 2 * _MARGIN, self.height() - 44)
            like = f"{counted(len(self._novelty) - unlike, 'image')} like “{background.name}”"
            elided(painter, words.adjusted(0, 0, -words.width() / 2, 0), like)
            text = f"Drag the line · {counted(unlike, 'image')} unlike it, and so unsure"
            elided(
                painter,
                words.adjusted(words.width() / 2.6, 0, 0, 0),
                text,
                Qt.AlignmentFlag.AlignRight,
            )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        share = (event.position().x() - _MARGIN) / (self.width() - 2 * _MARGIN)
        self._dragged = _MOST_NOVELTY * min(max(share, 0), 1)
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        limit, self._dragged = self.limit, None
        self._choose(limit)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        steps: dict[int, float] = {Qt.Key.Key_Left: -_STEP, Qt.Key.Key_Right: _STEP}
        if event.key() in steps:
            self._choose(self.limit + steps[event.key()])
        else:
            event.ignore()

    def _choose(self, limit: float) -> None:
        self._controller.edit(lambda: settings.choose_strictness(strictness_for(limit)))
