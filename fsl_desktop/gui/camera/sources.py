"""Choosing a camera by its name, a video file or a stream."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QInputDialog

from fsl_desktop.gui.widgets import file_dialogs
from fsl_desktop.gui.widgets.value_combo import ValueCombo

_FILE, _STREAM = "\0file", "\0stream"
_VIDEOS = "Videos (*.mp4 *.mov *.mkv *.avi *.webm *.m4v);;All files (*)"


class SourceCombo(ValueCombo[str]):
    chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__("Camera or video")
        self.source = ""
        self.cameras: dict[str, str] = {}
        self.activated.connect(self._activate)
        self.show_source("")

    def show_source(self, source: str) -> None:
        self.source = source
        other = (
            "Stream"
            if "://" in source
            else f"Camera {source}"
            if source.isdecimal()
            else Path(source).name
        )
        names = (
            {source: other or "No camera"}
            | self.cameras
            | {_FILE: "A video file…", _STREAM: "A stream…"}
        )
        self.offer((name, key, None) for key, name in names.items())
        self.choose(source)

    def _activate(self) -> None:
        source = self.value
        if source == _FILE:
            source = str(file_dialogs.file(self, "Choose a video", _VIDEOS) or "")
        elif source == _STREAM:
            typed, accepted = QInputDialog.getText(
                self, "A stream", "Its address, such as rtsp://…"
            )
            source = typed.strip() if accepted else ""
        self.choose(self.source)
        if source:
            self.chosen.emit(source)
