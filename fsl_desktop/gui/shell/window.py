"""The main window: opening and closing projects.

The workspace and the libraries behind it are imported after the window is on screen.
"""

import importlib
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QPoint, QSize, Qt, QTimer
from PySide6.QtGui import (
    QCloseEvent,
    QDragEnterEvent,
    QDropEvent,
)
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QWidget

from fsl_desktop.errors import FslError, cause
from fsl_desktop.gui import preferences
from fsl_desktop.gui.dialogs.manual_panel import ManualPanel
from fsl_desktop.gui.shell import help
from fsl_desktop.gui.shell.actions import CommandSet, Scope
from fsl_desktop.gui.shell.image_menu import image_menu
from fsl_desktop.gui.shell.notice_bar import NoticeBar
from fsl_desktop.gui.shell.welcome import Welcome
from fsl_desktop.gui.widgets import file_dialogs, theme
from fsl_desktop.gui.widgets.futures import when_done
from fsl_desktop.gui.widgets.text_fields import ShortcutsOverText
from fsl_desktop.support.notices import Notices

if TYPE_CHECKING:
    from fsl_desktop.embedding.encoder import Hardware
    from fsl_desktop.gui.shell.workspace import Workspace
    from fsl_desktop.project.project import Project


@dataclass(frozen=True)
class Launch:
    """What the command line asked for, over what the window remembers."""

    device: str | None = None
    model_folder: Path | None = None
    prepare: Callable[["Project"], None] | None = None  # applied to the first project opened


