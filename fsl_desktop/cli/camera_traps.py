"""`--deployments`, for the commands that take it."""

from argparse import Namespace
from dataclasses import replace

from fsl_desktop.engine.output.results import Results, Selection
from fsl_desktop.engine.session import Session
from fsl_desktop.exchange.camera_traps import deployments
from fsl_desktop.exchange.camera_traps.study import Study
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Status
from fsl_desktop.support.progress import Reporter


def study(project: Project, options: Namespace, reporter: Reporter) -> Study:
    """The project's, with the deployments of a file in place of its own."""
    own = Study.of(project)
    if not options.deployments:
        return own
    return replace(own, deployments=tuple(deployments.read(options.deployments, reporter.notify)))


def require_subfolders(session: Session, study: Study, options: Namespace) -> None:
    """A file's deployments must fit the project's pictures, and those its deployments."""
    if options.deployments:
        rows = [row for row in Results(session, Selection(tuple(Status))).rows() if row.folder]
        given = deployments.Deployments(study.deployments)
        if not options.folder:
            given.require_for(row for row in rows if row.taken)
        given.require_subfolders(rows, [*session.project.regions()])
