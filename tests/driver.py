"""A scripted user: drives the real window through drop, mouse and key events."""

import time

import PySide6
import shiboken6
from PySide6.QtCore import QCoreApplication, QEvent, QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QMenu, QPushButton

from fsl_desktop.engine.browsing.query import Tab
from fsl_desktop.engine.output.results import Results
from fsl_desktop.gui.browser.tabs import TABS
from fsl_desktop.gui.shell import app
from fsl_desktop.gui.shell.commands import COMMANDS
from fsl_desktop.gui.shell.window import MainWindow

PATIENCE = 120  # seconds
_TAKES_FRACTIONS = PySide6.__version_info__ >= (6, 12)
LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


class Driver:
    def __init__(self, launch=None):
        application = QApplication.instance() or QApplication([])
        application.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
        if not application.styleSheet():
            app.set_up(application)
        self.window = MainWindow(COMMANDS, launch or app.Launch())
        self.window.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.window.resize(1280, 720)
        self.window.show()
        self._activate()

    work = property(lambda self: self.window.work)
    controller = property(lambda self: self.work.controller)
    project = property(lambda self: self.controller.project)

    def quit(self):
        if shiboken6.isValid(self.window):
            self.window.close()

    def _activate(self):
        if not self.window.isActiveWindow():
            self.window.activateWindow()
            self.wait(self.window.isActiveWindow)

    def wait(self, condition, seconds=None):
        deadline = time.monotonic() + (seconds or PATIENCE)
        while True:
            QApplication.processEvents()
            QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            if condition():
                return
            assert time.monotonic() < deadline, "the window never got there"
            time.sleep(0.003)

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() > end)

    def settle(self):
        for _ in range(2):
            self.pause(0.05)
            self.wait(
                lambda: (
                    self.controller.session.idle
                    and not self.controller.background.busy()
                    and not self.work.browser.busy
                    and self.work.guide.is_current
                )
            )

    def open_all(self, folder):
        """A new folder would open on its groups."""
        self.drop(self.window, folder)
        self.settle()
        self.view(Tab.ALL)

    @property
    def advice(self):
        return self.work.guide.message.text()

    def take(self, offer):
        self.wait(lambda: self.offered(offer))
        self.click(self.button(offer))
        self.settle()

    def teach(self, photos, examples):
        self.drop(self.window, photos)
        self.drop(self.work.classes.new_class, examples)
        self.settle()
        return self

    def press(self, keys):
        if not QApplication.activePopupWidget():
            self._activate()
        chord = QKeySequence(keys)[0]
        QTest.keyClick(self._focus(), chord.key(), chord.keyboardModifiers())
        QApplication.processEvents()

    def type(self, text):
        for letter in text:
            QTest.keyClicks(self._focus(), letter)

    def _focus(self):
        holder = QApplication.activePopupWidget() or self.window
        return holder.focusWidget() or holder

    def click(self, widget, point=None, modifiers=PLAIN):
        QTest.mouseClick(widget, LEFT, modifiers, point or widget.rect().center())
        QApplication.processEvents()

    def move(self, widget, point):
        QTest.mouseMove(widget.window().windowHandle(), widget.mapTo(widget.window(), point))
        self.pause(0.03)

    def drag(self, widget, points):
        self.move(widget, points[0])
        handle = widget.window().windowHandle()
        QTest.mousePress(handle, LEFT, PLAIN, widget.mapTo(widget.window(), points[0]))
        for point in points[1:]:
            self.move(widget, point)
        QTest.mouseRelease(handle, LEFT, PLAIN, widget.mapTo(widget.window(), points[-1]))

    def drop(self, widget, *paths):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        self.drop_data(widget, data)

    def drop_data(self, widget, data):
        actions, middle = (
            Qt.DropAction.CopyAction | Qt.DropAction.MoveAction,
            widget.rect().center(),
        )
        shift = Qt.KeyboardModifier.ShiftModifier  # which asks for a move
        for event in (
            QDragEnterEvent(
                QPointF(middle) if _TAKES_FRACTIONS else middle, actions, data, LEFT, shift
            ),
            QDropEvent(QPointF(middle), actions, data, LEFT, shift),
        ):
            QApplication.sendEvent(widget, event)
            assert event.isAccepted()
            assert event.dropAction() == Qt.DropAction.CopyAction
        QApplication.processEvents()

    def answer_dialog(self, path):
        def answer():
            if not isinstance(dialog := QApplication.activeModalWidget(), QFileDialog):
                QTimer.singleShot(10, answer)
                return
            dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
            dialog.accept()

        QTimer.singleShot(10, answer)

    def button(self, text):
        return next(
            b for b in self.window.findChildren(QPushButton) if b.text() == text and b.isVisible()
        )

    def offered(self, text):
        return any(
            b.text() == text and b.isVisible() for b in self.window.findChildren(QPushButton)
        )

    def panel(self, kind):
        return next(each for each in self.window.findChildren(kind) if each.isVisible())

    def card(self, name):
        return self.work.classes.cards[self.project.class_named(name)]

    def card_menu(self, name, *entries, example=None):
        self.card(name).menu_asked.emit(QPoint(50, 50), example)
        top = menu = self.panel(QMenu)
        for entry in entries:
            [action] = [each for each in menu.actions() if each.text() == entry]
            menu = next((m for m in menu.findChildren(QMenu) if m.title() == entry), None)
        top.hide()
        action.trigger()
        top.close()

    def name_the_new_class(self, name):
        self.wait(lambda: isinstance(self._focus(), QLineEdit) and self.window.isActiveWindow())
        self.type(name)
        self.press("Return")

    def choose(self, chooser, text):
        self.wait(lambda: chooser.findText(text) >= 0)
        chooser.setCurrentIndex(chooser.findText(text))
        chooser.activated.emit(chooser.currentIndex())
        self.settle()

    def view(self, view):
        tabs = self.work.browser.tabs
        self.click(tabs, tabs.tabRect(TABS.index(view)).center())
        self.settle()

    def shown(self):
        return [self.project.file_of(image).path for image in self.work.grid.images]

    def select(self, *names):
        grid = self.work.grid
        for name in names:
            position = self.shown().index(name)
            grid.verticalScrollBar().setValue(int(grid.shape.rect(position).top()))
            control = Qt.KeyboardModifier.ControlModifier if len(names) > 1 else PLAIN
            self.click(grid.viewport(), grid.rect_of(position).center().toPoint(), control)

    def labels(self):
        return {row.file_name: row.label for row in Results(self.controller.session).rows()}
