"""The strip that says what stands in a project's way, for as long as it does."""

from collections.abc import Callable
from functools import partial

from fsl_desktop.engine.output import problems
from fsl_desktop.errors import DownloadNeeded, FslError, cause
from fsl_desktop.gui.dialogs.expert_panel import choose_model_folder
from fsl_desktop.gui.dialogs.folders.folders_panel import relink
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets.banner import Banner
from fsl_desktop.project import edits, model_choice
from fsl_desktop.support.formatting import byte_size

Action = Callable[[], object]


class Obstacles(Banner):
    """It shows the gravest one."""

    def __init__(
        self,
        controller: ProjectController,
        show_model: Action,
        show_folders: Action,
        show_set_aside: Action,
    ) -> None:
        super().__init__("problem")
        self._controller, self._show_set_aside = controller, show_set_aside
        self._model, self._folders = ("Model…", show_model), ("Folders…", show_folders)
        self._shown: object = None
        self._dismissed: set[int] = set()
        controller.pumped.connect(self._watch)

    def _watch(self) -> None:
        controller, session = self._controller, self._controller.session
        failure, missing = session.reading.state.failure, sorted(session.folders.missing)
        versions = session.versions.edits, session.versions.files
        if self._shown == (state := (failure, missing, session.learning.method_problem, versions)):
            return
        self._shown, changed = state, session.folders.set_aside
        if isinstance(failure, DownloadNeeded):
            self.say(
                f"Words need a download of {byte_size(failure.size)} from huggingface.co. "
                "It is done once, and they work offline afterwards.",
                ("Download", partial(session.reading.allow_download, failure.size)),
                ("Choose model folder…", partial(choose_model_folder, controller, self)),
                (
                    "Turn words off",
                    lambda: controller.edit(
                        lambda: model_choice.choose(controller.project, words=False)
                    ),
                ),
            )
        elif failure:
            self.say(
                str(failure)
                if isinstance(failure, FslError)
                else f"The model failed: {cause(failure)}",
                ("Try again", session.reading.resume),
                ("Choose model folder…", partial(choose_model_folder, controller, self)),
                self._model,
            )
        elif missing:
            self.say(
                f"{problems.away(session, missing[:1])} Its labels are safe. "
                "Plug in its drive, or show where it has moved.",
                ("Relink…", partial(relink, controller, self, missing[0])),
                self._folders,
            )
        elif problem := session.learning.method_problem:
            self.say(f"{problem} The default is used instead.", self._model)
        elif changed.keys() - self._dismissed:
            self.say(
                problems.set_aside(session, changed),
                (
                    "Restore",
                    lambda: controller.edit(lambda: edits.restore(controller.project, changed)),
                ),
                ("Compare…", self._show_set_aside),
                ("Later", partial(self._dismiss, changed)),
            )
        else:
            self.say("")

    def _dismiss(self, changed: dict[int, int]) -> None:
        self._dismissed, self._shown = set(changed), None
