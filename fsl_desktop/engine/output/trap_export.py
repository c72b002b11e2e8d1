"""A session's labels and counts as the records of a camera trap survey."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from importlib import metadata

import numpy as np

from fsl_desktop.engine.library.item_table import Kind
from fsl_desktop.engine.output.object_results import ObjectResults, counts_objects, why_no_objects
from fsl_desktop.engine.output.results import Results, Selection
from fsl_desktop.engine.session import Session
from fsl_desktop.errors import FslError
from fsl_desktop.exchange.camera_traps.deployments import Deployments
from fsl_desktop.exchange.camera_traps.events import Record
from fsl_desktop.exchange.camera_traps.study import Study
from fsl_desktop.exchange.camera_traps.survey import TrapSurvey
from fsl_desktop.exchange.formats import OBJECT_FORMATS, TrapFormat
from fsl_desktop.exchange.rows import BoxedItem, Row
from fsl_desktop.project import settings
from fsl_desktop.project.records import Status
from fsl_desktop.support.formatting import counted, quoted
from fsl_desktop.support.progress import Reporter

NO_TIMES = "None of the folder's pictures says when it was taken."


def has_times(session: Session) -> bool:
    return not np.isnat(session.snapshot().times(np.flatnonzero(session.table.listed))).all()


def require_places(kind: TrapFormat, study: Study) -> None:
    if kind.needs_deployments and not Deployments(study.deployments).all:
        raise FslError(
            "A package must say where and when each camera stood. Give a table with the columns "
            "deploymentID, latitude, longitude, deploymentStart and deploymentEnd "
            "(--deployments FILE)."
        )


def prepare(
    session: Session, kind: TrapFormat, selection: Selection, study: Study, minutes: float | None
) -> Callable[[Reporter], TrapSurvey]:
    """On the owner's thread. The function returned is for any thread."""
    selection, project = replace(selection, outside=False), session.project
    if not project.shown_folders():
        raise FslError("The project has only examples. Add the cameras' folder to it first.")
    clips = np.flatnonzero(session.table.kind == Kind.CLIP).tolist()
    undated = {item for item in clips if not project.items[item].taken}
    labelled = None if counts_objects(session) else Results(session, selection)
    has_objects = not (labelled and why_no_objects(session))
    objects = ObjectResults(session, selection, OBJECT_FORMATS["counts"]) if has_objects else None
    has_bursts = settings.burst_gap(session.project) is not None
    study = replace(study, taxa=Study.of(session.project).taxa)
    deployments = (
        Deployments(study.deployments)
        if kind.needs_deployments
        else Deployments.finished(study.deployments)
    )

    def make(reporter: Reporter) -> TrapSurvey:
        rows = labelled.rows_by_item(reporter.check, has_bursts) if labelled else {}
        boxed = objects.by_item(reporter) if objects else {}
        if Status.PREDICTED not in selection.statuses:  # the others' counts would be too low
            boxed = {key: e for key, e in boxed.items() if e.item.row.status is Status.CONFIRMED}
        records = [*_of_labels(rows, boxed), *_of_objects(rows if labelled else None, boxed)]
        if not (timed := [each for each in records if each.row.taken]):
            raise FslError(f"There is nothing to export. {NO_TIMES * bool(records)}".strip())
        if untimed := dict.fromkeys(e.row.file_name for e in records if not e.row.taken):
            count = counted(len(untimed), "picture")
            reporter.notify(f"Left out {count} with no time: {quoted(untimed)}.")
        if kind.needs_deployments:
            deployments.require_for(each.row for each in timed)
        model = f"fsl-desktop {metadata.version('fsl-desktop')}"
        if names := [*dict.fromkeys(e.row.file_name for e in timed if e.item in undated)]:
            reporter.notify(
                f"The file's own time stands for that of {counted(len(names), 'clip')} with none "
                f"inside: {quoted(names)}. Check that copying has not changed it."
            )
        is_whole = selection.within is None
        places = deployments if is_whole else deployments.holding(each.row for each in timed)
        return TrapSurvey(timed, study, places, minutes, model, reporter.notify)

    return make


def _of_labels(rows: Mapping[int, Row], boxed: Mapping[int, BoxedItem]) -> Iterator[Record]:
    for item, row in rows.items():
        counts = Counter(each.label for each in boxed[item].objects) if item in boxed else {}
        for label in row.labels or [""]:
            count = counts.get(label) if label else None
            is_guessed = bool(count) and boxed[item].item.row.status is not Status.CONFIRMED
            yield Record(item, row, label, row.status, row.confidence, count, is_guessed)


def _of_objects(rows: Mapping[int, Row] | None, boxed: Mapping[int, BoxedItem]) -> Iterator[Record]:
    """Where whole pictures have labels too, only the classes that those leave out."""
    for item, (entry, _, objects) in boxed.items():
        row, status = rows.get(item) if rows is not None else entry.row, entry.row.status
        if row is None or status is Status.UNREADABLE:
            continue
        if rows is None and not objects:
            yield Record(item, row, "", status, is_empty=True)
        for label, count in Counter(each.label for each in objects).items():
            if rows is None or (label and label not in row.labels):
                surest = max(e.confidence or 0 for e in objects if e.label == label)
                confidence = round(surest, 4) if label and surest else None
                yield Record(
                    item, row, label, status if label else Status.UNKNOWN, confidence, count
                )