class MainWindow(QMainWindow):
    """Shows the first screen, or the `Workspace` of one open project. For the GUI thread.

    It opens, saves and closes projects, takes drops, and shows what went wrong. All that is done
    to an open project belongs to its workspace.
    """

    def __init__(self, commands: CommandSet["MainWindow"], launch: Launch) -> None:
        super().__init__()
        self._declared = commands
        self._launch = launch
        self.workspace: Workspace | None = None
        self._prepare = self._launch.prepare
        self.notices = Notices()
        self.notice_bar = NoticeBar(self.notices)
        choices: dict[str, Callable[[], object]] = {
            "Open a folder": self.choose_folder,
            "Use camera": self.use_camera,
            "Try a sample": self.open_sample,
            "Open a project": self.choose_project,
        }
        self.welcome = Welcome(choices, self.open_path)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        middle = QWidget()
        layout = theme.column(self.notice_bar, self._pages, spacing=0)
        layout.setStretch(1, 1)
        middle.setLayout(layout)
        self.setCentralWidget(middle)
        self.commands = {name: each.action(self) for name, each in commands.by_name.items()}
        self._tools = commands.add_tool_bar(self, self.commands)
        commands.add_menus(self, self.commands)
        ShortcutsOverText(self, [key for each in self.actions() for key in each.shortcuts()])
        self._helper = ThreadPoolExecutor(1, "fsl-start")
        self.setAcceptDrops(True)
        self.resize(QSize(1440, 900).boundedTo(self.screen().availableSize() - QSize(4, 32)))
        self.restoreGeometry(preferences.recall("geometry", QByteArray()))
        self._show_state()
        QTimer.singleShot(100, self, self._preload)

    @property
    def work(self) -> "Workspace":
        assert self.workspace
        return self.workspace

    def _preload(self) -> None:
        if self.isVisible():
            self._helper.submit(importlib.import_module, "fsl_desktop.engine.browsing.plotting")

    def show_shortcuts(self) -> None:
        help.shortcuts(self, self._declared, self.commands).show()

    def show_manual(self) -> None:
        ManualPanel(self).show()

    def show_cache(self) -> None:
        from fsl_desktop.gui.dialogs.cache_panel import CachePanel

        CachePanel(self, self._helper).show()

    def show_checkup(self) -> None:
        from fsl_desktop.gui.dialogs.checkup_panel import CheckupPanel

        CheckupPanel(self, self._hardware()).show()

    def _hardware(self) -> "Hardware":
        from fsl_desktop.embedding.encoder import Hardware

        folder = self._launch.model_folder or preferences.recall("model folder", "")
        return Hardware(
            self._launch.device or preferences.recall("device", "auto"),
            Path(folder) if folder else None,
            asks_over=preferences.recall(preferences.AGREED_DOWNLOAD, 0),
        )

    def show_about(self) -> None:
        help.about(self).show()

    def report(self, message: str, unexpected: BaseException | None = None) -> None:
        self.notices.error(message, unexpected)
        self.notice_bar.refresh()

    def _attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except FslError as error:
            self.report(str(error))
        except OSError as error:
            self.report(f"{error.filename or 'A file'}: {cause(error)}.")

    def choose_folder(self) -> None:
        if path := file_dialogs.folder(self, "Open a folder of images"):
            self.open_path(path)

    def choose_project(self) -> None:
        if path := file_dialogs.file(self, "Open a project", file_dialogs.PROJECTS):
            self.open_path(path)

    def open_path(self, path: Path) -> None:
        """A project, or a folder."""
        from fsl_desktop.gui.shell import project_locator
        from fsl_desktop.project.project import Project

        known = preferences.folder_projects().get(path.resolve(), path)
        if not (self.workspace and self.workspace.controller.project.is_at(known)):
            opener = project_locator.for_folder if path.is_dir() else Project.open
            self._attempt(lambda: self._start(opener(path)))
        elif path.is_dir():
            self.workspace.add_folder(path)

    def new_project(self) -> None:
        from fsl_desktop.gui.shell import project_locator

        self._attempt(lambda: self._start(project_locator.blank("Untitled")))

    def start_from_this(self) -> None:
        """A new project with the open one's classes and examples."""
        from fsl_desktop.gui.shell import project_locator

        if path := self.work.controller.project.path:
            self.close_project()  # which saves the last examples' copies
            self._attempt(lambda: self._start(project_locator.blank(path.stem)))
            self.import_labels(path)

    def choose_labels(self) -> None:
        if path := file_dialogs.file(self, "Import labels", file_dialogs.LABELS):
            self.import_labels(path)

    def choose_class_folders(self) -> None:
        if path := file_dialogs.folder(
            self, "Choose the folder that holds a folder for each class"
        ):
            self.import_labels(path)

    def choose_keywords(self) -> None:
        if path := file_dialogs.folder(self, "Choose the folder of pictures that have keywords"):
            if self.workspace is None:
                self.open_path(path)
            if self.workspace:
                self.workspace.use_keywords(path)

    def choose_boxes(self) -> None:
        if path := file_dialogs.file(self, "Import boxes", file_dialogs.BOXES):
            is_one_of_many = path.suffix.lower() in (".txt", ".xml")
            self.import_labels(path.parent if is_one_of_many else path, has_boxes=True)

    def import_labels(self, source: Path, has_boxes: bool = False) -> None:
        """Into the open project, or else into a new one."""
        from fsl_desktop.gui.dialogs import imports
        from fsl_desktop.gui.shell import project_locator

        if self.workspace is None:
            self._attempt(lambda: self._start(project_locator.blank(source.stem)))
        if self.workspace:
            bring = imports.import_boxes if has_boxes else imports.import_source
            bring(self.workspace.controller, self.workspace, source)

    def use_camera(self, source: str = "") -> None:
        """In the open project, or else in a new one with two classes to record."""
        from fsl_desktop.gui.shell import project_locator
        from fsl_desktop.project import edits

        def start() -> None:
            if self.workspace is None:
                project = project_locator.blank("Camera")
                project.write(edits.add_examples(project, {"Class 1": [], "Class 2": []}).tables)
                self._start(project)
            self.work.open_camera(source)

        self._attempt(start)

    def open_sample(self) -> None:
        from fsl_desktop.project.sample import sample_project

        def show(drawing: Future[Path]) -> None:
            self.welcome.setEnabled(True)
            self.unsetCursor()
            self._attempt(lambda: self.open_path(drawing.result()))

        self.welcome.setEnabled(False)
        self.setCursor(Qt.CursorShape.BusyCursor)
        when_done(self._helper.submit(sample_project), self, show)

    def _start(self, project: "Project") -> None:
        from fsl_desktop.engine.session import Mode, Session
        from fsl_desktop.gui.shell.workspace import Workspace

        prepare, self._prepare = self._prepare, None
        self.notice_bar.dismiss()
        if prepare:
            self._attempt(lambda: prepare(project))
        with ExitStack() as on_failure:
            session = on_failure.enter_context(
                Session(project, self._hardware(), Mode.WINDOW, notices=self.notices)
            )
            work = Workspace(session)
            on_failure.pop_all()
        self.close_project()
        self.workspace = work
        self._pages.setCurrentIndex(self._pages.addWidget(work))
        self.statusBar().addWidget(work.status, 1)
        self._headline = self._tools.addWidget(work.guide.headline)
        keys = [
            self.commands[name]
            for name, command in self._declared.by_name.items()
            if command.scope is Scope.IMAGES
        ]
        work.grid.addActions(keys)
        work.viewer.addActions(keys)
        work.grid.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        work.grid.customContextMenuRequested.connect(self._show_image_menu)
        work.controller.noticed.connect(self.notice_bar.refresh)
        work.controller.edited.connect(self._show_state)
        work.controller.changed.connect(self._enable_commands)
        work.cache_asked.connect(self.show_cache)
        if project.path:
            preferences.note_project(project.path)
        self._show_state()
        work.grid.setFocus()

    def _show_image_menu(self, where: QPoint) -> None:
        if len(self.work.controller.selection):
            menu = image_menu(self.work, [self.commands[e] for e in self._declared.image_menu])
            menu.popup(self.work.grid.viewport().mapToGlobal(where))

    def choose_new_place(self) -> None:
        path = self.work.controller.project.path
        if chosen := file_dialogs.new_file(
            self, "Save the project as", path.name if path else "", {file_dialogs.PROJECTS: "fsl"}
        ):
            self.save_as(chosen[0])

    def save_as(self, path: Path) -> None:
        """A project that the program placed is moved. One that the user placed stays too."""
        from fsl_desktop.gui.shell import project_locator

        project = self.work.controller.project
        old = project.path
        moves = bool(old and old.is_relative_to(project_locator.own_folder()))
        self._attempt(lambda: project.move_to(path) if moves else project.save_as(path))
        if project.path and project.path != old:
            preferences.note_project(project.path, instead_of=old if moves else None)
            for folder in project.shown_folders().values():
                preferences.note_folder(Path(folder.path), project.path)
            self.work.controller.said.emit(f"Saved as {project.path}")
        self._show_state()

    def close_project(self) -> None:
        work, self.workspace = self.workspace, None
        if work:
            self.statusBar().removeWidget(work.status)
            self._tools.removeAction(self._headline)
            self._headline.deleteLater()
            self._pages.removeWidget(work)
            work.shut()
            work.status.deleteLater()
            work.deleteLater()
            self.notice_bar.refresh()
        self._show_state()

    def _show_state(self) -> None:
        project = self.workspace.controller.project if self.workspace else None
        for name, command in self._declared.by_name.items():
            if not command.why_not:
                self.commands[name].setEnabled(project is not None or command.scope is Scope.ALWAYS)
            self.commands[name].setVisible(
                not command.applies or bool(project and command.applies(self))
            )
        for name, history in (
            ("undo", project and project.done),
            ("redo", project and project.undone),
        ):
            self.commands[name].setEnabled(bool(history))
            self.commands[name].setText(
                f"{self._declared.by_name[name].text} {history[-1].name if history else ''}"
            )
        self._enable_commands()
        self.setWindowTitle(
            f"{project.path.stem} – fsl-desktop" if project and project.path else "fsl-desktop"
        )
        self._tools.setVisible(project is not None)
        self.statusBar().setVisible(project is not None)
        if project is None:
            self.welcome.refresh()

    def _enable_commands(self) -> None:
        for name, command in self._declared.by_name.items():
            if command.why_not:
                work, action = self.workspace, self.commands[name]
                reason = command.why_not(work.controller) if work else "Open a folder first."
                action.setEnabled(not reason)
                action.setToolTip(theme.tip(reason) or command.tip(action))

    def _openable(self, event: QDropEvent) -> list[Path]:
        return [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if self._openable(event):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        from fsl_desktop.media.find import is_image, is_video

        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        for path in self._openable(event):
            if path.is_dir() and self.workspace:
                self.workspace.add_folder(path)
            elif path.is_dir() or path.suffix.lower() == ".fsl":
                self.open_path(path)
            elif not (is_image(path.name) or is_video(path.name)):
                self.import_labels(path)
            else:
                target = (
                    "a class on the left, as examples"
                    if self.workspace
                    else "a class, once a folder is open"
                )
                self.report(f"Drop a folder here to label it. Single images go on {target}.")
                return

    def closeEvent(self, event: QCloseEvent) -> None:
        preferences.remember("geometry", self.saveGeometry())
        self.close_project()
        self._helper.shutdown(cancel_futures=True)
