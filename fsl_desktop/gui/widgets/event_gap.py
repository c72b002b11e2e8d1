"""Asking whether records are joined into independent events, and how far apart."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QSpinBox, QWidget

from fsl_desktop.gui import preferences
from fsl_desktop.gui.widgets import theme

_USUAL = 30  # minutes


class EventGap(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.wanted = QCheckBox("Independent events, more than")
        self.gap = QSpinBox(maximum=10_080, suffix=" min")
        self.gap.setKeyboardTracking(False)
        self.gap.setAccessibleName("Minutes between events")
        self.gap.setValue(preferences.recall("event minutes", _USUAL))
        self.wanted.clicked.connect(self.changed)
        self.gap.valueChanged.connect(self._take_gap)
        self.setLayout(theme.row(self.wanted, self.gap, theme.label("apart"), None))

    @property
    def minutes(self) -> float | None:
        return self.gap.value() if self.wanted.isChecked() else None

    def _take_gap(self, minutes: int) -> None:
        preferences.remember("event minutes", minutes)
        self.wanted.setChecked(True)
        self.changed.emit()
