"""`fsl-desktop import` and `fsl-desktop export`."""

from argparse import Namespace
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from fsl_desktop.cli import camera_traps
from fsl_desktop.cli import options as shared
from fsl_desktop.cli.terminal import terminal_reporter
from fsl_desktop.engine.output.exporting import Export
from fsl_desktop.engine.output.object_results import counts_objects
from fsl_desktop.engine.output.problems import problems, split_leaks
from fsl_desktop.engine.output.results import Selection, items_under
from fsl_desktop.engine.session import Mode, Session
from fsl_desktop.errors import FslError
from fsl_desktop.exchange.formats import EVERY_FORMAT, Format, ModelFormat, ObjectFormat, Option
from fsl_desktop.exchange.readers import any_source
from fsl_desktop.exchange.readers.boxes import imported as boxes
from fsl_desktop.exchange.readers.columns import ColumnChoice, ColumnsNeeded
from fsl_desktop.exchange.readers.imported import import_edit
from fsl_desktop.exchange.readers.named import Importing
from fsl_desktop.exchange.splits import parse_shares
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Status
from fsl_desktop.support.choices import Ambiguous, Choices
from fsl_desktop.support.formatting import counted
from fsl_desktop.support.progress import Reporter


def import_boxes(project: Project, source: Path, options: Namespace, reporter: Reporter) -> str:
    """Returns what the source has, in words."""
    columns = ColumnChoice(options.file_column or "", options.label_column or "")
    reading = Importing([*project.regions()], reporter.check, columns)
    pictures = boxes.read(source, reading, reporter)
    project.apply(boxes.import_edit(project, pictures, options.complete))
    for note in reading.problems:
        reporter.notify(note)
    return boxes.summary(pictures)


def import_source(project: Project, source: Path, options: Namespace, reporter: Reporter) -> str:
    """Returns what the source has, in words."""
    columns = ColumnChoice(options.file_column or "", options.label_column or "")
    choices, allowed = Choices(frozenset(options.read_as or ())), project.policy.allows_several
    reading = Importing(
        [*project.regions()],
        reporter.check,
        columns,
        choices,
        allowed,
        project.has_videos,
        options.keywords,
    )
    try:
        imported = any_source.read(source, reading)
    except ColumnsNeeded as error:
        raise FslError(f"{error} Name them with --file-column and --label-column.") from error
    except Ambiguous as error:
        ways = (f"--read-as {way} ({meaning})" for way, meaning in error.ways.items())
        raise FslError(f"{error} Choose {', or '.join(ways)}.") from error
    edit, notes = import_edit(project, imported)
    project.apply(edit)
    for note in notes:
        reporter.notify(note)
    return counted(len(imported.labels), "label")


def import_labels(options: Namespace) -> None:
    path = options.project
    if options.complete and not options.boxes:
        raise FslError("--complete says that every object is boxed, so it goes with --boxes.")
    if options.boxes and options.keywords is not None:
        raise FslError("Keywords are labels of whole pictures, so --keywords goes without --boxes.")
    is_new = not path.exists()
    if is_new:
        shared.require_new(path)
    with terminal_reporter() as reporter:
        with ExitStack() as on_failure:
            project = on_failure.enter_context(
                closing(Project.new() if is_new else Project.open(path))
            )
            shared.choose_settings(project, options)
            bring = import_boxes if options.boxes else import_source
            count = bring(project, options.source, options, reporter)
            shared.choose_settings(project, options)
            if is_new:
                project.save_as(path, may_replace=False)
            on_failure.pop_all()
        print(f"Imported {count} into {'the new project ' * is_new}{path}.")
        # The project then holds its own copies of the examples.
        with Session(project, shared.hardware(options), Mode.COMMAND) as session:
            session.finish(reporter)
            for problem in problems(session) + split_leaks(session, reporter.check):
                reporter.notify(problem)


def export(options: Namespace) -> None:
    kind = EVERY_FORMAT[options.format]
    _check_flags(options, kind)
    statuses = _statuses(options, kind)
    shares = () if options.split is None else parse_shares(options.split)
    project = Project.open_copy(options.project)
    shared.choose_contents(project, options)
    is_model = isinstance(kind, ModelFormat)
    is_bare_model = is_model and bool(kind.suffix)  # a page tells how it did on the folder
    with (
        terminal_reporter() as reporter,
        Session(
            project, shared.hardware(options), Mode.MODEL_ONLY if is_bare_model else Mode.COMMAND
        ) as session,
    ):
        outside = Selection.usual(kind, project).outside
        selection = Selection(statuses, options.min_confidence or 0, outside)
        job = Export(
            kind,
            options.out or next(iter(project.regions()), options.project.parent),
            selection,
            options.overwrite,
            details=options.details,
            with_heat_map=options.heat_map,
            split=shares,
            minutes=options.independent,
            study=camera_traps.study(project, options, reporter),
        )
        job.check(session)
        if job.needs_objects(session):
            session.finding.start(keep_fit=is_bare_model, with_outside=outside or is_model)
        session.finish(reporter)
        if session.learning.method_problem:
            raise FslError(session.learning.method_problem)
        if options.folder:
            job = replace(
                job, selection=replace(selection, within=items_under(session, options.folder))
            )
        camera_traps.require_subfolders(session, job.study, options)
        write = job.prepare(session)
        for problem in problems(session):
            reporter.notify(problem)
        waiting = int((session.table.listed & session.table.has(Status.WAITING)).sum())
        is_of_objects = isinstance(kind, ObjectFormat) or counts_objects(session)
        if waiting and not is_of_objects and Status.PREDICTED in selection.statuses:
            reporter.notify(f"Left out {counted(waiting, 'image')} with no label yet.")
        written = write(reporter)
    print(written)


def _check_flags(options: Namespace, kind: Format) -> None:
    if kind.needs_place and not options.out:
        options.refuse("the following arguments are required: --out")
    if options.out and not kind.needs_place:
        raise FslError(f"{kind.name} writes into the pictures' own folders, so it takes no --out.")
    for option in Option:
        value = getattr(options, option.flag.replace("-", "_"))
        if value is not None and value is not False and option not in kind.options:
            names = " or ".join(e.name for e in EVERY_FORMAT.values() if option in e.options)
            raise FslError(f"--{option.flag} {option.does}, so it goes with --format {names}.")
    if options.folder and isinstance(kind, ModelFormat):
        raise FslError("A model holds no images, so --folder does not apply to it.")


def _statuses(options: Namespace, kind: Format) -> tuple[Status, ...]:
    chooses = options.statuses or options.include_predicted or options.min_confidence is not None
    if chooses and isinstance(kind, ModelFormat):
        raise FslError("A model holds no images, so statuses and confidence do not apply to it.")
    words = [word.strip() for word in options.statuses.split(",")] if options.statuses else None
    if wrong := [word for word in words or () if word not in kind.possible]:
        raise FslError(
            f"“{wrong[0]}” is not a status that {kind.name} can hold. "
            f"Choose from {', '.join(kind.possible)}."
        )
    statuses = [*(map(Status, words) if words else kind.statuses)]
    return tuple(dict.fromkeys(statuses + [Status.PREDICTED] * options.include_predicted))
