"""A combo box of Python values, which Qt's own item data would turn into lists."""

from collections.abc import Iterable
from typing import Generic, TypeVar

from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QComboBox, QSizePolicy

Value = TypeVar("Value")


class ValueCombo(QComboBox, Generic[Value]):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setToolTip(name)
        self.setMaxVisibleItems(20)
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

    def showPopup(self) -> None:
        self.view().setMinimumWidth(min(520, self.view().sizeHintForColumn(0) + 24))
        super().showPopup()
