"""The project's folders, and the files in them that could not be used."""

from collections import Counter
from collections.abc import Callable
from itertools import islice

from PySide6.QtWidgets import QFormLayout, QHeaderView, QLineEdit, QTreeWidgetItem, QWidget

from fsl_desktop.gui.dialogs.region_panel import RegionPanel
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import file_dialogs, theme
from fsl_desktop.gui.widgets.panel import Collapsible, Panel, table
from fsl_desktop.media.find import Skipped
from fsl_desktop.project import edits, settings

_MOST_LISTED = 2000


def relink(controller: ProjectController, parent: QWidget, folder: int) -> None:
    if path := file_dialogs.folder(
        parent, f"Where is {controller.project.folders[folder].path} now?"
    ):
        controller.edit(lambda: edits.relink_folder(controller.project, folder, path))


class FoldersPanel(Panel):
    def __init__(
        self, controller: ProjectController, parent: QWidget, add: Callable[[], object]
    ) -> None:
        super().__init__(parent, "Folders")
        self._controller, self._window = controller, parent
        self.folders, self.problems = table("Folder", "Notes"), table("File", "Problem")
        self.folders.setMaximumHeight(150)
        for each in (self.folders, self.problems):
            each.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.passed_over = theme.label(role="muted", wrap=True)
        self._for_one = [
            theme.button("Region…", self._region),
            theme.button("Relink…", lambda: relink(controller, self, self._chosen)),
            theme.button(
                "Remove",
                lambda: controller.edit(
                    lambda: edits.remove_folder(controller.project, self._chosen)
                ),
            ),
        ]
        self._for_one[2].setToolTip(
            "Take the folder out of the project. Its files and labels stay."
        )
        self._keys: list[int] = []
        self._shown: object = None
        controller.changed.connect(self._show)
        actions = theme.row(theme.button("Add folder…", add), None, *self._for_one)
        self.channels = QLineEdit(placeholderText="All. For some, type their numbers: 2, or 4,3,2")
        self.channels.editingFinished.connect(self._choose_channels)
        form = QFormLayout()
        form.addRow("C&hannels", self.channels)
        tiff = Collapsible("TIFF files with several channels", form)
        self.fill(self.folders, actions, self.problems, self.passed_over, tiff, width=720)
        self._show()

    @property
    def _chosen(self) -> int:
        return self._keys[max(0, self.folders.currentIndex().row())]

    def _choose_channels(self) -> None:
        if self.channels.isModified():
            self.channels.setModified(False)
            self._controller.edit(lambda: settings.choose_channels(self.channels.text()))

    def _region(self) -> None:
        RegionPanel(self._controller, self._window, self._chosen).show()

    def _show(self) -> None:
        session, project = self._controller.session, self._controller.project
        state = (
            project.shown_folders(),
            session.versions.files,
            len(session.read_errors),
            len(session.blank),
            project.tones,
        )
        if state == self._shown:
            return
        self._shown, self._keys = state, list(project.shown_folders())
        self.folders.clear()
        for key, folder in project.shown_folders().items():
            notes = ["Away. Plug in its drive, or relink it."] * (key in session.missing_folders)
            notes += ["Only a region is looked at."] * bool(folder.region)
            QTreeWidgetItem(self.folders, [folder.path, " ".join(notes)]).setToolTip(
                0, theme.tip(folder.path)
            )
        if first := self.folders.topLevelItem(0):
            self.folders.setCurrentItem(first)
        for button in self._for_one:
            button.setEnabled(bool(self._keys))
        scans = session.skipped.values()
        rows = [[subfolder, cause] for scan in scans for subfolder, cause in scan.closed.items()]
        for key, cause in islice(session.read_errors.items(), _MOST_LISTED):
            if self._controller.table.listed[key] or key in project.decisions:
                rows.append([project.file_of(key).path, cause])
        for key in session.blank[:_MOST_LISTED].tolist():
            rows.append([project.file_of(key).path, "It came out blank, in one flat colour."])
        self.problems.clear()
        for row in sorted(rows):
            QTreeWidgetItem(self.problems, row).setToolTip(1, theme.tip(row[1]))
        self.problems.setVisible(bool(rows))
        counts = Skipped(sum((scan.passed_over for scan in scans), Counter[str]())).counts()
        self.passed_over.setText(
            f"Passed over, as they are not images: {counts}." if counts else ""
        )
        self.passed_over.setVisible(bool(counts))
        self.channels.setText(project.setting("channels"))
        self.fit_height()
