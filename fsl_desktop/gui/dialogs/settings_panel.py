"""The three choices that are a user's: best or faster answers, strictness, and several labels."""

from collections.abc import Callable
from functools import partial
from typing import Unpack

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QFormLayout, QWidget

from fsl_desktop.embedding.backbones import AUTO, CLOSE, FULL, QUICK
from fsl_desktop.gui import preferences
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import theme
from fsl_desktop.gui.widgets.panel import Panel
from fsl_desktop.gui.widgets.value_combo import ValueCombo
from fsl_desktop.project import model_choice, settings
from fsl_desktop.project.records import Status
from fsl_desktop.support.formatting import byte_size

_LOOKS = {
    AUTO: "Automatic: the most accurate",
    FULL: "Faster: one model, at about three times the speed",
}
_FIXED_LOOKS = {QUICK: "Quick: the fastest, and the least accurate", CLOSE: "Always a close look"}
_STEPS = 20  # of the strictness


def download_tower(controller: ProjectController) -> None:
    reading = controller.session.reading
    preferences.remember(preferences.AGREED_DOWNLOAD, size := reading.tower.download_size)
    controller.attempt(lambda: reading.allow_download(size))
    controller.changed.emit()


class SettingsPanel(Panel):
    def __init__(
        self, controller: ProjectController, parent: QWidget, for_experts: Callable[[], object]
    ) -> None:
        super().__init__(parent, "Settings")
        self._controller = controller
        self.look = ValueCombo[str]("Answers")
        self.download = theme.button("", partial(download_tower, controller))
        self.strictness = theme.slider("Strictness", _STEPS)
        self.strictness.setTracking(False)
        self._unsure = theme.label(role="muted")
        self.several = QCheckBox("An image may have several")
        self._form = form = QFormLayout()
        form.setVerticalSpacing(8)
        form.addRow("&Answers", self.look)
        form.addRow("", self.download)
        form.addRow("&Strictness", self.strictness)
        form.addRow("", self._unsure)
        form.addRow("La&bels", self.several)
        self.look.activated.connect(lambda: self._choose(look=self.look.value))
        self.several.clicked.connect(lambda wanted: self._choose(several_labels=wanted))
        self.strictness.valueChanged.connect(self._choose_strictness)
        controller.edited.connect(self._show)
        controller.changed.connect(self._show_state)
        self._show()
        self.fill(form, buttons=[theme.button("For experts…", for_experts)])

    def _show(self) -> None:
        project = self._controller.project
        choice, why_not = model_choice.of(project), partial(model_choice.why_not, project)
        # A command or an earlier release may have chosen one of the others.
        looks = _LOOKS | {key: text for key, text in _FIXED_LOOKS.items() if key == choice.look}
        self.look.offer((text, key, None) for key, text in looks.items())
        self.look.choose(choice.look)
        self.look.disable(lambda look: why_not(look=look))
        one_way = "This model has one way to answer. Choose DINOv2 under “For experts”."
        theme.disable(self.look, "" if choice.has_looks else one_way)
        self.several.setChecked(bool(choice.several_labels))
        theme.disable(self.several, why_not(several_labels=not choice.several_labels))
        with QSignalBlocker(self.strictness):
            self.strictness.setValue(round(_STEPS * settings.strictness(project)))
        self._show_state()

    def _show_state(self) -> None:
        session, table = self._controller.session, self._controller.table
        size = session.reading.tower.download_size * session.learning.combination.is_automatic
        self.download.setText(f"Download the second model ({byte_size(size)})")
        self._form.setRowVisible(self.download, bool(size))
        count = int((table.listed & table.has(Status.UNKNOWN)).sum())
        self._unsure.setText(f"Stricter leaves more images unsure ({count:,} now).")

    def _choose_strictness(self, step: int) -> None:
        self._controller.edit(lambda: settings.choose_strictness(step / _STEPS))

    def _choose(self, **changes: Unpack[model_choice.Changes]) -> None:
        self._controller.edit(partial(model_choice.choose, self._controller.project, **changes))
        self._show()
