"""Each class's estimated accuracy, and the spot checks that the project keeps."""

import time

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTreeWidgetItem, QWidget

from fsl_desktop.engine.learning.spot_checker import statement
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import theme
from fsl_desktop.gui.widgets.panel import Panel, table
from fsl_desktop.review.accuracy import LEAST_GROUPS

_METHOD = (
    "Each example is left out in turn, and is right if the others give it exactly its labels. Only "
    "examples that you picked count, since corrections are harder than most. Near copies count as "
    f"one. A class needs {LEAST_GROUPS}. For a figure to defend, accept with a spot check."
)


class AccuracyPanel(Panel):
    def __init__(self, controller: ProjectController, parent: QWidget) -> None:
        super().__init__(parent, "Accuracy")
        self._controller = controller
        self.classes = table("Class", "Examples right", "Taken for")
        self.classes.setColumnWidth(0, 190)
        self.classes.setColumnWidth(1, 150)
        self.checks = theme.label(wrap=True)
        self.checks.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._shown: object = None
        controller.changed.connect(self._show)
        self.fill(self.classes, theme.label(_METHOD, "muted", wrap=True), self.checks, width=620)
        self._show()

    def _show(self) -> None:
        controller, classes = self._controller, self._controller.project.classes
        if self._shown == (state := (controller.estimates, controller.session.versions.edits)):
            return
        self._shown = state
        self.classes.clear()
        for label in controller.classes:
            cells = [classes[label].name, "Too few to tell", ""]
            if estimate := controller.estimates.get(label):
                cells[1] = f"{estimate.right} of {estimate.tested} ({estimate.share:.0%})"
                others = [
                    (classes[k].name, times) for k, times in estimate.confused_with if k in classes
                ]
                cells[2] = ", ".join(f"{name} ({times})" for name, times in others)
            QTreeWidgetItem(self.classes, cells).setIcon(0, theme.swatch(classes[label].colour))
        lines = [
            f"Spot check of {time.strftime('%Y-%m-%d %H:%M', time.localtime(check.time))}, "
            f"{check.scope or 'all classes'} at {check.threshold:.0%} or more: {statement(check)}"
            for check in controller.spot_checker.checks.values()
            if check.has_result
        ]
        self.checks.setText("\n\n".join(lines[::-1][:8]))
        self.checks.setVisible(bool(lines))
