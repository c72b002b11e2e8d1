"""Choosing between the best answers and faster ones, the strictness, and what experts need."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Unpack

from PySide6.QtWidgets import QCheckBox, QFormLayout, QInputDialog, QWidget

from fsl_desktop.embedding import devices
from fsl_desktop.embedding.backbones import AUTO, CLOSE, FULL, QUICK
from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.engine.tuning.trials import COMPARING
from fsl_desktop.gui import preferences
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import file_dialogs, theme
from fsl_desktop.gui.widgets.panel import Collapsible, Panel
from fsl_desktop.gui.widgets.value_combo import ValueCombo
from fsl_desktop.methods.catalogue import DEFAULT, METHODS
from fsl_desktop.project import model_choice, settings
from fsl_desktop.project.records import Status
from fsl_desktop.support.formatting import byte_size

_MODELS = {
    "dinov2-small": "DINOv2-S, trained by episodes (default)",
    "dinov2-base": "DINOv2-B (a third of the speed)",
    "conv4-omniglot": "Four blocks, for handwriting and symbols",
    "pixels": "Raw pixels (a baseline)",
}
_LOOKS = {
    AUTO: "Automatic: the most accurate",
    FULL: "Faster: one model, at about three times the speed",
}
_FIXED_LOOKS = {QUICK: "Quick: the fastest, and the least accurate", CLOSE: "Always a close look"}
_DETAILS = (308, 448)
_TIMM, _FILE = object(), object()


def use_hardware(controller: ProjectController, hardware: Hardware) -> None:
    preferences.remember("device", hardware.device)
    preferences.remember("model folder", str(hardware.model_folder or ""))
    controller.attempt(lambda: controller.session.reading.use(hardware))


def download_tower(controller: ProjectController) -> None:
    reading = controller.session.reading
    preferences.remember(preferences.AGREED_DOWNLOAD, size := reading.tower.download_size)
    controller.attempt(lambda: reading.allow_download(size))
    controller.changed.emit()


def choose_model_folder(controller: ProjectController, parent: QWidget) -> None:
    if folder := file_dialogs.folder(parent, "Choose the folder that holds model.safetensors"):
        use_hardware(controller, replace(controller.session.reading.hardware, model_folder=folder))


class ModelPanel(Panel):
    def __init__(
        self, controller: ProjectController, parent: QWidget, compare: Callable[[], object]
    ) -> None:
        super().__init__(parent, "Model")
        self._controller = controller
        self.model, self.detail = ValueCombo[object]("Model"), ValueCombo[int | None]("Detail")
        self.device, self.source = ValueCombo[str]("Device"), ValueCombo[object]("Model files")
        self.look, self._in_use = ValueCombo[str]("Answers"), theme.label(role="muted", wrap=True)
        self.download = theme.button("", partial(download_tower, controller))
        self.words = QCheckBox("Find classes by their names, and search by words")
        self.words.clicked.connect(lambda wanted: self._choose(words=wanted))
        self.strictness = theme.slider("Strictness", 20)
        self.strictness.setTracking(False)
        self._unknown = theme.label(role="muted")
        self.several = QCheckBox("An image may have several")
        self.several.clicked.connect(lambda wanted: self._choose(several_labels=wanted))
        form = QFormLayout()
        form.setVerticalSpacing(8)
        form.addRow("&Answers", self.look)
        form.addRow("", theme.row(self._in_use, self.download))
        form.addRow("&Strictness", self.strictness)
        form.addRow("", self._unknown)
        form.addRow("La&bels", self.several)

        self.method, self._limits = ValueCombo[str]("Method"), theme.label(role="muted", wrap=True)
        self.method.offer((each.title, name, None) for name, each in METHODS.items())
        self.compare = theme.button("Compare methods…", compare)
        note = "Another detail or model reads the images again. Your labels stay."
        advanced = QFormLayout()
        advanced.addRow("&Words", self.words)
        advanced.addRow("D&etail", self.detail)
        advanced.addRow("&Model", self.model)
        advanced.addRow("", theme.label(note, "muted", wrap=True))
        advanced.addRow("&Device", self.device)
        advanced.addRow("Model &files", self.source)
        advanced.addRow("Met&hod", self.method)
        advanced.addRow("", self._limits)
        advanced.addRow("", theme.row(self.compare, None))
        self.advanced = Collapsible("Advanced", advanced)

        self.method.activated.connect(lambda: self._choose(method=self.method.value))
        self.model.activated.connect(self._choose_model)
        self.look.activated.connect(lambda: self._choose(look=self.look.value))
        self.detail.activated.connect(lambda: self._choose(detail=self.detail.value))
        self.device.activated.connect(self._choose_device)
        self.source.activated.connect(self._choose_source)
        self.strictness.valueChanged.connect(self._choose_strictness)
        controller.edited.connect(self._show)
        controller.changed.connect(self._count_unknown)
        controller.changed.connect(self._show_in_use)
        self._show()
        self.fill(form, self.advanced)

    def _show(self) -> None:
        project, hardware = self._controller.project, self._controller.session.reading.hardware
        choice = model_choice.of(project)
        name, detail, tuned = choice.backbone, choice.detail, choice.tuned_weights
        # A command or an earlier release may have chosen one of the others.
        looks = _LOOKS | {key: text for key, text in _FIXED_LOOKS.items() if key == choice.look}
        self.look.offer((text, key, None) for key, text in looks.items())
        self.look.choose(choice.look)
        self.words.setChecked(self._controller.has_words)
        self.several.setChecked(bool(choice.several_labels))
        self.look.setEnabled(choice.has_looks)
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
        self.strictness.blockSignals(True)
        self.strictness.setValue(round(20 * settings.strictness(project)))
        self.strictness.blockSignals(False)
        self._count_unknown()
        self._show_in_use()

    def _show_in_use(self) -> None:
        session = self._controller.session
        chosen, size = session.learning.combination, session.reading.tower.download_size
        uses = {
            chosen.backbone.base.name: True,
            "SigLIP 2": session.reading.tower.vectors is not None,
            "a close look": chosen.backbone.is_close,
            "the classes' names": chosen.has_words,
        }
        self._in_use.setText(f"In use: {', '.join(name for name in uses if uses[name])}.")
        self.download.setText(f"Download the second model ({byte_size(size)})")
        self.download.setVisible(bool(size) and chosen.is_automatic)

    def _disable_the_impossible(self) -> None:
        why_not = partial(model_choice.why_not, self._controller.project)
        self.look.disable(lambda look: why_not(look=look))
        self.method.disable(lambda method: why_not(method=method))
        self.detail.disable(lambda size: why_not(detail=size))
        self.model.disable(lambda name: why_not(backbone=str(name)) if name in _MODELS else "")
        theme.disable(self.words, why_not(words=not self.words.isChecked()))
        theme.disable(self.several, why_not(several_labels=not self.several.isChecked()))
        theme.disable(self.compare, self._controller.why_not(COMPARING))

    def _count_unknown(self) -> None:
        table = self._controller.table
        count = int((table.listed & table.has(Status.UNKNOWN)).sum())
        self._unknown.setText(f"Stricter calls more images unknown. Now: {count:,}.")

    def _choose_strictness(self, step: int) -> None:
        self._controller.edit(lambda: settings.choose_strictness(step / 20))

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
