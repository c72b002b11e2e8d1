"""`fsl-desktop label`."""

from argparse import Namespace
from collections import Counter
from pathlib import Path

from fsl_desktop.cli import options as shared
from fsl_desktop.cli.exchange import import_source
from fsl_desktop.cli.terminal import terminal_reporter, warn
from fsl_desktop.embedding.devices import limit_blas
from fsl_desktop.engine.output import heat_maps
from fsl_desktop.engine.output.places import check_file, check_folder
from fsl_desktop.engine.output.problems import problems, require_folders, split_leaks
from fsl_desktop.engine.output.results import Results
from fsl_desktop.engine.session import Mode, Session
from fsl_desktop.errors import FslError
from fsl_desktop.exchange.writers import csv_table
from fsl_desktop.media.find import require_folder
from fsl_desktop.media.framing import Region
from fsl_desktop.project import edits, model_choice
from fsl_desktop.project.project import Project
from fsl_desktop.support.formatting import counted
from fsl_desktop.support.paths import file_identity


def label(options: Namespace) -> None:
    if options.keywords is not None:
        if options.project:
            options.refuse("argument --keywords: not allowed with argument --project")
        options.examples = options.examples or options.folder
    if not (options.examples or options.project) and options.classes is None:
        options.refuse("one of the arguments --examples --project --classes is required")
    require_folder(options.folder)
    check_file(options.out, "csv", overwrite=True)
    if options.examples and file_identity(options.examples) == file_identity(options.out):
        raise FslError(f"{options.out} holds the examples. Choose another name for --out.")
    shared.check_save(options)
    limit_blas()
    project = Project.open_copy(options.project) if options.project else Project.new()
    with terminal_reporter() as reporter:
        shared.choose_settings(project, options)
        if not options.project:
            project.apply(edits.add_folder(project, options.folder))
        if options.examples:
            import_source(project, options.examples, options, reporter)
            shared.choose_settings(project, options)
        shared.choose_classes(project, options)
        if options.heat_maps:
            heat_maps.require_heat_maps(model_choice.combination(project))
            check_folder(options.heat_maps, [options.folder.resolve()])
        with Session(project, shared.hardware(options), Mode.MODEL_ONLY) as session:
            session.finish(reporter)  # the examples first: without them the folder need not be read
            session.learning.require_fit()
            if options.project:
                label_only(project, options.folder)
            session.open_folders(keep_fit=bool(options.project) and options.classes is None)
            session.finish(reporter)
            require_images(session, options.folder, options.out)
            leaks = split_leaks(session, reporter.check) if options.examples else []
            for problem in problems(session) + leaks:
                reporter.notify(problem)
            rows = Results(session).rows(details=options.details)
            lines = csv_table.lines_of(rows, options.details, project.policy.allows_several)
            csv_table.write(lines, options.out, may_replace=True)
            if options.save:
                project.save_as(options.save, may_replace=False)
            if options.heat_maps:
                count = heat_maps.write(session, options.heat_maps, reporter)
                print(f"Wrote {counted(count, 'heat map')} to {options.heat_maps}.")
    if not rows:
        warn(f"There are no images in {options.folder}.")
    counts = ", ".join(
        f"{n:,} {status}" for status, n in Counter(r.status for r in rows).most_common()
    )
    print(f"Wrote {len(rows):,} rows to {options.out}" + (f": {counts}." if rows else "."))


def label_only(project: Project, folder: Path) -> None:
    """Swap the project's folders for this one. Labels follow their images into it by content."""
    region = Region.for_path(folder, project.regions())
    for key in project.shown_folders():
        project.apply(edits.remove_folder(project, key))
    project.apply(edits.add_folder(project, folder))
    [key] = project.shown_folders()
    project.apply(edits.set_region(project, key, region))


def require_images(session: Session, folder: Path, out: Path) -> None:
    """An empty folder may be the mount point of a card that is out."""
    require_folders(session, out)
    if not session.table.listed.any() and out.is_file() and out.read_bytes().count(b"\n") > 1:
        raise FslError(f"There are no images in {folder}, so {out} was left as it is.")
