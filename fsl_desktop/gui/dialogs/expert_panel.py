"""What only experts need: other models and methods, the device, and the model's own view."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Unpack

from PySide6.QtWidgets import QCheckBox, QFormLayout, QInputDialog, QWidget

from fsl_desktop.embedding import devices
from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.engine.tuning.trials import COMPARING
from fsl_desktop.gui import preferences
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import file_dialogs, theme
from fsl_desktop.gui.widgets.panel import Panel
from fsl_desktop.gui.widgets.value_combo import ValueCombo
from fsl_desktop.methods.catalogue import DEFAULT, METHODS
from fsl_desktop.project import model_choice

_MODELS = {
    "dinov2-small": "DINOv2-S, trained by episodes (default)",
    "dinov2-base": "DINOv2-B (a third of the speed)",
    "conv4-omniglot": "Four blocks, for handwriting and symbols",
    "pixels": "Raw pixels (a baseline)",
}
_DETAILS = (308, 448)
_TIMM, _FILE = object(), object()


def use_hardware(controller: ProjectController, hardware: Hardware) -> None:
    preferences.remember("device", hardware.device)
    preferences.remember("model folder", str(hardware.model_folder or ""))
    controller.attempt(lambda: controller.session.use(hardware))


def choose_model_folder(controller: ProjectController, parent: QWidget) -> None:
    if folder := file_dialogs.folder(parent, "Choose the folder that holds the models' files"):
        use_hardware(controller, replace(controller.session.reading.hardware, model_folder=folder))


class ExpertPanel(Panel):
    def __init__(
        self,
        controller: ProjectController,
        parent: QWidget,
        compare: Callable[[], object],
        tools: Mapping[str, Callable[[], object]],
    ) -> None:
        super().__init__(parent, "For experts")
        self._controller = controller
        self.model, self.detail = ValueCombo[object]("Model"), ValueCombo[int | None]("Detail")
        self.device, self.source = ValueCombo[str]("Device"), ValueCombo[object]("Model files")
        self._in_use = theme.label(role="strong", wrap=True)
        self.words = QCheckBox("Find classes by their names, and search by words")
        self.model_view = QCheckBox("Show it as the model sees it, while this page is open")
        self.method, self._limits = ValueCombo[str]("Method"), theme.label(role="muted", wrap=True)
        self.method.offer((each.title, name, None) for name, each in METHODS.items())
        self.compare = theme.button("Compare methods…", compare)
        note = "Another model or detail reads the images again. Your labels stay."
        form = QFormLayout()
        form.addRow("&Model", self.model)
        form.addRow("D&etail", self.detail)
        form.addRow("", theme.label(note, "muted", wrap=True))
        form.addRow("&Words", self.words)
        form.addRow("Met&hod", self.method)
        form.addRow("", self._limits)
        form.addRow("&Device", self.device)
        form.addRow("Model &files", self.source)
        form.addRow("&Preview", self.model_view)
        self.words.clicked.connect(lambda wanted: self._choose(words=wanted))
        self.method.activated.connect(lambda: self._choose(method=self.method.value))
        self.model.activated.connect(self._choose_model)
        self.detail.activated.connect(lambda: self._choose(detail=self.detail.value))
        self.device.activated.connect(self._choose_device)
        self.source.activated.connect(self._choose_source)
        self.model_view.toggled.connect(self._show_model_view)
        self.finished.connect(lambda: self._show_model_view(False))
        controller.edited.connect(self._show)
        controller.changed.connect(self._show_in_use)
        self._show()
        others = (theme.button(text, pressed) for text, pressed in tools.items())
        self.fill(self._in_use, form, theme.row(self.compare, *others, None), width=580)

    def _show_model_view(self, is_shown: bool) -> None:
        self._controller.shows_model_view = is_shown
        self._controller.heat.changed.emit()

    def _show(self) -> None:
        project, hardware = self._controller.project, self._controller.session.reading.hardware
        choice = model_choice.of(project)
        name, detail, tuned = choice.backbone, choice.detail, choice.tuned_weights
        self.words.setChecked(self._controller.has_words)
        method = METHODS.get(choice.method, METHODS[DEFAULT])
        self.method.choose(method.name)
        self._limits.setText(method.limits)
        models = [
            (f"Fine-tuned: {text}" if tuned and key == name else text, key, None)
            for key, text in ({name: name} | _MODELS).items()
        ]
        self.model.offer(
            [*models, ("A timm model…", _TIMM, None), ("Trained weights from a file…", _FILE, None)]
        )
        self.model.choose(name)
        sizes = sorted({*_DETAILS, *([int(detail)] if detail else [])})
        self.detail.offer(
            [("Standard", None, None), *((f"{size} pixels", size, None) for size in sizes)]
        )
        self.detail.choose(int(detail) if detail else None)
        self.device.offer(
            (devices.DEVICES[key], key, None) for key in ("auto", *devices.possible())
        )
        self.device.choose(hardware.device)
        chosen = (
            [(str(hardware.model_folder), hardware.model_folder, None)]
            if hardware.model_folder
            else []
        )
        self.source.offer(
            [
                ("Downloaded once from huggingface.co", None, None),
                *chosen,
                ("From a folder…", _FILE, None),
            ]
        )
        self.source.choose(hardware.model_folder)
        self._disable_the_impossible()
        self._show_in_use()

    def _show_in_use(self) -> None:
        session = self._controller.session
        chosen = session.learning.combination
        uses = {
            chosen.backbone.base.name: True,
            "SigLIP 2": session.reading.tower.vectors is not None,
            "a close look": chosen.backbone.is_close,
            "the classes' names": chosen.has_words,
        }
        device = devices.DEVICES.get(session.reading.state.device)
        parts = ", ".join(name for name in uses if uses[name])
        self._in_use.setText(f"In use: {parts}{f', on the {device}' * bool(device)}.")

    def _disable_the_impossible(self) -> None:
        why_not = partial(model_choice.why_not, self._controller.project)
        self.method.disable(lambda method: why_not(method=method))
        self.detail.disable(lambda size: why_not(detail=size))
        self.model.disable(lambda name: why_not(backbone=str(name)) if name in _MODELS else "")
        theme.disable(self.words, why_not(words=not self.words.isChecked()))
        theme.disable(self.compare, self._controller.why_not(COMPARING))

    def _choose_model(self) -> None:
        choice = self.model.value
        if choice is _FILE:
            choice = file_dialogs.file(
                self, "Choose trained weights", "Weights (*.safetensors);;All files (*)"
            )
        elif choice is _TIMM:
            typed, accepted = QInputDialog.getText(
                self, "A timm model", "Its name at huggingface.co:", text="timm/"
            )
            choice = typed.strip() if accepted else None
        if choice and choice != model_choice.of(self._controller.project).backbone:
            self._choose(backbone=str(choice))
        self._show()

    def _choose(self, **changes: Unpack[model_choice.Changes]) -> None:
        self._controller.edit(partial(model_choice.choose, self._controller.project, **changes))
        self._show()

    def _choose_device(self) -> None:
        use_hardware(
            self._controller,
            replace(self._controller.session.reading.hardware, device=self.device.value),
        )

    def _choose_source(self) -> None:
        if self.source.value is _FILE:
            choose_model_folder(self._controller, self)
        elif self.source.value is None:
            use_hardware(
                self._controller,
                replace(self._controller.session.reading.hardware, model_folder=None),
            )
        self._show()
