"""The labels whose pictures have changed, and giving them back."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTreeWidgetItem, QWidget

from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import theme
from fsl_desktop.gui.widgets.panel import Panel, table
from fsl_desktop.project import edits

_MOST_LISTED = 300
_ABOUT = (
    "These files show another picture than when they were labelled. Restore a label if it is "
    "still right. Until then, the old picture keeps it."
)


class SetAsidePanel(Panel):
    def __init__(self, controller: ProjectController, parent: QWidget) -> None:
        super().__init__(parent, "Labels set aside")
        self._controller = controller
        self._changed: dict[int, int] = {}
        self.rows = table("File", "Then", "Now", "Label")
        self.rows.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.rows.setIconSize(QSize(72, 56))
        self.rows.setMinimumHeight(300)
        self.rows.header().setStretchLastSection(False)
        self.rows.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.rows.itemSelectionChanged.connect(self._name_buttons)
        self.forget = theme.button("", self._forget)
        self.restore = theme.button("", self._restore, "primary")
        controller.changed.connect(self._show)
        controller.pictures.loaded.connect(self._show_pictures)
        about = theme.label(_ABOUT, wrap=True)
        self.fill(about, self.rows, buttons=[self.forget, self.restore], width=640)
        self._show()

    @property
    def _chosen(self) -> dict[int, int]:
        selected = (row.data(0, Qt.ItemDataRole.UserRole) for row in self.rows.selectedItems())
        return {old: self._changed[old] for old in selected} or self._changed

    def _restore(self) -> None:
        self._controller.edit(lambda: edits.restore(self._controller.project, self._chosen))

    def _forget(self) -> None:
        self._controller.edit(lambda: edits.clear(self._controller.project, self._chosen))

    def _show(self) -> None:
        project, changed = self._controller.project, self._controller.session.folders.set_aside
        if not changed:
            self.close()
        elif changed != self._changed:
            self.rows.clear()
            self._changed = changed
            for old, new in list(changed.items())[:_MOST_LISTED]:
                label = "boxes"
                if said := project.decisions.get(old):
                    label = project.classes[said.label].name if said.label else said.status
                row = QTreeWidgetItem(self.rows, [project.file_of(new).path, "", "", label])
                row.setData(0, Qt.ItemDataRole.UserRole, old)
                row.setSizeHint(1, QSize(80, 60))
            self._show_pictures()
            self._name_buttons()

    def _show_pictures(self) -> None:
        for place, pair in enumerate(list(self._changed.items())[:_MOST_LISTED]):
            for column, item in enumerate(pair, 1):
                row = self.rows.topLevelItem(place)
                if (
                    row
                    and row.icon(column).isNull()
                    and (pixmap := self._controller.pictures.thumbnail(item))
                ):
                    row.setIcon(column, QIcon(pixmap))

    def _name_buttons(self) -> None:
        which = f"{count:,}" if (count := len(self.rows.selectedItems())) else "all"
        self.forget.setText(f"Forget {which}")
        self.restore.setText(f"Restore {which}")
