"""The strip that shows new notices, and the list of them all."""

import time

from fsl_desktop.gui.widgets.banner import Banner
from fsl_desktop.gui.widgets.notes_panel import NotesPanel
from fsl_desktop.support.formatting import counted, without_flags
from fsl_desktop.support.notices import Notice, Notices
from fsl_desktop.support.paths import log_file

_LINES = 3


class NoticeBar(Banner):
    """Errors come first, so that warnings never crowd one out."""

    def __init__(self, notices: Notices) -> None:
        super().__init__("problem")
        self._notices = notices
        self._unseen: list[Notice] = []

    def refresh(self) -> None:
        if not (new := self._notices.take_new()):
            return
        self._unseen += new
        errors = [each.text for each in reversed(self._unseen) if each.is_error]
        texts = list(dict.fromkeys(errors + [each.text for each in self._unseen]))
        more = [f"And {len(texts) - _LINES:,} more."] * (len(texts) > _LINES)
        show_all = [("Show all", self.show_all)] * (len(texts) > 1)
        message = without_flags("\n".join(texts[:_LINES] + more))
        self.say(message, *show_all, ("Dismiss", self.dismiss))

    def dismiss(self) -> None:
        self._unseen = []
        self.say("")

    def show_all(self) -> None:
        self.dismiss()
        lines = [
            f"{time.strftime('%H:%M', time.localtime(each.time))}  {each.text}"
            for each in reversed(self._notices.all)
        ]
        summary = f"{counted(len(lines), 'notice')} since the window opened, the newest first."
        NotesPanel(
            self.window(), "Notices", f"{summary} The log keeps them: {log_file()}", lines
        ).show()
