"""A project's fine-tuning as the window sees it. It goes on when its panel is closed."""

import time
from enum import Enum, auto
from functools import partial

from PySide6.QtCore import QObject, Signal

from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.engine.jobs.workers import Job
from fsl_desktop.engine.tuning import model_swap
from fsl_desktop.engine.tuning.trials import TuningTrial
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.project import model_choice
from fsl_desktop.support.formatting import counted, duration
from fsl_desktop.support.progress import Reporter
from fsl_desktop.training.finetune.plan import FOLDS, Goal, Point, TuningRecipe, Verdict


class Phase(Enum):
    IDLE = auto()
    RUNNING = auto()
    REFUSED = auto()  # no win; the person may overrule
    READY = auto()  # a model waits to be adopted
    ADOPTING = auto()


class Tuning(QObject):
    changed = Signal()

    def __init__(self, controller: ProjectController) -> None:
        super().__init__(controller)
        self._controller, self._worker = controller, controller.session.worker("tune")
        self.recipe, self.phase = TuningRecipe(), Phase.IDLE
        self.points: list[Point] = []
        self.verdict: Verdict | None = None
        self.episodes = 0  # the most that this run can take
        self._before = 0  # episodes of the run that this one overrules
        self._times: list[float] = []
        self._tuned: Backbone | None = None
        self._cost = ""
        self._made_for: object = None
        controller.pumped.connect(self._watch)
        controller.attempt(self._resume)

    def start(self, recipe: TuningRecipe, goal: Goal = Goal.WIN) -> None:
        self._controller.attempt(
            lambda: self._start(TuningTrial(self._controller.session, recipe), recipe, goal)
        )

    def _start(self, trial: TuningTrial, recipe: TuningRecipe, goal: Goal) -> None:
        def work(job: Job) -> tuple[Backbone, float] | None:
            seconds = trial.seconds_to_embed()
            for event in trial.run(goal, Reporter(check=job.check)):
                if isinstance(event, Backbone):
                    return event, seconds
                job.post(self._take, event)
            return None

        self.recipe, self._times = recipe, []
        if goal is Goal.OVERRULE:  # the trials' curves and their verdict stay on show
            self.points = list(self.points)
        else:
            self.points, self.verdict = [], None
        self._before = self.points[-1].episode if self.points else 0
        trials = 0 if goal is Goal.OVERRULE else FOLDS * recipe.fold_episodes
        self.episodes = self._before + trials + recipe.episodes
        self._made_for = self._model
        self._worker.submit("tune", work, partial(self._finished, trial.image_count))
        self._enter(Phase.RUNNING)

    def cancel(self) -> None:
        self._worker.cancel("tune")
        if self.phase is Phase.ADOPTING:
            self._controller.attempt(lambda: model_swap.abandon(self._controller.session))
        self._tuned = self.verdict = None
        self.points = []
        self._enter(Phase.IDLE)

    def adopt(self) -> None:
        tuned = self._tuned
        if tuned and self._controller.attempt(
            lambda: model_swap.adopt(self._controller.session, tuned)
        ):
            self._tuned = None
            self._enter(Phase.ADOPTING)

    def revert(self) -> None:
        self._controller.edit(model_choice.revert_tuning)

    @property
    def status(self) -> str:
        """What is going on, or what happens next."""
        if self.phase is Phase.READY:
            return self._cost
        if self.phase is Phase.ADOPTING:
            return "The fine-tuned model is reading the images. The old one serves until it has."
        if self.phase is not Phase.RUNNING:
            return ""
        if not self._times:
            return "Preparing…"
        stage, done = self.points[-1][:2]
        doing = f"Trial {stage + 1} of {FOLDS}" if stage < FOLDS else "Training on all labels"
        recent = self._times[-15:]
        if len(recent) < 4:
            return f"{doing}…"
        seconds = (self.episodes - done) * (recent[-1] - recent[0]) / (len(recent) - 1)
        return f"{doing} · {'up to' if stage < FOLDS else 'about'} {duration(seconds)} left"

    @property
    def _model(self) -> object:
        return model_choice.of(self._controller.project)._replace(tuned_weights="")

    def _resume(self) -> None:
        model_swap.resume(self._controller.session)
        if self._controller.session.reading.has_candidate:
            self._made_for = self._model
            self._enter(Phase.ADOPTING)

    def _take(self, event: Point | Verdict) -> None:
        if isinstance(event, Verdict):
            self.verdict = event
        else:
            self.points.append(event._replace(episode=self._before + event.episode))
            self._times += [time.monotonic()] * (event.loss is not None)
        self.changed.emit()

    def _finished(self, images: int, result: tuple[Backbone, float] | None) -> None:
        if result:
            self._tuned = result[0]
            self._cost = (
                f"To use it, {counted(images, 'image')} must be read again: about "
                f"{duration(result[1])}. The old model serves meanwhile, and your labels stay."
            )
        self._enter(Phase.READY if result else Phase.REFUSED)

    def _watch(self) -> None:
        session = self._controller.session
        if self.phase is Phase.IDLE:
            return
        if self._made_for != self._model:
            self.cancel()
            self._controller.said.emit("The model was changed, so its fine-tuning is dropped")
        elif self.phase is Phase.RUNNING and not self._worker.busy():  # it failed, and has said why
            self._enter(Phase.IDLE)
        elif self.phase is Phase.ADOPTING and not session.reading.has_candidate:
            self._enter(Phase.IDLE)
            self._controller.said.emit("The fine-tuned model is in use")

    def _enter(self, phase: Phase) -> None:
        self.phase = phase
        self.changed.emit()
