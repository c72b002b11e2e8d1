"""The page on which one picture's objects are boxed and corrected."""

import numpy as np
from PySide6.QtCore import QEvent, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QHideEvent, QImage, QKeyEvent, QPixmap
from PySide6.QtWidgets import QCheckBox, QSizePolicy, QWidget

from fsl_desktop.engine.objects.shown import NO_OBJECTS
from fsl_desktop.gui.browser import tiles
from fsl_desktop.gui.browser.finder import ClassFinder
from fsl_desktop.gui.browser.grid import Grid
from fsl_desktop.gui.browser.viewer import ARROWS, bounded
from fsl_desktop.gui.objects.boxing import Boxing
from fsl_desktop.gui.objects.canvas import BoxCanvas
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import number_keys, theme
from fsl_desktop.project import box_edits
from fsl_desktop.project.objects.records import NO_BOXES

_Key, _Modifier = Qt.Key, Qt.KeyboardModifier
_NUDGE = 3  # pixels on the screen


class BoxEditor(QWidget):
    closed = Signal()
    chosen = Signal(object)  # the item and the Edges of the selected box, or None
    whole_asked = Signal()  # to label the picture as a whole

    def __init__(self, controller: ProjectController, grid: Grid) -> None:
        super().__init__()
        self._controller, self._grid = controller, grid
        self._shown: int | None = None
        self.canvas = BoxCanvas(controller.project)
        self.boxing = Boxing(controller, self.canvas, self._ask_name)
        self.caption = theme.label(role="strong")
        self.caption.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        back = theme.button("‹ Grid", self.closed.emit)
        whole = theme.button("Label the whole picture", self.whole_asked.emit)
        self.complete = QCheckBox("This picture is complete")
        self.complete.setToolTip("Every object in it has a box, and all else is background (Enter)")
        self.strictness = theme.slider("Strictness", 95)
        self.strictness.setMinimum(5)
        self.strictness.setTracking(False)
        self.strictness.setFixedWidth(170)
        for each in (back, whole, self.complete, self.strictness):
            each.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        top = theme.row(back, self.caption, whole, margins=(8, 5), spacing=10)
        top.setStretch(1, 1)
        ends = [theme.label(text, "muted") for text in ("Miss fewer", "Fewer false")]
        foot = theme.row(ends[0], self.strictness, ends[1], None, self.complete, margins=(10, 6))
        self.setLayout(theme.column(top, self.canvas, foot, spacing=0))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Boxes")
        self.complete.clicked.connect(self._set_complete)
        self.strictness.valueChanged.connect(self._choose_strictness)
        self.strictness.sliderMoved.connect(self._update)
        self.canvas.reselected.connect(self._tell)
        controller.selected.connect(self._update)
        controller.changed.connect(self._update)

    def start(self) -> None:
        self._shown, self._controller.is_pinned = None, True
        self.canvas.fit()
        self._update()
        self.setFocus()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():  # minimising the window does not close the page
            self._controller.is_pinned = False
            self._controller.session.finding.favour_open(None)

    def _update(self) -> None:
        controller, item, canvas = self._controller, self._controller.current, self.canvas
        project, objects, search = (
            controller.project,
            controller.session.objects,
            controller.session.finding,
        )
        if self.isHidden():
            return None
        if item is None:
            return self.closed.emit()
        if item != self._shown:
            self._shown, canvas.selected = item, None
            canvas.show_picture(controller.pictures.thumbnail(item) or QPixmap())
            controller.pictures.large("viewer", item, None, self._loaded, bounded)
        if not self.strictness.isSliderDown():
            with QSignalBlocker(self.strictness):
                self.strictness.setValue(round(100 * box_edits.strictness(project)))
        search.favour_open(item)
        problem, strictness = objects.why_not_boxed(item), self.strictness.sliderPosition() / 100
        canvas.show_objects(NO_OBJECTS if problem else objects.objects_in(item, strictness))
        self._tell()
        theme.disable(canvas, problem)
        self.complete.setChecked(project.boxes.get(item, NO_BOXES).is_complete)
        self.complete.setEnabled(
            not problem and (objects.has_answer(item) or self.complete.isChecked())
        )
        self.strictness.setEnabled(bool(project.boxes))
        is_known = len(canvas.objects.edges) or objects.has_answer(item)
        words = [project.file_of(item).path.rpartition("/")[2], problem]
        words += [tiles.counts_in_words(controller, canvas.objects)] * bool(
            is_known and not problem
        )
        words += [f"Cannot search it: {objects.errors[item]}"] if item in objects.errors else []
        words += ["looking…"] * (search.is_taught and not (problem or search.is_current(item)))
        return self.caption.setText("  –  ".join(filter(None, words)))

    def _tell(self) -> None:
        self.chosen.emit(self.canvas.selected and (self._shown, self.canvas.selected))

    def _loaded(self, image: QImage | None) -> None:
        if image:
            self.canvas.show_picture(QPixmap.fromImage(image))

    def _ask_name(self, typed: str = "") -> None:
        if self.canvas.selected:
            ClassFinder(self._controller.project, self.canvas, typed, self.boxing.name)

    def _set_complete(self, is_complete: bool) -> None:
        self.boxing.set_complete(is_complete)
        self._update()

    def _choose_strictness(self, value: int) -> None:
        self._controller.edit(lambda: box_edits.choose_strictness(value / 100))

    def event(self, event: QEvent) -> bool:
        return number_keys.claims(event) or super().event(event)

    def focusNextPrevChild(self, is_next: bool) -> bool:
        """Tab goes through the boxes, and then on."""
        has_box = self.hasFocus() and self.boxing.select_next(1 if is_next else -1)
        return has_box or super().focusNextPrevChild(is_next)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, canvas, boxing = event.key(), self.canvas, self.boxing
        has_shift = bool(event.modifiers() & _Modifier.ShiftModifier)
        if key in ARROWS and canvas.selected:
            boxing.nudge(_NUDGE * np.array(ARROWS[key]), resizes=has_shift)
        elif key in ARROWS and has_shift:
            canvas.pan_by_key(key)
        elif key in (_Key.Key_Escape, _Key.Key_Space):
            canvas.select(
                None
            ) if canvas.selected and key == _Key.Key_Escape else self.closed.emit()
        elif event.text() in ("+", "=", "-") and number_keys.number_of(event) is None:
            canvas.zoom(-1 if event.text() == "-" else 1)
        elif key in (*ARROWS, _Key.Key_Home, _Key.Key_End):
            self._grid.keyPressEvent(event)
        elif canvas.isEnabled():
            self._box_key(event)

    def _box_key(self, event: QKeyEvent) -> None:
        key, boxing, classes = event.key(), self.boxing, self._controller.classes
        number, is_enter = number_keys.number_of(event), key in (_Key.Key_Return, _Key.Key_Enter)
        if number == 0 or key in (_Key.Key_Delete, _Key.Key_Backspace):
            boxing.remove()
        elif number:
            boxing.name(classes[number - 1]) if number <= len(classes) else self._ask_name()
        elif is_enter and self.canvas.selected:
            boxing.agree()
        elif is_enter:
            if self.complete.isEnabled() and boxing.set_complete(True):
                self._grid.move_on()
        elif key == _Key.Key_Insert or event.text() == ".":
            boxing.add_in_view()
        elif event.text().isprintable() and event.text().strip():
            self._ask_name(event.text().removeprefix("/"))
        else:
            event.ignore()
