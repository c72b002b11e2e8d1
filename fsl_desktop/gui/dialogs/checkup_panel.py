"""What `fsl-desktop doctor` prints, line by line as it is found."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.engine.jobs.workers import Job, Mailbox, Worker
from fsl_desktop.engine.output import checkup
from fsl_desktop.errors import cause
from fsl_desktop.gui.widgets.notes_panel import NotesPanel
from fsl_desktop.support.progress import Reporter


class CheckupPanel(NotesPanel):
    def __init__(self, parent: QWidget, hardware: Hardware) -> None:
        super().__init__(
            parent,
            "Check this computer",
            "The devices are timed, so let other work finish first.",
            [],
        )
        self.resize(860, 520)
        mailbox = Mailbox()
        self.worker = Worker(
            "checkup", mailbox, lambda error: self.notes.appendPlainText(cause(error)), False
        )

        def work(job: Job) -> None:
            for line in checkup.report(hardware, Reporter(check=job.check)):
                job.post(self.notes.appendPlainText, line)

        self.worker.submit("checkup", work)
        timer = QTimer(self, interval=100)
        timer.timeout.connect(lambda: mailbox.deliver(0.02))
        timer.start()
        self.finished.connect(lambda: self.worker.close(0))
