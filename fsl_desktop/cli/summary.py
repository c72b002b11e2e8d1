"""`fsl-desktop summary`."""

from argparse import Namespace

from fsl_desktop.cli import camera_traps
from fsl_desktop.cli import options as shared
from fsl_desktop.cli.terminal import terminal_reporter
from fsl_desktop.engine.output import summarising
from fsl_desktop.engine.output.problems import problems, require_folders
from fsl_desktop.engine.output.results import items_under
from fsl_desktop.engine.session import Mode, Session
from fsl_desktop.errors import FslError
from fsl_desktop.exchange.reports import forms
from fsl_desktop.exchange.reports.summary import groupings
from fsl_desktop.project.project import Project
from fsl_desktop.support.formatting import counted


def summary(options: Namespace) -> None:
    by = groupings(options.by)
    if options.deployments and options.independent is None:
        raise FslError(
            "--deployments gives the days in which events fell, so it goes with --independent."
        )
    summarising.check_place(options.out, options.overwrite)
    project = Project.open_copy(options.project)
    shared.choose_contents(project, options)
    with (
        terminal_reporter() as reporter,
        Session(project, shared.hardware(options), Mode.COMMAND) as session,
    ):
        study = camera_traps.study(project, options, reporter)
        has_only_boxes = bool(project.boxed_classes) and not session.table.example_counts().any()
        if of_objects := options.objects or has_only_boxes:
            session.finding.start(with_outside=False)
        session.finish(reporter)
        require_folders(session, options.out)
        for problem in problems(session):
            reporter.notify(problem)
        within = items_under(session, options.folder) if options.folder else None
        camera_traps.require_subfolders(session, study, options)
        make = summarising.prepare(session, by, within, of_objects, options.independent, study)
        made = make(reporter.check)
        for caution in made.cautions:
            reporter.notify(caution)
        forms.write(made, options.out, reporter, options.overwrite)
    print(f"Wrote a summary of {counted(len(made.rows), 'image')} to {options.out}.")
