"""Light and dark colours, and the few widgets that every pane builds on."""

import html
from collections.abc import Callable
from dataclasses import asdict, dataclass
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QGuiApplication, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtWidgets import (
    QApplication,
    QBoxLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QSlider,
    QVBoxLayout,
    QWidget,
)

from fsl_desktop.support.paths import resource


@dataclass(frozen=True)
class Colours:
    panel: str
    surface: str
    well: str  # behind pictures
    hover: str
    line: str
    edge: str
    text: str
    muted: str
    accent: str
    on_accent: str
    hint: str
    problem: str


LIGHT = Colours(
    *("#f5f6f8", "#ffffff", "#eceef1", "#e6e9ee", "#dfe2e7", "#c5cad2"),
    *("#1b2129", "#5d6774", "#1f66d6", "#ffffff", "#e8f0fd", "#fdeedd"),
)
DARK = Colours(
    *("#1e2227", "#16191d", "#262b31", "#30363e", "#30363e", "#49515b"),
    *("#e6e9ed", "#9aa4b0", "#6aa5ff", "#0d1520", "#1d2c42", "#45311a"),
)
_current = [LIGHT]


def colours() -> Colours:
    return _current[0]


def apply(choice: str) -> None:
    """`choice` is "light", "dark" or "system"."""
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    system_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    now = _current[0] = DARK if choice == "dark" or (choice == "system" and system_dark) else LIGHT
    palette, role = QPalette(QColor(now.panel), QColor(now.panel)), QPalette.ColorRole
    for roles, colour in (
        ((role.Base, role.ToolTipBase), now.surface),
        ((role.WindowText, role.Text, role.ButtonText, role.ToolTipText), now.text),
        ((role.PlaceholderText,), now.muted),
        ((role.Highlight, role.Link, role.Accent), now.accent),
        ((role.HighlightedText,), now.on_accent),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(
            QPalette.ColorGroup.Disabled, each, QColor(now.edge).darker(100 if now is DARK else 125)
        )
    application.setPalette(palette)
    sheet = Template(resource("theme.qss").read_text("utf-8"))
    icons = {name: resource(f"{name}.svg").as_posix() for name in ("chevron", "tick")}
    application.setStyleSheet(sheet.substitute(asdict(now) | icons))


def ink_on(background: str) -> QColor:
    colour = QColor(background)
    brightness = 0.299 * colour.redF() + 0.587 * colour.greenF() + 0.114 * colour.blueF()
    return QColor("#10151b" if brightness > 0.53 else "#ffffff")


def sized(font: QFont, factor: float = 1.0, bold: bool = False) -> QFont:
    changed = QFont(font)
    changed.setPointSizeF(font.pointSizeF() * factor)
    changed.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    return changed


def swatch(colour: str) -> QIcon:
    pixmap = QPixmap(48, 48)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour))
        painter.drawEllipse(8, 8, 32, 32)
    return QIcon(pixmap)


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """Plain text, so that a class named <b> stays so."""
    made = QLabel(text)
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setProperty("role", role)
    made.setWordWrap(wrap)
    return made


def button(text: str, pressed: Callable[[], object], role: str = "") -> QPushButton:
    made = QPushButton(literal(text))
    made.setProperty("role", role)
    made.setAutoDefault(False)
    made.clicked.connect(lambda: pressed())
    return made


def slider(name: str, most: int) -> QSlider:
    made = QSlider(Qt.Orientation.Horizontal)
    made.setAccessibleName(name)
    made.setMaximum(most)
    made.setPageStep(most // 10)
    return made


def literal(text: str) -> str:
    """For menus and buttons, where an ampersand marks a shortcut."""
    return text.replace("&", "&&")


def tip(text: str) -> str:
    """For tooltips, which guess whether their text is HTML."""
    return f"<qt>{html.escape(text).replace(chr(10), '<br>')}</qt>" if text else ""


def row(
    *parts: QWidget | QLayout | None, margins: tuple[int, int] = (0, 0), spacing: int = 6
) -> QBoxLayout:
    """None is a stretch."""
    return _filled(QHBoxLayout(), parts, margins, spacing)


def column(
    *parts: QWidget | QLayout | None, margins: tuple[int, int] = (0, 0), spacing: int = 6
) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, margins, spacing)


def _filled(
    layout: QBoxLayout,
    parts: tuple[QWidget | QLayout | None, ...],
    margins: tuple[int, int],
    spacing: int,
) -> QBoxLayout:
    layout.setContentsMargins(*margins, *margins)
    layout.setSpacing(spacing)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout


def disable(control: QWidget, reason: str) -> None:
    """With the reason as its tool tip. An empty reason enables it."""
    control.setEnabled(not reason)
    control.setToolTip(tip(reason))
