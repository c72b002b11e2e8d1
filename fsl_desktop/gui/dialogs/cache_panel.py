"""How much room the cache takes, its limit, and clearing it."""

from concurrent.futures import Executor
from functools import partial

from PySide6.QtWidgets import QFormLayout, QWidget

from fsl_desktop.embedding.cache import space
from fsl_desktop.errors import FslError
from fsl_desktop.gui.widgets import theme
from fsl_desktop.gui.widgets.futures import when_done
from fsl_desktop.gui.widgets.panel import Panel
from fsl_desktop.gui.widgets.value_combo import ValueCombo
from fsl_desktop.support.formatting import byte_size
from fsl_desktop.support.paths import cache_folder

_LIMITS = (1, 2, 5, 10, 20, 50, 100)  # GB
_KINDS = {
    "embeddings": "What the model saw in each image",
    "patches": "What the model saw in each part, for finding objects",
    "thumbnails": "Thumbnails",
    "models": "Prepared models",
    "predictions": "Last suggestions",
}
_NOTE = (
    "The cache makes a folder quick to open again, and holds no label. Past the limit, what was "
    "least recently used is dropped. What the model saw in an open project's images always stays."
)


class CachePanel(Panel):
    def __init__(self, parent: QWidget, helper: Executor) -> None:
        super().__init__(parent, "Cache")
        self._helper = helper
        self.total = theme.label(role="strong")
        self._sizes = {kind: theme.label(role="muted") for kind in _KINDS}
        self.limit = ValueCombo[int]("Limit")
        limits = sorted({space.limit(), *(10**9 * each for each in _LIMITS)})
        self.limit.offer((byte_size(each), each, None) for each in limits)
        self.limit.choose(space.limit())
        self.limit.activated.connect(self._choose_limit)
        self.clear = theme.button("Clear", partial(self._trim, 0))
        form = QFormLayout()
        form.setVerticalSpacing(6)
        for kind, label in self._sizes.items():
            form.addRow(_KINDS[kind], label)
        form.addRow("&Limit", self.limit)
        self._show()
        self.fill(
            self.total,
            form,
            theme.label(_NOTE, "muted", wrap=True),
            buttons=(self.clear,),
            width=460,
        )

    def _choose_limit(self) -> None:
        try:
            space.set_limit(self.limit.value)
        except FslError as error:
            self.total.setText(str(error))
        else:
            self._trim(self.limit.value)

    def _trim(self, most: int) -> None:
        self.clear.setEnabled(False)
        when_done(self._helper.submit(space.trim, most), self, lambda _: self._show())

    def _show(self) -> None:
        sizes = space.sizes()
        self.total.setText(f"The cache takes {byte_size(sum(sizes.values()))}.")
        self.total.setToolTip(theme.tip(str(cache_folder())))
        for kind, label in self._sizes.items():
            label.setText(byte_size(sizes[kind]))
        self.clear.setEnabled(True)
