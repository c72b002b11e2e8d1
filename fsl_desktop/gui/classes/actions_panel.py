"""What one class does when the camera sees it."""

from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from fsl_desktop.engine.live.receivers import host_and_port
from fsl_desktop.errors import FslError, cause
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.state.performer import allow
from fsl_desktop.gui.widgets import file_dialogs, theme
from fsl_desktop.gui.widgets.panel import Panel
from fsl_desktop.gui.widgets.value_combo import ValueCombo
from fsl_desktop.media import sound
from fsl_desktop.media.content import content_hash
from fsl_desktop.media.decode import decode, reduced_jpeg
from fsl_desktop.project import actions
from fsl_desktop.project.actions import BUILT_IN_SOUNDS, MOST_ASSET_BYTES, Actions, EventRule
from fsl_desktop.support.formatting import byte_size

_FILE = "\0file"
_PICTURE_SIDE = 1600


class ActionsPanel(Panel):
    def __init__(self, controller: ProjectController, parent: QWidget, label: int) -> None:
        project = controller.project
        super().__init__(parent, f"Actions of {project.classes[label].name}")
        self._controller, self._label = controller, label
        self._before, self._assets = actions.of_class(project, label), list[bytes]()
        self.sound, self.picture, self.frames = (
            ValueCombo[str](name) for name in ("Sound", "Picture", "Folder")
        )
        self._offer(self._before)
        self.words = QLineEdit(self._before.words, maxLength=200)
        self.count = QCheckBox("Count each time")
        self.count.setChecked(bool(self._before.counts))
        self.osc = QLineEdit(self._before.osc, placeholderText="HOST:PORT, such as 127.0.0.1:9000")
        self.serial = QLineEdit(
            self._before.serial, placeholderText="Its port, such as COM3 or /dev/ttyACM0"
        )
        rule = actions.rule(project)
        self.confidence = QSpinBox(suffix="%", maximum=99, value=round(100 * rule.confidence))
        self.hold = QDoubleSpinBox(
            suffix=" s", maximum=60, decimals=1, singleStep=0.1, value=rule.hold
        )
        form = QFormLayout()
        form.setVerticalSpacing(8)
        for text, field in {
            "Play a &sound": self.sound,
            "Show &words": self.words,
            "Show a &picture": self.picture,
            "": self.count,
            "Save the &frame": self.frames,
            "Send by &OSC to": self.osc,
            "Send by seria&l to": self.serial,
        }.items():
            form.addRow(text, field)
        for box, name in ((self.confidence, "Least confidence"), (self.hold, "Time to hold")):
            box.setAccessibleName(name)
        self.problem = theme.label(role="strong", wrap=True)
        for combo in (self.sound, self.picture, self.frames):
            combo.activated.connect(self._ask_for_file)
        when = theme.row(
            theme.label("Any class acts once it is"),
            self.confidence,
            theme.label("sure for"),
            self.hold,
            None,
        )
        self.fill(form, when, self.problem, buttons=[theme.button("Save", self._save, "primary")])

    def _offer(self, own: Actions) -> None:
        sounds = {name: name.title() for name in BUILT_IN_SOUNDS}
        for combo, value, shown, known in (
            (self.sound, own.sound, "Your sound", sounds),
            (self.picture, own.picture, "Your picture", {}),
            (self.frames, own.frames, own.frames, {}),
        ):
            ask = "In a folder…" if combo is self.frames else "From a file…"
            combo.offer(
                (text, key, None)
                for key, text in ({value: shown} | {"": "No"} | known | {_FILE: ask}).items()
            )
            combo.choose(value)

    @property
    def _chosen(self) -> Actions:
        texts = (self.words.text().strip(), "yes" * self.count.isChecked(), self.frames.value)
        return Actions(
            self.sound.value,
            self.picture.value,
            *texts,
            self.osc.text().strip(),
            self.serial.text().strip(),
        )

    def _ask_for_file(self) -> None:
        chosen = self._chosen
        for kind in (
            kind for kind in ("sound", "picture", "frames") if getattr(chosen, kind) == _FILE
        ):
            try:
                chosen = chosen._replace(**{kind: self._file_for(kind)})
                self.problem.clear()
            except (FslError, OSError) as error:
                chosen = chosen._replace(**{kind: ""})
                self.problem.setText(cause(error))
        self._offer(chosen)

    def _file_for(self, kind: str) -> str:
        if kind == "frames":
            return str(file_dialogs.folder(self, "Where should the frames go?") or "")
        if not (path := file_dialogs.file(self, f"Choose a {kind}", "All files (*)")):
            return ""
        if kind == "picture":
            content = reduced_jpeg(decode(path, _PICTURE_SIDE).image, _PICTURE_SIDE, 88)
        elif path.stat().st_size > MOST_ASSET_BYTES:
            raise FslError(f"A sound can have at most {byte_size(MOST_ASSET_BYTES)}.")
        else:
            sound.decoded(content := path.read_bytes())
        self._assets.append(content)
        return content_hash(content)

    def _save(self) -> None:
        controller, chosen = self._controller, self._chosen
        try:
            if chosen.osc:
                host_and_port(chosen.osc)
        except FslError as error:
            self.problem.setText(str(error))
            return
        allow(controller.project, chosen.outward.items() - self._before.outward.items())
        rule = EventRule(self.confidence.value() / 100, self.hold.value())
        if controller.edit(lambda: actions.choose(self._label, chosen, rule, self._assets)):
            self.close()
