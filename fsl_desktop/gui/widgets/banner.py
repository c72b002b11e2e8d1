"""A strip with a message and buttons: how the window speaks without getting in the way."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QPushButton

from fsl_desktop.gui.widgets import theme

Choice = tuple[str, Callable[[], object]]


class Banner(QFrame):
    def __init__(self, role: str) -> None:
        super().__init__()
        self.setProperty("role", role)
        self.message = theme.label(wrap=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.message.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._choices: Sequence[Choice] = ()
        self.buttons: list[QPushButton] = [
            theme.button("", partial(self.choose, n)) for n in range(4)
        ]
        layout = theme.row(self.message, *self.buttons, margins=(12, 6))
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.say("")

    def say(self, text: str, *choices: Choice, is_urged: bool = False) -> None:
        """`is_urged` makes the first choice stand out."""
        self._choices, first = choices, self.buttons[0]
        if first.property("role") != (role := "primary" * is_urged):
            first.setProperty("role", role)
            first.style().polish(first)
        self.message.setText(text)
        for place, button in enumerate(self.buttons):
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            button.setVisible(place < len(choices))
            if place < len(choices):
                button.setText(theme.literal(choices[place][0]))
        self.setVisible(bool(text))

    def choose(self, place: int = 0) -> None:
        if place < len(self._choices):
            self._choices[place][1]()
