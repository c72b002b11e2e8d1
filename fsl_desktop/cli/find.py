"""`fsl-desktop find`."""

from argparse import Namespace
from collections import Counter

from fsl_desktop.cli import options as shared
from fsl_desktop.cli.exchange import import_boxes
from fsl_desktop.cli.label import label_only, require_images
from fsl_desktop.cli.terminal import terminal_reporter, warn
from fsl_desktop.engine.output.object_results import ObjectResults
from fsl_desktop.engine.output.places import check_file
from fsl_desktop.engine.output.problems import problems
from fsl_desktop.engine.output.results import Selection
from fsl_desktop.engine.session import Mode, Session
from fsl_desktop.errors import FslError
from fsl_desktop.exchange.formats import OBJECT_FORMATS
from fsl_desktop.exchange.writers import csv_table, object_tables
from fsl_desktop.media.find import require_folder
from fsl_desktop.project import box_edits, edits
from fsl_desktop.project.project import Project
from fsl_desktop.support.formatting import counted
from fsl_desktop.support.paths import file_identity


def find(options: Namespace) -> None:
    _check(options)
    project = Project.open_copy(options.project) if options.project else Project.new()
    with terminal_reporter() as reporter:
        if options.strictness is not None:
            project.apply(box_edits.choose_strictness(options.strictness))
        shared.choose_contents(project, options)
        shared.choose_model(project, options)
        if options.project:
            label_only(project, options.folder)
        else:
            project.apply(edits.add_folder(project, options.folder))
        for source in options.examples or ():
            import_boxes(project, source, options, reporter)
        if not project.boxed_classes:
            raise FslError("There is no box with a class to learn from. Give some with --examples.")
        with Session(project, shared.hardware(options), Mode.COMMAND) as session:
            session.finding.start(keep_fit=bool(options.project), with_outside=False)
            session.finish(reporter)
            for path in filter(None, (options.out, options.counts)):
                require_images(session, options.folder, path)
            for problem in problems(session):
                reporter.notify(problem)
            results = ObjectResults(session, Selection(), OBJECT_FORMATS["objects"])
            pictures = results.pictures(reporter)
            csv_table.write(object_tables.object_lines(pictures), options.out, may_replace=True)
            if options.counts:
                whole = ObjectResults(session, Selection(), OBJECT_FORMATS["counts"])
                lines = object_tables.count_lines(whole.pictures(reporter), whole.classes)
                csv_table.write(lines, options.counts, may_replace=True)
            if options.save:
                project.save_as(options.save, may_replace=False)
    if not pictures:
        warn(f"There are no images in {options.folder}.")
    counts = Counter(each.label or "unknown" for picture in pictures for each in picture.objects)
    by_class = ", ".join(f"{count:,} {label}" for label, count in counts.most_common())
    found = f"{counted(counts.total(), 'object')} in {counted(len(pictures), 'picture')}"
    print(f"Wrote {found} to {options.out}" + (f": {by_class}." if counts else "."))


def _check(options: Namespace) -> None:
    if not (options.examples or options.project):
        options.refuse("one of the arguments --examples --project is required")
    require_folder(options.folder)
    taken = {file_identity(each): "holds the examples" for each in options.examples or ()}
    for flag, path in (("--out", options.out), ("--counts", options.counts)):
        if path:
            check_file(path, "csv", overwrite=True)
            if use := taken.get(file_identity(path)):
                raise FslError(f"{path} {use}. Choose another name for {flag}.")
            taken[file_identity(path)] = f"is given as {flag} too"
    shared.check_save(options)
