"""Accepting all predictions above a confidence, with or without a spot check."""

from collections.abc import Callable
from functools import partial

import shiboken6
from PySide6.QtWidgets import QFormLayout, QWidget

from fsl_desktop.engine.browsing.query import Query, Tab
from fsl_desktop.gui.dialogs.scope_combo import ScopeCombo
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import theme
from fsl_desktop.gui.widgets.panel import Panel
from fsl_desktop.gui.widgets.value_combo import ValueCombo
from fsl_desktop.project import settings
from fsl_desktop.review.error_bound import sample_size
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.formatting import counted

_PLANS = ((0.05, 0), (0.05, 3), (0.1, 0), (0.1, 3), (0.01, 0))  # an error rate, and errors allowed


class AcceptPanel(Panel):
    def __init__(self, controller: ProjectController, parent: QWidget, within: ScopeCombo) -> None:
        super().__init__(parent, "Accept suggestions")
        self._controller, self.within = controller, within
        self.label = ValueCombo[int | None]("Class")
        self.plan = ValueCombo[tuple[float, int]]("Size of the spot check")
        self._list_classes()
        self.label.choose(within.query.label)
        controller.edited.connect(self._list_classes)
        self.threshold = theme.slider("Least confidence", 99)
        self.threshold.setValue(90)
        self.count, self._note = theme.label(role="strong"), theme.label(role="muted", wrap=True)
        form = QFormLayout()
        form.setVerticalSpacing(8)
        form.addRow("&Images", within)
        form.addRow("C&lass", self.label)
        form.addRow("&Confidence", self.threshold)
        form.addRow("", self.count)
        form.addRow("&Spot check", self.plan)
        self.accept_now = theme.button(
            "Accept without a check", partial(self._once_final, self._accept)
        )
        self.check_first = theme.button(
            "Spot check first", partial(self._once_final, self._check), "primary"
        )
        self.check_first.setDefault(True)
        self._sizes: object = None
        self.label.activated.connect(self._show)
        within.activated.connect(self._show)
        self.plan.activated.connect(self._show)
        self.threshold.valueChanged.connect(self._show)
        controller.changed.connect(self._show)
        self._show()
        self.fill(form, self._note, buttons=(self.accept_now, self.check_first), width=580)

    def _list_classes(self) -> None:
        classes = sorted(self._controller.project.classes.items())
        named = ((each.name, key, theme.swatch(each.colour)) for key, each in classes)
        self.label.offer([("All classes", None, None), *named])

    def _candidates(self) -> Array:
        return self._controller.spot_checker.candidates(
            self.threshold.value() / 100, self.label.value, self.within.items
        )

    def _show(self) -> None:
        controller, images = self._controller, self._candidates()
        among = len(controller.spot_checker.candidates(0, self.label.value, self.within.items))
        noun = "suggestions" if settings.burst_gap(controller.project) is None else "bursts"
        fit = controller.session.learning.fit
        least = f"{self.threshold.value()}% {'alike' if fit and len(fit.classes) == 1 else 'sure'}"
        self.count.setText(f"{len(images):,} of {among:,} {noun} are at least {least}")
        attempt = controller.spot_checker.attempt(images)
        if attempt != self._sizes:
            self._sizes = attempt
            self.plan.offer(
                (_plan_text(rate, errors, attempt), (rate, errors), None) for rate, errors in _PLANS
            )
        note = (
            "You answer a random sample, and learn how many of them all can be wrong, with 95% "
            "confidence. Unsure images are left out. Accepted labels stay fixed, and do not teach."
        )
        if 0 < len(images) <= sample_size(*self.plan.value, attempt):
            note = f"There are only {len(images)}, so this spot check would go through them all."
        if controller.spot_checker.open:
            note = "A spot check is under way. Finish or abandon it before starting another."
        elif attempt > 1:
            note += " Some of these were in an earlier check, so this one needs more answers."
        self._note.setText(note)
        self.accept_now.setEnabled(bool(len(images)))
        self.check_first.setEnabled(bool(len(images)) and not controller.spot_checker.open)

    def _once_final(self, action: Callable[[], None]) -> None:
        """Closing the panel meanwhile calls it off."""
        self.setEnabled(False)

        def act() -> None:
            if shiboken6.isValid(self) and self.isVisible():
                self.setEnabled(True)
                action()
                self.close()

        self._controller.when_final(act)

    def _accept(self) -> None:
        images = self._candidates()
        self._controller.spot_checker.accept(images)
        self._controller.said.emit(f"Accepted {counted(len(images), 'suggestion')}")

    def _check(self) -> None:
        checker, (rate, errors) = self._controller.spot_checker, self.plan.value
        size = sample_size(rate, errors, checker.attempt(self._candidates()))
        checker.start(
            self.threshold.value() / 100, self.label.value, size, errors, within=self.within.items
        )
        self._controller.show_query(Query(tab=Tab.SPOT_CHECK))


def _plan_text(rate: float, errors: int, attempt: int) -> str:
    allowed = f"at most {errors} are" if errors else "none is"
    size = sample_size(rate, errors, attempt)
    return f"{size} images: shows {1 - rate:.0%} right if {allowed} wrong"
