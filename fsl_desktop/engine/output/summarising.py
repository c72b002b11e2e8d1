"""Making a summary from a session, with the sentences that say how far to trust it."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import metadata
from pathlib import Path

import numpy as np

from fsl_desktop.engine.learning.spot_checker import statement
from fsl_desktop.engine.library.item_table import Kind
from fsl_desktop.engine.output import object_summary
from fsl_desktop.engine.output.places import check_file
from fsl_desktop.engine.output.results import Results, Selection
from fsl_desktop.engine.output.standing import estimate_of
from fsl_desktop.engine.session import Session
from fsl_desktop.errors import FslError
from fsl_desktop.exchange.camera_traps.deployments import Deployments
from fsl_desktop.exchange.camera_traps.study import Study
from fsl_desktop.exchange.reports import forms
from fsl_desktop.exchange.reports.summary import Summary, Trapping
from fsl_desktop.media.framing import WHOLE, Region
from fsl_desktop.media.heat_map import HeatMap
from fsl_desktop.project import settings
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Status
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.formatting import counted, percent
from fsl_desktop.support.progress import Check

_MOST_CHECKS = 3


def prepare(
    session: Session,
    by: tuple[str, ...],
    within: Array | None = None,
    of_objects: bool = False,
    minutes: float | None = None,
    study: Study | None = None,
) -> Callable[[Check], Summary]:
    """On the owner's thread. The function returned is for any thread."""
    project, table = session.project, session.table
    selection = Selection(tuple(Status), outside=not project.shown_folders(), within=within)
    results, among = Results(session, selection), selection.among(table)
    has_bursts = settings.burst_gap(project) is not None
    unfilled = Summary(
        title=title_of(project),
        rows={},
        by=by,
        colours={each.name: each.colour for _, each in sorted(project.classes.items())},
        has_bursts=has_bursts,
        method=_method(session, among),
        trust=trust(session, among),
        sources=results.sources,
    )
    if of_objects:
        make = object_summary.prepare(session, unfilled, results, among)
    else:
        deciding = {*np.flatnonzero(among & table.is_deciding).tolist()}
        unfilled = replace(unfilled, heat_map=_heat_maps(session), deciding=deciding)
        make = partial(_with_rows, unfilled, results)
    if minutes is None:
        return make
    study, is_whole = study or Study.of(project), within is None
    return lambda check: _with_events(make(check), minutes, study, is_whole)


def _with_rows(unfilled: Summary, results: Results, check: Check) -> Summary:
    return replace(unfilled, rows=results.rows_by_item(check, details=True))


def _with_events(summary: Summary, minutes: float, study: Study, is_whole: bool) -> Summary:
    """A camera that took no picture counts only in the summary of the whole project."""
    deployments, rows = Deployments.finished(study.deployments), summary.rows.values()
    rule = (
        f"A label's records at one camera are one event, until one comes more than {minutes:g} "
        "minutes after the last."
    )
    blanks = frozenset(name for name, each in study.taxa.items() if each.kind == "blank")
    trapping = Trapping(minutes, deployments if is_whole else deployments.holding(rows), blanks)
    return replace(summary, trapping=trapping, method=[*summary.method, rule])


def _heat_maps(session: Session) -> Callable[[int, str], HeatMap | None] | None:
    """Where the model looks closely. The background has nothing to show."""
    project, state = session.project, session.snapshot()
    if not ((fit := state.fit) and fit.classifier.has_heat_maps):
        return None
    keys, background = {each.name: key for key, each in project.classes.items()}, project.background
    regions = {key: Region.parse(each.region) for key, each in project.folders.items()}

    def heat_map(item: int, name: str) -> HeatMap | None:
        if item not in state.vectors or (name in keys and keys[name] == background):
            return None
        region = regions.get(int(state.files.folder[state.items.file[item]]), WHOLE)
        embedding = state.vectors.at(item, state.table.moment[item])
        return fit.heat_map(embedding, region, keys.get(name, background))

    return heat_map


def title_of(project: Project) -> str:
    return " and ".join(path.name for path in project.regions()) or "Examples"


def check_place(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in forms.SUFFIXES:
        raise FslError(
            f"A summary's name must end in {', '.join(forms.SUFFIXES)}, and {path} does not."
        )
    check_file(path, path.suffix[1:], overwrite or forms.is_summary(path))


def trust(session: Session, among: Array) -> list[str]:
    checks = (each for each in session.spot_checker.checks.values() if each.has_result)
    lines = [
        f"On {time.strftime('%Y-%m-%d', time.localtime(check.time))} a person checked a random "
        f"sample of the model's {f'“{check.scope}” ' * bool(check.scope)}labels that were at "
        f"least {check.threshold:.0%} sure. {statement(check)}"
        for check in checks
        if among[check.items[check.items < len(among)]].any()
    ][-_MOST_CHECKS:]
    if found := estimate_of(session, among):
        labels = f"of the {found.answers:,} labels that the model gave and nobody reviewed"
        lines.append(
            f"By a person's answers for a random sample, about {percent(found.value)} "
            f"({found.interval}) {labels} are right."
            if found.is_checked
            else f"Too few random answers have been checked to say how many {labels} are right. "
            f"The model's own estimate is {found.interval}, and is no guarantee."
        )
    elif (among & session.table.has(Status.PREDICTED, Status.ACCEPTED)).any() and not lines:
        lines.append("The model's labels have not been checked, so their accuracy is not known.")
    return lines or ["A person chose every label."]


def model_sentence(session: Session) -> str:
    backbone = session.reading.backbone
    model = (
        backbone.base.name
        + ", fine-tuned" * bool(backbone.tuned_on)
        + " and SigLIP 2" * bool((fit := session.learning.fit) and fit.combination.tower)
    )
    examples = counted(int(session.table.has(Status.CONFIRMED).sum()), "example")
    version = metadata.version("fsl-desktop")
    return f"The model ({model}, in fsl-desktop {version}) learned from {examples}."


def _method(session: Session, among: Array) -> list[str]:
    project, table = session.project, session.table
    made = {
        "labelled by a person": table.has(Status.CONFIRMED, Status.NONE),
        "labelled by the model and accepted in bulk": table.has(Status.ACCEPTED),
        "labelled by the model and not reviewed": table.has(Status.PREDICTED),
        "like none of the classes (unknown)": table.has(Status.UNKNOWN),
        "excluded": table.has(Status.EXCLUDED),
        "unreadable": table.has(Status.UNREADABLE),
        "waiting for a label": table.has(Status.WAITING),
    }
    counts = ", ".join(f"{n:,} {how}" for how, mask in made.items() if (n := (mask & among).sum()))
    lines = [
        f"Of {counted(int(among.sum()), 'image')}: {counts or 'none'}.",
        model_sentence(session),
    ]
    if (gap := settings.burst_gap(project)) is not None:
        lines.append(
            f"Pictures that one camera took at most {gap:g} seconds apart are one burst, unless "
            "they are a time-lapse. A burst counts once for each label that it has."
        )
    if (table.kind[among] == Kind.CLIP).any():
        lines.append("A clip counts as one image. If it records no time, it has its file's.")
    if project.clock_shifts:
        lines.append("Some times were shifted, to correct a camera's clock.")
    if project.policy.allows_several:
        lines.append("An image counts once for each of its labels, so the counts add up to more.")
    return lines
