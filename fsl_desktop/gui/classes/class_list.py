"""The left of the window: a card for each class."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QPoint, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QCursor
from PySide6.QtWidgets import QApplication, QColorDialog, QInputDialog, QMenu, QScrollArea, QWidget

from fsl_desktop.engine.browsing.query import Order, Query
from fsl_desktop.engine.library import label_sets
from fsl_desktop.gui.browser import drops
from fsl_desktop.gui.browser.browser import Browser
from fsl_desktop.gui.browser.drops import Dropped
from fsl_desktop.gui.classes.actions_panel import ActionsPanel
from fsl_desktop.gui.classes.card import Card, CardCounts
from fsl_desktop.gui.classes.drop_targets import NewClassTarget
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import file_dialogs, theme
from fsl_desktop.media.find import SUFFIXES
from fsl_desktop.project import edits
from fsl_desktop.project.classes import COLOURS
from fsl_desktop.project.records import Status
from fsl_desktop.support.arrays import ids

_NEWEST = 12
_IMAGE_FILES = f"Images ({' '.join(f'*{s} *{s.upper()}' for s in sorted(SUFFIXES))})"


class ClassList(QWidget):
    renamed = Signal()
    objects_asked = Signal(int)  # of this class

    def __init__(self, controller: ProjectController, browser: Browser) -> None:
        super().__init__()
        self._controller, self._browser = controller, browser
        self.cards: dict[int, Card] = {}
        self._examples: tuple[int, int] | None = None  # what the cards' thumbnails were chosen at
        self._repainting = QTimer(self, singleShot=True, interval=60)
        self._repainting.timeout.connect(self._repaint)
        self.new_class = NewClassTarget(controller)
        self._list = theme.column(spacing=4)
        inner = QWidget()
        inner.setLayout(theme.column(self._list, None, margins=(6, 0)))
        self._scroll = QScrollArea(widgetResizable=True)
        self._scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._scroll.setWidget(inner)
        heading = theme.row(theme.label("Classes", "heading"), margins=(10, 2))
        self.setLayout(
            theme.column(
                heading,
                theme.row(self.new_class, margins=(6, 0)),
                self._scroll,
                margins=(0, 6),
                spacing=4,
            )
        )
        self.setMinimumWidth(190)
        self.new_class.clicked.connect(self.add_class)
        self.new_class.dropped.connect(partial(self.take, None))
        controller.changed.connect(self._update)
        controller.counting.changed.connect(self._update)
        controller.selected.connect(self._repaint_soon)
        controller.pictures.loaded.connect(self._repaint_soon)
        self._update()

    def add_class(self) -> None:
        self._add_class_of(())

    def _add_class_of(self, images: Sequence[int]) -> None:
        name = edits.unused_class_name(self._controller.project)
        if self._browser.labelling.add_examples(name, images) and (
            label := self._controller.project.class_named(name)
        ):
            self._rename(label)

    def take(self, label: int | None, dropped: Dropped) -> None:
        images = self._browser.labelling.with_frames(ids(dropped.images))
        if not images:
            drops.add_examples(self._controller, dropped, label, self._rename)
        elif label:
            self._browser.labelling.give(label, images)
        else:
            self._add_class_of(images)

    def paste(self) -> None:
        """Into the card that has the focus or the pointer; else a menu asks which."""
        for label, card in self.cards.items():
            if card.hasFocus() or card.underMouse():
                self._paste_into(label)
                return
        if self._clipboard():
            menu = self._menu()
            menu.addSection("Paste as an example of")
            self._list_classes(menu, self._paste_into)
            menu.addAction("A new class", partial(self._paste_into, None))
            menu.popup(QCursor.pos())

    def _clipboard(self) -> Dropped | None:
        data = QApplication.clipboard().mimeData()
        if data and drops.holds_examples(self._controller, data):
            return Dropped.of(self._controller, data)
        self._controller.said.emit("There is no image on the clipboard")
        return None

    def _paste_into(self, label: int | None) -> None:
        if dropped := self._clipboard():
            self.take(label, dropped)

    def _rename(self, label: int) -> None:
        def start() -> None:
            if card := self.cards.get(label):
                self._scroll.ensureWidgetVisible(card)
                self.window().activateWindow()  # a drop from a file manager leaves the keys there
                card.start_renaming()

        QTimer.singleShot(30, self, start)  # once the new card has its place

    def _update(self) -> None:
        controller, table = self._controller, self._controller.table
        for label in self.cards.keys() - controller.project.classes.keys():
            self._list.removeWidget(card := self.cards.pop(label))
            card.hide()
            card.deleteLater()
        totals = table.label_counts(table.listed)
        examples = controller.table.example_counts()
        state = (controller.session.versions.edits, int(examples.sum()))
        newest = self._newest() if state != self._examples else None
        self._examples, boxes = state, controller.project.boxed_classes
        for place, label in enumerate(controller.classes):
            if label not in self.cards:
                self._list.insertWidget(place, self._card(label))
            card = self.cards[label]
            shown = card.counts.newest if newest is None else newest.get(label, [])
            total = int(totals[label]) or controller.counting.tally.totals[label]
            card.counts = CardCounts(place + 1, total, int(examples[label]), shown, boxes[label])
            card.setAccessibleName(controller.project.classes[label].name)
        self._repaint_soon()

    def _repaint_soon(self) -> None:
        """Apart from the key that caused it, and once for a run of changes."""
        if not self._repainting.isActive():
            self._repainting.start()

    def _repaint(self) -> None:
        for card in self.cards.values():
            card.refresh()

    def _newest(self) -> dict[int, list[int]]:
        table = self._controller.table
        images = np.flatnonzero(table.has(Status.CONFIRMED))
        places, others = label_sets.members(table.others[images])
        images, labels = np.r_[images, images[places]], np.r_[table.label[images], others]
        order = np.lexsort((-table.decided_time[images], labels))
        kinds, starts, counts = np.unique(labels[order], return_index=True, return_counts=True)
        parts = zip(kinds.tolist(), starts, np.minimum(counts, _NEWEST), strict=True)
        return {
            label: images[order[start : start + count]].tolist() for label, start, count in parts
        }

    def _card(self, label: int) -> Card:
        card = self.cards[label] = Card(self._controller, label)
        card.dropped.connect(partial(self.take, label))
        card.add_asked.connect(partial(self._add_files, label))
        card.menu_asked.connect(partial(self._show_menu, label))
        card.show_asked.connect(partial(self._show_images, label, False))
        card.renamed.connect(self.renamed)
        return card

    def _show_images(self, label: int, only_examples: bool) -> None:
        if label not in self._controller.project.picture_classes:
            return self.objects_asked.emit(label)
        query = Query(label=label, statuses=(Status.CONFIRMED,) if only_examples else ())
        shown = self._browser.query
        return self._controller.show_query(
            Query() if (shown.label, shown.statuses) == (label, query.statuses) else query
        )

    def _add_files(self, label: int) -> None:
        title = f"Add examples of {self._controller.project.classes[label].name}"
        if paths := file_dialogs.files(self, title, _IMAGE_FILES):
            self.take(label, Dropped(paths=tuple(paths)))

    def _menu(self) -> QMenu:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        return menu

    def _list_classes(self, menu: QMenu, chosen: Callable[[int], object], but: int = 0) -> None:
        for label, each in sorted(self._controller.project.classes.items()):
            if label != but:
                menu.addAction(
                    theme.swatch(each.colour), theme.literal(each.name), partial(chosen, label)
                )
        menu.menuAction().setEnabled(bool(menu.actions()))

    def _show_menu(self, label: int, where: QPoint, example: int | None) -> None:
        controller, project, menu = self._controller, self._controller.project, self._menu()
        if example:
            frames = self._browser.labelling.with_frames(ids([example]))
            menu.addAction(
                "Remove this example",
                lambda: controller.edit(lambda: edits.clear(project, frames)),
            )
            self._list_classes(
                menu.addMenu("Move it to"), lambda to: self.take(to, Dropped((example,))), label
            )
            menu.addSeparator()
        menu.addAction("Add examples…", partial(self._add_files, label))
        menu.addAction("Paste an example", partial(self._paste_into, label))
        menu.addAction("Show the examples", partial(self._show_images, label, True))
        menu.addAction(
            "Find more of these",
            lambda: controller.show_query(Query(order=Order.PROBABILITY, order_label=label)),
        )
        menu.addSeparator()
        menu.addAction("Rename", partial(self._rename, label))
        if self._controller.has_words:
            menu.addAction("Describe…", partial(self._describe, label))
        menu.addAction("Camera actions…", lambda: ActionsPanel(controller, self, label).show())
        menu.addAction("Colour…", partial(self._recolour, label))
        background = menu.addAction(
            "Background (empty, or good)",
            lambda: controller.edit(
                lambda: edits.set_background(
                    project, None if project.background == label else label
                )
            ),
        )
        background.setCheckable(True)
        background.setChecked(project.background == label)
        self._list_classes(
            menu.addMenu("Merge into"),
            lambda into: controller.edit(lambda: edits.merge_class(project, label, into)),
            label,
        )
        menu.addAction("Delete class", partial(self._delete, label))
        menu.popup(where)

    def _describe(self, label: int) -> None:
        controller, project = self._controller, self._controller.project
        dialog = QInputDialog(self)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setWindowTitle(project.classes[label].name)
        dialog.setLabelText("What its pictures show, such as “a red fox at night”:")
        dialog.setTextValue(project.classes[label].description)
        dialog.textValueSelected.connect(
            lambda text: controller.edit(lambda: edits.describe_class(project, label, text))
        )
        dialog.open()

    def _recolour(self, label: int) -> None:
        controller = self._controller
        for place, colour in enumerate(COLOURS):
            QColorDialog.setCustomColor(place, QColor(colour))
        dialog = QColorDialog(QColor(controller.project.classes[label].colour), self)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.colorSelected.connect(
            lambda chosen: controller.edit(
                lambda: edits.recolour_class(controller.project, label, chosen.name())
            )
        )
        dialog.open()

    def _delete(self, label: int) -> None:
        name = self._controller.project.classes[label].name
        if self._controller.edit(lambda: edits.delete_class(self._controller.project, label)):
            self._controller.said.emit(f"Deleted “{name}”. Undo brings it back.")
