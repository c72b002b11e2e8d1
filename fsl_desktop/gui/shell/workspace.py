"""One open project: its panes, and what the menus do to it."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QByteArray, Qt, Signal
from PySide6.QtWidgets import QSplitter, QStackedWidget, QWidget

from fsl_desktop.engine.browsing.query import Tab
from fsl_desktop.engine.session import Session
from fsl_desktop.gui import preferences
from fsl_desktop.gui.browser.browser import Browser
from fsl_desktop.gui.browser.viewer import Viewer
from fsl_desktop.gui.classes.class_list import ClassList
from fsl_desktop.gui.dialogs.accept_panel import AcceptPanel
from fsl_desktop.gui.dialogs.accuracy_panel import AccuracyPanel
from fsl_desktop.gui.dialogs.compare_panel import ComparePanel
from fsl_desktop.gui.dialogs.expert_panel import ExpertPanel
from fsl_desktop.gui.dialogs.export_panel import ExportPanel
from fsl_desktop.gui.dialogs.folders.clock_panel import ClockPanel
from fsl_desktop.gui.dialogs.folders.folders_panel import FoldersPanel
from fsl_desktop.gui.dialogs.folders.set_aside_panel import SetAsidePanel
from fsl_desktop.gui.dialogs.imports import import_source
from fsl_desktop.gui.dialogs.scope_combo import ScopeCombo
from fsl_desktop.gui.dialogs.settings_panel import SettingsPanel
from fsl_desktop.gui.dialogs.summary_panel import SummaryPanel
from fsl_desktop.gui.dialogs.tuning_panel import TuningPanel
from fsl_desktop.gui.guide.guide import Guide
from fsl_desktop.gui.inspector.inspector import Inspector
from fsl_desktop.gui.inspector.plot import Plot
from fsl_desktop.gui.objects.crop_grid import CropGrid
from fsl_desktop.gui.objects.crops import ItemBox
from fsl_desktop.gui.objects.editor import BoxEditor
from fsl_desktop.gui.objects.plot import ObjectPlot
from fsl_desktop.gui.objects.side import ObjectSide
from fsl_desktop.gui.shell.obstacles import Obstacles
from fsl_desktop.gui.shell.status import StatusLine
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.state.tuning import Phase, Tuning
from fsl_desktop.gui.widgets import file_dialogs, theme
from fsl_desktop.gui.widgets.panel import Panel
from fsl_desktop.project import edits
from fsl_desktop.project.objects.records import Edges

if TYPE_CHECKING:
    from fsl_desktop.gui.camera.view import CameraView

ForImages = TypeVar("ForImages", AcceptPanel, ExportPanel, SummaryPanel)


class Workspace(QWidget):
    cache_asked = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        controller = self.controller = ProjectController(session, self)
        self.browser = Browser(controller)
        self.grid, self.labelling = self.browser.grid, self.browser.labelling
        self.classes = ClassList(controller, self.browser)
        self.inspector = Inspector(controller)
        self.plot = Plot(controller)
        self.status = StatusLine(controller)
        self.viewer = Viewer(controller, self.grid)
        self.boxes, self.crops = BoxEditor(controller, self.grid), CropGrid(controller)
        self.object_side = ObjectSide(controller, self.crops.crops)
        self.object_plot = ObjectPlot(controller, self.crops.crops)
        self.obstacle = Obstacles(
            controller, self.show_expert_page, self.show_folders, self.show_set_aside
        )
        self._middle = QStackedWidget()
        for page in (self.browser, self.viewer, self.boxes, self.crops):
            self._middle.addWidget(page)
        self._side = QStackedWidget()
        self._side.addWidget(self.inspector)
        self._side.addWidget(self.object_side)
        self._camera: CameraView | None = None
        self._came_from_crops = False
        self._plots = QStackedWidget()
        for plot in (self.plot, self.object_plot):
            self._plots.addWidget(plot)
        right = _splitter("right", Qt.Orientation.Vertical, {self._side: 460, self._plots: 170}, 0)
        across = _splitter(
            "across",
            Qt.Orientation.Horizontal,
            {self.classes: 204, self._middle: 826, right: 250},
            1,
        )
        self._splitters = (right, across)
        self.guide = Guide(controller, self.browser, self)
        layout = theme.column(self.obstacle, self.guide, across, spacing=0)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        for opened in (self.grid.opened, self.inspector.preview.opened, self.viewer.closed):
            opened.connect(self.toggle_viewer)
        self._connect_objects()
        self.inspector.bars.clicked.connect(self.labelling.assign)
        self.inspector.player.showed.connect(self.viewer.show_frame)
        self.status.folders_asked.connect(self.show_folders)
        self.status.set_aside_asked.connect(self.show_set_aside)
        self.guide.headline.clicked.connect(self._explain_headline)
        self._middle.currentChanged.connect(self.guide.advise)
        self.classes.renamed.connect(self._focus_middle)
        controller.asked_to_show.connect(self._show_grid)
        controller.asked_to_import.connect(partial(import_source, controller, self))
        self.tuning = Tuning(controller)
        self.tuning.changed.connect(self._show_tuning_state)
        self.status.tuning_asked.connect(self.show_tuning)

    def _connect_objects(self) -> None:
        self.viewer.boxes_asked.connect(self.show_boxes)
        self.boxes.closed.connect(self._leave_boxes)
        self.boxes.whole_asked.connect(partial(self._show_one, self.viewer))
        for asked in (self.browser.objects_asked, self.classes.objects_asked):
            asked.connect(self.show_crops)
        self.crops.closed.connect(self._show_grid)
        for opened in (self.crops.opened, self.object_plot.opened):
            opened.connect(self.show_boxes)
        self.object_plot.caught.connect(lambda places: self.show_crops(only=places))
        for changed in (self._middle.currentChanged, self.controller.changed):
            changed.connect(self._choose_plot)
        for chosen in (self.boxes.chosen, self.crops.chosen):
            chosen.connect(self.object_side.show_object)
            chosen.connect(self.object_plot.show_object)
        self.object_side.bars.clicked.connect(self._name_object)

    def _choose_plot(self) -> None:
        of_objects = self.shows_boxes or self.shows_crops or self.controller.counts_objects
        self._plots.setCurrentWidget(self.object_plot if of_objects else self.plot)

    def _name_object(self, label: int) -> None:
        (self.boxes.boxing if self.shows_boxes else self.crops).name(label)

    @property
    def camera(self) -> "CameraView":
        if self._camera is None:
            from fsl_desktop.gui.camera.view import CameraView  # OpenCV takes a moment to load

            self._camera = CameraView(self.controller, self.plot)
            self._middle.addWidget(self._camera)
            self._side.addWidget(self._camera.panel)
            self._camera.closed.connect(self._show_grid)
        return self._camera

    @property
    def shows_camera(self) -> bool:
        return self._middle.currentWidget() is self._camera

    def open_camera(self, source: str = "") -> None:
        self._middle.setCurrentWidget(self.camera)
        self._side.setCurrentWidget(self.camera.panel)
        self.controller.select([])
        self.camera.start(source)

    def toggle_camera(self) -> None:
        if self.shows_camera:
            self._show_grid()
        else:
            self.open_camera()

    def _focus_middle(self) -> None:
        page = self._middle.currentWidget()
        (page if page and page is not self.browser else self.grid).setFocus()

    def _close_camera(self) -> None:
        if self._camera:
            self._camera.stop()
        self._side.setCurrentWidget(self.inspector)

    def shut(self) -> None:
        self._close_camera()
        for splitter in self._splitters:
            preferences.remember(splitter.objectName(), splitter.saveState())
        for panel in self.findChildren(Panel):
            panel.close()
        self.status.stop_ticking()
        self.controller.close()

    def add_folder(self, path: Path | None = None) -> None:
        controller = self.controller
        path = path or file_dialogs.folder(self, "Add a folder of images")
        if path and controller.edit(lambda: edits.add_folder(controller.project, path)):
            controller.said.emit(f"“{path.name}” is in the project")
        self.grid.setFocus()

    def step_back(self, undo: bool) -> None:
        session, project = self.controller.session, self.controller.project
        history = project.done if undo else project.undone
        if not history:
            return
        edit = history[-1]
        if self.controller.attempt(session.undo if undo else session.redo):
            self.controller.said.emit(f"{'Undid' if undo else 'Redid'}: {edit.name}")
            images = [*edit.tables.get("decisions", ()), *edit.tables.get("boxes", ())]
            if len(images) == 1 and images[0] in self.grid.images:  # ready for the right answer
                self.controller.select(images)

    def toggle_viewer(self) -> None:
        controller, item = self.controller, self.controller.current
        if self._middle.currentWidget() in (self.viewer, self.boxes):
            self._show_grid()
        elif (
            item
            and controller.counts_objects
            and not controller.session.objects.why_not_boxed(item)
        ):
            self.show_boxes()
        elif item:
            self._show_one(self.viewer)
            if self.inspector.player.is_moved(item):
                self.inspector.player.show_again()

    @property
    def shows_boxes(self) -> bool:
        return self._middle.currentWidget() is self.boxes

    @property
    def shows_crops(self) -> bool:
        return self._middle.currentWidget() is self.crops

    def show_boxes(self, item: int | None = None, edges: Edges | None = None) -> None:
        if item:
            self.controller.select([item])
        if not self.controller.current:
            return self.controller.said.emit("Select an image first")
        self._came_from_crops = self.shows_crops
        self._show_one(self.boxes)
        self._side.setCurrentWidget(self.object_side)
        return self.boxes.canvas.select(edges)

    def show_crops(
        self, label: int | None = None, is_return: bool = False, only: Sequence[ItemBox] = ()
    ) -> None:
        self._close_camera()
        self._middle.setCurrentWidget(self.crops)
        self._side.setCurrentWidget(self.object_side)
        self.crops.setFocus() if is_return else self.crops.start(label, only)

    def _leave_boxes(self) -> None:
        self.show_crops(is_return=True) if self._came_from_crops else self._show_grid()
        if self.grid.position is None:  # keys must not act on what cannot be seen
            self.controller.select([])

    def _show_one(self, page: Viewer | BoxEditor) -> None:
        controller = self.controller
        # Keys must not label what cannot be seen.
        controller.select([controller.current or 0], None, controller.is_single_frame)
        self._close_camera()
        self._middle.setCurrentWidget(page)
        page.start()

    def _explain_headline(self) -> None:
        self.show_summary() if self.controller.counts_objects else self.show_accuracy()

    def _show_grid(self) -> None:
        self._close_camera()
        self._middle.setCurrentWidget(self.browser)
        self.grid.setFocus()

    def refresh(self) -> None:
        self.controller.session.look_again()
        self.crops.arrange() if self.shows_crops else self.browser.refresh()

    def zoom(self, steps: int) -> None:
        canvases = {self.viewer: self.viewer.canvas, self.boxes: self.boxes.canvas}
        shown = (canvas for page, canvas in canvases.items() if page.isVisible())
        (next(shown, None) or self.grid).zoom(steps)

    def next_tab(self, step: int) -> None:
        tabs = self.browser.tabs
        shown = [place for place in range(tabs.count()) if tabs.isTabVisible(place)]
        self._show_grid()
        tabs.setCurrentIndex(shown[(shown.index(tabs.currentIndex()) + step) % len(shown)])

    def show_folders(self) -> None:
        self._open(FoldersPanel, lambda: FoldersPanel(self.controller, self, self.add_folder))

    def show_set_aside(self) -> None:
        self._open(SetAsidePanel, lambda: SetAsidePanel(self.controller, self))

    def show_accuracy(self) -> None:
        self._open(AccuracyPanel, lambda: AccuracyPanel(self.controller, self))

    def show_settings(self) -> None:
        self._open(
            SettingsPanel, lambda: SettingsPanel(self.controller, self, self.show_expert_page)
        )

    def show_expert_page(self) -> None:
        tools = {
            "Arrange the plot again": self.plot.plotting.lay_out_again,
            "Cache…": self.cache_asked.emit,
        }
        self._open(
            ExpertPanel, lambda: ExpertPanel(self.controller, self, self.show_comparison, tools)
        )

    def show_comparison(self) -> None:
        self._open(ComparePanel, lambda: ComparePanel(self.controller, self))

    def show_export(self) -> None:
        self._open_for_images(ExportPanel)

    def export_as(self, name: str) -> None:
        panel = self._open_for_images(ExportPanel)
        panel.within.choose(0)
        panel.start_as(name)

    def show_summary(self) -> None:
        self._open_for_images(SummaryPanel)

    def _open_for_images(self, kind: type[ForImages]) -> ForImages:
        """One that is open already takes up the present view and selection."""
        view = self.browser.query, self.grid.images
        panel = self._open(
            kind, lambda: kind(self.controller, self, ScopeCombo(self.controller, *view))
        )
        assert isinstance(panel, kind)
        panel.within.renew(*view)
        return panel

    def show_tab(self, tab: Tab) -> None:
        self._show_grid()
        self.browser.show_tab(tab)

    def clean(self, folder: Path) -> None:
        """Take its subfolders as labels, and show the suspects once all have been judged."""
        show = partial(self.controller.when_final, partial(self.show_tab, Tab.MISTAKES), True)
        import_source(self.controller, self, folder, then=show)

    def use_keywords(self, folder: Path) -> None:
        import_source(self.controller, self, folder, keywords="")

    def set_clock(self, folder: int) -> None:
        ClockPanel(self.controller, self, folder).show()

    def show_tuning(self) -> None:
        self._open(TuningPanel, lambda: TuningPanel(self.controller, self, self.tuning))

    def _show_tuning_state(self) -> None:
        phase = self.tuning.phase
        texts = {Phase.RUNNING: "Fine-tuning…", Phase.READY: "A fine-tuned model is ready"}
        self.status.show_tuning({**texts, Phase.REFUSED: "Fine-tuning: no win"}.get(phase, ""))

    def show_accept(self) -> None:
        self._open_for_images(AcceptPanel)

    def _open(self, kind: type[Panel], make: Callable[[], Panel]) -> Panel:
        panel = next((each for each in self.findChildren(kind) if each.isVisible()), None) or make()
        panel.show()
        panel.activateWindow()
        return panel


def _splitter(
    name: str, orientation: Qt.Orientation, sizes: dict[QWidget, int], growing: int
) -> QSplitter:
    splitter = QSplitter(orientation, childrenCollapsible=False, handleWidth=1)
    splitter.setObjectName(f"{name} panes")
    for pane in sizes:
        splitter.addWidget(pane)
    splitter.setSizes(list(sizes.values()))
    splitter.setStretchFactor(growing, 1)
    splitter.restoreState(preferences.recall(splitter.objectName(), QByteArray()))
    return splitter
