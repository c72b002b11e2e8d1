"""The project's folders, and the files in them that could not be used."""

from collections import Counter
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import (
    QCheckBox,
    QFormLayout,
    QHeaderView,
    QLineEdit,
    QSpinBox,
    QTreeWidgetItem,
    QWidget,
)

from fsl_desktop.engine.browsing.query import Query, Tab
from fsl_desktop.engine.output.standing import folder_standing, in_folder, standing_of
from fsl_desktop.engine.subjects.bursts import USUAL_GAP
from fsl_desktop.gui.dialogs.folders.clock_panel import ClockPanel
from fsl_desktop.gui.dialogs.folders.region_panel import RegionPanel
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import file_dialogs, theme
from fsl_desktop.gui.widgets.panel import Collapsible, Panel, table
from fsl_desktop.media.find import Skipped
from fsl_desktop.project import edits, settings
from fsl_desktop.support.formatting import counted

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
        self.folders = table("Folder", "Decided", "Right", "Notes")
        self.problems = table("File", "Problem")
        self.folders.setMaximumHeight(150)
        self.problems.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        for column, width in enumerate((190, 160, 170)):
            self.folders.setColumnWidth(column, width)
        self.passed_over = theme.label(role="muted", wrap=True)
        self._for_one = [
            theme.button(
                "Review", lambda: controller.show_query(Query(Tab.NEXT, folder=self._chosen))
            ),
            theme.button("Region…", self._region),
            theme.button("Clock…", lambda: ClockPanel(controller, parent, self._chosen).show()),
            theme.button("Relink…", lambda: relink(controller, self, self._chosen)),
            theme.button(
                "Remove",
                lambda: controller.edit(
                    lambda: edits.remove_folder(controller.project, self._chosen)
                ),
            ),
        ]
        self._for_one[-1].setToolTip(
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
        self.bursts = QCheckBox("Group pictures taken within")
        self.videos = QCheckBox("Label the clips too")
        self.gap = QSpinBox(suffix=" s", maximum=86_400, value=int(USUAL_GAP))
        self.gap.setKeyboardTracking(False)
        self.gap.setAccessibleName("Burst gap")
        self.bursts.clicked.connect(self._choose_bursts)
        self.gap.valueChanged.connect(self._choose_bursts)
        self.videos.clicked.connect(
            lambda wanted: controller.edit(lambda: settings.choose_videos(wanted))
        )
        form.insertRow(0, "Bursts", theme.row(self.bursts, self.gap, None))
        form.insertRow(1, "Videos", self.videos)
        more = Collapsible("Bursts, videos and TIFF channels", form)
        self.fill(self.folders, actions, self.problems, self.passed_over, more, width=860)
        self._show()

    @property
    def _chosen(self) -> int:
        return self._keys[max(0, self.folders.currentIndex().row())]

    def _choose_channels(self) -> None:
        if self.channels.isModified():
            self.channels.setModified(False)
            self._controller.edit(lambda: settings.choose_channels(self.channels.text()))

    def _choose_bursts(self) -> None:
        gap = float(self.gap.value()) if self.bursts.isChecked() else None
        if gap != settings.burst_gap(self._controller.project):
            self._controller.edit(lambda: settings.choose_burst_gap(gap))

    def _show_folders(self) -> None:
        session, row = self._controller.session, max(0, self.folders.currentIndex().row())
        self.folders.clear()
        for key, folder in session.project.shown_folders().items():
            own = folder_standing(session, key)
            notes = ["Away. Plug in its drive, or relink it."] * (key in session.folders.missing)
            notes += [f"Unlike what was taught: {own.unknown:,} unsure."] * own.is_unlike
            notes += ["Only a region is looked at."] * bool(folder.region)
            whole = standing_of(session, in_folder(session, key)).whole
            right = whole.interval + ", not checked" * (not whole.is_checked) if whole else ""
            decided = f"{own.decided:,} of {counted(own.images, 'image')}"
            item = QTreeWidgetItem(
                self.folders, [Path(folder.path).name, decided, right, " ".join(notes)]
            )
            item.setToolTip(0, theme.tip(folder.path))
            item.setToolTip(3, theme.tip(" ".join(notes)))
        if chosen := self.folders.topLevelItem(row) or self.folders.topLevelItem(0):
            self.folders.setCurrentItem(chosen)

    def _region(self) -> None:
        RegionPanel(self._controller, self._window, self._chosen).show()

    def _show(self) -> None:
        session, project = self._controller.session, self._controller.project
        self._keys = list(project.shown_folders())
        self._show_folders()
        state = (
            session.versions.edits,
            session.versions.files,
            len(session.reading.errors),
            len(session.reading.blank) + len(session.reading.with_gaps),
            project.tones,
        )
        if state == self._shown:
            return
        self._shown, gap = state, settings.burst_gap(project)
        self.bursts.setChecked(gap is not None)
        with QSignalBlocker(self.gap):
            self.gap.setValue(self.gap.value() if gap is None else round(gap))
        self.videos.setChecked(project.has_videos)
        for button in self._for_one:
            button.setEnabled(bool(self._keys))
        scans = session.folders.skipped.values()
        rows = [[subfolder, cause] for scan in scans for subfolder, cause in scan.closed.items()]
        for key, cause in islice(session.reading.errors.items(), _MOST_LISTED):
            if self._controller.table.listed[key] or key in project.decisions:
                rows.append([project.file_of(key).path, cause])
        for key in session.reading.blank[:_MOST_LISTED].tolist():
            rows.append([project.file_of(key).path, "It came out blank, in one flat colour."])
        for key in session.reading.with_gaps[:_MOST_LISTED].tolist():
            rows.append([project.file_of(key).path, "Only a part of it could be decoded."])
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
