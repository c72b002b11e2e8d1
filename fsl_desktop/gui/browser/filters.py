"""The bar that filters and sorts the grid."""

import re
from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLineEdit, QToolButton, QWidget

from fsl_desktop.engine.browsing.query import Order, Query, Tab
from fsl_desktop.engine.jobs.workers import Job
from fsl_desktop.gui.browser.tiles import STATUS_NAMES, SUGGESTED, YOURS
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import theme
from fsl_desktop.gui.widgets.value_combo import ValueCombo
from fsl_desktop.media.find import natural_order
from fsl_desktop.project.classes import class_text
from fsl_desktop.project.records import Status
from fsl_desktop.support.arrays import chunks

_MOST_SUBFOLDERS = 2000
_PLAIN = {
    "Any status": (),
    "Yours": YOURS,
    "Suggested": SUGGESTED,
    "Unsure": (Status.UNKNOWN,),
}
_FILE_NAME = re.compile(r"\S*([0-9_/]|\.\w)\S*")
Subfolder = tuple[int | None, str]  # a folder, and a subfolder of it
Option = tuple[str, Subfolder, None]


class Filters(QWidget):
    """The browser places `name` and `toggle`. The bar shows for as long as it does anything."""

    changed = Signal()

    def __init__(self, controller: ProjectController) -> None:
        super().__init__()
        self._controller = controller
        self.label = ValueCombo[int | None]("Filter by class")
        self.status = ValueCombo[tuple[Status, ...]]("Filter by status")
        self.folder = ValueCombo[Subfolder]("Filter by folder")
        self.order = ValueCombo[tuple[Order, int | None]]("Sort by")
        self.name = QLineEdit(placeholderText="File name", clearButtonEnabled=True)
        self.name.setAccessibleName("Search")
        self.name.setFixedWidth(130)
        finer = [(name, (e,)) for e, name in STATUS_NAMES.items() if e is not Status.UNKNOWN]
        self.status.offer((name, statuses, None) for name, statuses in (*_PLAIN.items(), *finer))
        self.folder.offer([("All folders", (None, ""), None)])
        self.setLayout(theme.row(self.label, self.status, self.folder, self.order, margins=(8, 4)))
        self.toggle = QToolButton()
        self.toggle.setText("Filter")
        self.toggle.setToolTip("Filter by class, status or folder, and sort")
        self.toggle.setCheckable(True)
        self.toggle.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.toggle.toggled.connect(self.setVisible)
        self.toggle.clicked.connect(self._clear_if_shut)
        self.hide()
        for chooser in (self.label, self.status, self.folder, self.order):
            chooser.activated.connect(self.changed)
        self.name.textEdited.connect(self.changed)
        self._classes: object = None
        self._list_classes()
        self._list_folders()
        controller.edited.connect(self._list_classes)
        controller.listed.connect(self._list_folders)

    def applied_to(self, query: Query) -> Query:
        folder, subfolder = self.folder.value
        order, order_label = self.order.value
        project, text = self._controller.project, self.name.text().strip()
        named = project.classes.get(project.class_named(text) or 0)
        words = "" if _FILE_NAME.fullmatch(text) else text
        words = class_text(named.name, named.description) if named else words
        sortable = query.tab in (Tab.ALL, Tab.UNKNOWN)
        self.order.setEnabled(sortable)
        return replace(
            query,
            label=self.label.value,
            statuses=self.status.value,
            folder=folder,
            subfolder=subfolder,
            name=text,
            words=words if self._controller.has_words and query.tab is Tab.ALL else "",
            order=order if sortable else Order.NAME,
            order_label=order_label,
            stacks=self._controller.stacks,
        )

    def show_query(self, query: Query) -> None:
        self.label.choose(query.label)
        self.status.choose(query.statuses)
        self.folder.choose((query.folder, query.subfolder))
        self.order.choose((query.order, query.order_label))
        self.name.setText(query.name)
        if query.label or query.statuses or query.folder or query.order is not Order.NAME:
            self.toggle.setChecked(True)

    def _clear_if_shut(self, is_open: bool) -> None:
        if not is_open:
            self.show_query(Query(name=self.name.text()))
            self.changed.emit()

    def _list_classes(self) -> None:
        has_words = self._controller.has_words
        self.name.setPlaceholderText("Words or name" if has_words else "File name")
        classes = sorted(self._controller.project.classes.items())
        if classes == self._classes:
            return
        before = self._classes is not None and (self.label.value, self.order.value)
        self._classes = classes
        icons = {key: theme.swatch(each.colour) for key, each in classes}
        self.label.offer(
            [("All classes", None, None), *((e.name, k, icons[k]) for k, e in classes)]
        )
        self.order.offer(
            [
                *(
                    (f"Sort: {o[0].lower()}{o[1:]}", (o, None), None)
                    for o in Order
                    if o is not Order.PROBABILITY
                ),
                *(
                    (f"Likeliest {e.name} first", (Order.PROBABILITY, k), icons[k])
                    for k, e in classes
                ),
            ]
        )
        if before and before != (self.label.value, self.order.value):
            self.changed.emit()

    def _list_folders(self) -> None:
        project = self._controller.project
        folders, files = project.shown_folders(), project.files.snapshot()

        def options(job: Job) -> list[Option]:
            found: set[tuple[int, str]] = set()
            for part in chunks(len(files), 2048):
                job.check()
                there = files.present[part]
                parents = (path.rpartition("/")[0] for path in files.path[part][there])
                found.update(zip(files.folder[part][there].tolist(), parents, strict=True))
            listed: list[Option] = [("All folders", (None, ""), None)]
            for key, folder in folders.items():
                parts = [path.split("/") for owner, path in found if owner == key and path]
                paths = {
                    "/".join(each[:depth]) for each in parts for depth in range(1, len(each) + 1)
                }
                root = folder.path.replace("\\", "/").rpartition("/")[2] if len(folders) > 1 else ""
                listed += [(root, (key, ""), None)] if root else []
                for path in sorted(paths, key=natural_order)[:_MOST_SUBFOLDERS]:
                    listed.append((f"{root}/{path}".lstrip("/"), (key, f"{path}/"), None))
            return listed

        self._controller.background.submit("subfolders", options, self._offer_folders)

    def _offer_folders(self, options: list[Option]) -> None:
        before = self.folder.value
        self.folder.offer(options)
        if self.folder.value != before:
            self.changed.emit()
