"""A combo box of Python values, which Qt's own item data would turn into lists."""

from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from PySide6.QtGui import QIcon, QStandardItemModel
from PySide6.QtWidgets import QComboBox, QSizePolicy

from fsl_desktop.gui.widgets import theme

Value = TypeVar("Value")


class ValueCombo(QComboBox, Generic[Value]):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setToolTip(name)
        self.setMaxVisibleItems(28)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(5)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self._values: list[Value] = []

    @property
    def value(self) -> Value:
        return self._values[self.currentIndex()]

    def choose(self, value: Value) -> None:
        self.setCurrentIndex(self._values.index(value) if value in self._values else 0)

    def offer(self, options: Iterable[tuple[str, Value, QIcon | None]]) -> None:
        chosen = [self.value] if self._values else []
        self.clear()
        self._values = []
        for text, value, icon in options:
            self._values.append(value)
            self.addItem(icon or QIcon(), text)
        self.choose((chosen or self._values)[0])

    def separate(self, group_of: Callable[[Value], object]) -> None:
        """With a line wherever the group changes."""
        for row in reversed(range(1, len(self._values))):
            if group_of(self._values[row]) != group_of(before := self._values[row - 1]):
                self._values.insert(row, before)
                self.insertSeparator(row)

    def disable(self, why_not: Callable[[Value], str]) -> None:
        """Each option for which there is a reason, which becomes its tool tip."""
        model = self.model()
        assert isinstance(model, QStandardItemModel)
        for row, reason in enumerate(map(why_not, self._values)):
            model.item(row).setEnabled(bool(self.itemText(row)) and not reason)
            model.item(row).setToolTip(theme.tip(reason))

    def showPopup(self) -> None:
        self.view().setMinimumWidth(min(520, self.view().sizeHintForColumn(0) + 24))
        super().showPopup()
