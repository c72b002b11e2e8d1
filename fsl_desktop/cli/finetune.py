"""`fsl-desktop finetune`."""

from argparse import Namespace

from tqdm import tqdm

from fsl_desktop.cli import options as shared
from fsl_desktop.cli.terminal import terminal_reporter
from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.engine.session import Mode, Session
from fsl_desktop.engine.tuning import model_swap
from fsl_desktop.engine.tuning.trials import TuningTrial
from fsl_desktop.errors import FslError
from fsl_desktop.project import model_choice
from fsl_desktop.project.project import Project
from fsl_desktop.support.formatting import counted, duration
from fsl_desktop.support.progress import Progress, Reporter
from fsl_desktop.training.finetune.plan import FOLDS, Goal, Point, TuningRecipe, Verdict


def finetune(options: Namespace) -> None:
    recipe = TuningRecipe(**shared.given(options, *TuningRecipe.__annotations__))
    project = Project.open(options.project)
    with (
        terminal_reporter() as reporter,
        Session(project, shared.hardware(options), Mode.COMMAND) as session,
    ):
        if options.revert:
            _revert(session, reporter)
            return
        session.finish(reporter)
        session.learning.require_fit()
        trial = TuningTrial(session, recipe)
        tuned = _run(trial, recipe, Goal.FORCE if options.force else Goal.WIN, reporter)
        if tuned is None:
            tqdm.write("The project keeps its model. To fine-tune all the same, add --force.")
            return
        tqdm.write(
            f"Embedding {counted(trial.image_count, 'image')} again will take about "
            f"{duration(trial.seconds_to_embed())}."
        )
        try:
            model_swap.adopt(session, tuned)
            session.finish(reporter)
        finally:
            model_swap.abandon(session)
    print(f"{options.project} now uses the fine-tuned model. --revert goes back.")


def _run(
    trial: TuningTrial, recipe: TuningRecipe, goal: Goal, reporter: Reporter
) -> Backbone | None:
    tuned, compared = None, 0
    reporter.report(Progress("Preparing"))
    for event in trial.run(goal, reporter):
        if isinstance(event, Verdict):
            tqdm.write(str(event))
        elif isinstance(event, Point) and event.stage < FOLDS:
            compared = event.episode
            reporter.report(
                Progress("Comparing", compared, FOLDS * recipe.fold_episodes, "episode")
            )
        elif isinstance(event, Point):
            done = event.episode - compared
            reporter.report(Progress("Training on all labels", done, recipe.episodes, "episode"))
        else:
            tuned = event
    return tuned


def _revert(session: Session, reporter: Reporter) -> None:
    if not model_choice.of(session.project).tuned_weights:
        raise FslError(f"{session.project.path} has no fine-tuned model.")
    session.apply(model_choice.revert_tuning())
    session.finish(reporter)
    tqdm.write(f"{session.project.path} uses the untuned model again.")
