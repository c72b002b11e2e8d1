"""The Fine-tune panel."""

from PySide6.QtWidgets import QCheckBox, QGridLayout, QProgressBar, QSpinBox, QWidget

from fsl_desktop.gui.dialogs.curves import Curves
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.state.tuning import Phase, Tuning
from fsl_desktop.gui.widgets import theme
from fsl_desktop.gui.widgets.panel import Collapsible, Panel
from fsl_desktop.gui.widgets.value_combo import ValueCombo
from fsl_desktop.project import model_choice
from fsl_desktop.training.finetune.plan import FOLDS, Goal, Point, TuningRecipe
from fsl_desktop.training.holdout import LEAST_GAIN

_PITCH = (
    "If the model cannot see what sets your classes apart, a few minutes of training on your "
    f"examples can teach it. It can also do harm, so up to {FOLDS} trials first test it on "
    f"examples that it did not train on. It must gain {LEAST_GAIN:g} points, and more than the "
    "usual swing of chance."
)
_RATES = (2e-5, 5e-5, 1e-4, 2e-4, 5e-4, 1e-3)


class TuningPanel(Panel):
    def __init__(self, controller: ProjectController, parent: QWidget, tuning: Tuning) -> None:
        super().__init__(parent, "Fine-tune")
        self._controller, self._tuning = controller, tuning
        self.loss, self.recall = Curves("Loss", dots=False), Curves("Held-out recall", dots=True)
        self._drawn: tuple[list[Point] | None, int] = (None, 0)
        self._charts = QWidget()
        self._charts.setLayout(
            theme.row(
                theme.column(theme.label("Loss, by episode", "muted"), self.loss, spacing=2),
                theme.column(theme.label("Held-out recall, %", "muted"), self.recall, spacing=2),
                spacing=12,
            )
        )
        self._charts.setFixedHeight(170)
        self.verdict = theme.label(role="strong", wrap=True)
        self.status, self.bar = theme.label(wrap=True), QProgressBar(textVisible=False)
        self.options = Collapsible("Settings", self._settings_form())
        self.start = theme.button("Fine-tune", lambda: tuning.start(self._recipe()), "primary")
        self.overrule = theme.button(
            "Train anyway", lambda: tuning.start(self._recipe(), Goal.OVERRULE)
        )
        self.cancel = theme.button("Cancel", tuning.cancel)
        self.adopt = theme.button("Use the new model", tuning.adopt, "primary")
        self.revert = theme.button("Revert to the untuned model", tuning.revert)
        tuning.changed.connect(self._show)
        controller.edited.connect(self._show)
        self.fill(
            theme.label(_PITCH, "muted", wrap=True),
            *(self.options, self._charts, self.verdict, self.status, self.bar),
            buttons=(self.revert, self.overrule, self.cancel, self.start, self.adopt),
            width=640,
        )
        self._show()
        self.start.setDefault(True)
        self.start.setFocus()

    def _settings_form(self) -> QGridLayout:
        recipe, grid = self._tuning.recipe, QGridLayout()
        self.numbers: dict[str, QSpinBox] = {}
        self.rate = ValueCombo[float]("The size of each step of training")
        self.rate.offer((f"{rate:.5f}".rstrip("0"), rate, None) for rate in _RATES)
        self.rate.choose(recipe.rate)
        for name, least, most, tip in (
            ("ways", 2, 50, "Classes in an episode"),
            ("shots", 0, 50, "Examples of each class in an episode"),
            ("queries", 0, 50, "Images of each class that an episode must label"),
            ("episodes", 1, 5000, "Steps of training on all the labels; a trial takes two thirds"),
        ):
            box = self.numbers[name] = QSpinBox(minimum=least, maximum=most)
            box.setToolTip(tip)
            box.setSpecialValueText("" if least else "Automatic")
            box.setValue(getattr(recipe, name) or 0)
        fields: dict[str, QWidget] = {**self.numbers, "rate": self.rate}
        for place, (name, field) in enumerate(fields.items()):
            label = theme.label(f"&{name.title()}")
            label.setBuddy(field)
            grid.addWidget(label, place // 3, place % 3 * 2)
            grid.addWidget(field, place // 3, place % 3 * 2 + 1)
            grid.setColumnStretch(place % 3 * 2 + 1, 1)
        self.flips = QCheckBox("&Mirror images too")
        self.flips.setToolTip("Only where left and right say nothing of the class")
        self.flips.setChecked(recipe.flips)
        grid.addWidget(self.flips, 1, 4, 1, 2)
        return grid

    def _recipe(self) -> TuningRecipe:
        ways, shots, queries, episodes = (box.value() for box in self.numbers.values())
        return TuningRecipe(
            episodes, ways, shots or None, queries or None, self.rate.value, self.flips.isChecked()
        )

    def _show(self) -> None:
        tuning, phase = self._tuning, self._tuning.phase
        is_free = phase in (Phase.IDLE, Phase.REFUSED)
        is_tuned = bool(model_choice.of(self._controller.project).tuned_weights)
        in_use = "This project uses a fine-tuned model. A new run starts from the untuned one."
        self.verdict.setText(str(tuning.verdict or ""))
        self.status.setText(in_use if is_free and is_tuned else tuning.status)
        self.bar.setRange(0, tuning.episodes if tuning.points else 0)
        self.bar.setValue(tuning.points[-1].episode if tuning.points else 0)
        self.cancel.setText("Discard" if phase is Phase.READY else "Cancel")
        self.options.setEnabled(is_free)
        for part, shown in (
            (self._charts, bool(tuning.points)),
            (self.verdict, bool(tuning.verdict)),
            (self.status, bool(self.status.text())),
            (self.bar, phase is Phase.RUNNING),
            (self.start, is_free),
            (self.overrule, phase is Phase.REFUSED),
            (self.cancel, not is_free),
            (self.adopt, phase is Phase.READY),
            (self.revert, is_free and is_tuned),
        ):
            part.setVisible(shown)
        self._draw()
        self.fit_height()

    def _draw(self) -> None:
        points, (drawn, count) = self._tuning.points, self._drawn
        if points is not drawn:
            count = 0
            for chart in (self.loss, self.recall):
                chart.start(self._tuning.episodes)
        for point in points[count:]:
            for chart, value in ((self.loss, point.loss), (self.recall, point.recall)):
                if value is not None:
                    chart.add(point.stage, point.episode, value)
        self._drawn = points, len(points)
