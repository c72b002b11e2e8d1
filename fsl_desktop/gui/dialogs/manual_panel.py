"""The manual, which is installed with the program so that it needs no network."""

from importlib import resources
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QImage, QTextBlock, QTextCursor, QTextDocument
from PySide6.QtWidgets import QTextBrowser, QWidget

from fsl_desktop.gui.widgets import theme
from fsl_desktop.gui.widgets.panel import Panel
from fsl_desktop.support.paths import resource

_FOLDER = Path(str(resources.files("fsl_desktop.manual").joinpath("guide.md"))).parent
_PAGES = {
    "User guide": "guide.md",
    "The window": "window.md",
    "Objects": "objects.md",
    "Formats": "formats.md",
    "Other tools": "other-tools.md",
}
_WIDTH, _PICTURE_WIDTH = 900, 800


class Pages(QTextBrowser):
    def __init__(self) -> None:
        super().__init__(openLinks=False)
        self.setAccessibleName("Manual")
        self.document().setDocumentMargin(16)
        self.anchorClicked.connect(self.follow)

    def follow(self, link: QUrl) -> None:
        if link.scheme() == "https":
            QDesktopServices.openUrl(link)
            return
        if name := Path(link.path()).name:
            for page in filter(Path.is_file, (_FOLDER / name, resource(name))):
                self.setMarkdown(page.read_text("utf-8"))
        if link.fragment() and (heading := self._heading(link.fragment())):
            top = self.document().documentLayout().blockBoundingRect(heading).top()
            self.setTextCursor(QTextCursor(heading))
            self.verticalScrollBar().setValue(int(top))

    def _heading(self, fragment: str) -> QTextBlock | None:
        """Qt gives Markdown's headings no anchors."""
        blocks = map(self.document().findBlockByNumber, range(self.document().blockCount()))
        headings = (each for each in blocks if each.blockFormat().headingLevel())
        return next((e for e in headings if _letters(e.text()) == _letters(fragment)), None)

    def loadResource(self, kind: int, name: QUrl | str) -> object:
        if kind != QTextDocument.ResourceType.ImageResource.value:
            return None
        picture = QImage(_FOLDER / QUrl(name).path())
        ratio = self.devicePixelRatio()
        picture = picture.scaledToWidth(
            round(ratio * _PICTURE_WIDTH), Qt.TransformationMode.SmoothTransformation
        )
        picture.setDevicePixelRatio(ratio)
        return picture


class ManualPanel(Panel):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "Manual")
        self.pages = Pages()
        self.pages.setMinimumHeight(480)
        tabs = (
            theme.button(title, lambda name=name: self.pages.follow(QUrl(name)))  # type: ignore[misc]
            for title, name in _PAGES.items()
        )
        self.fill(theme.row(*tabs, None), self.pages, width=_WIDTH)
        self.pages.follow(QUrl("guide.md"))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))
